// Generate writes the field lists under data from the API schemas in a version of google.golang.org/api.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

type api struct {
	name, path, prefix string
	roots              []string
}

// Vertex AI's beta is read because gcloud beta accepts it, and it has every field of v1.
var apis = []api{
	{"batch", "batch/v1/batch-api.json", "", []string{"Job"}},
	{"vertex", "aiplatform/v1beta1/aiplatform-api.json", "GoogleCloudAiplatformV1beta1", []string{"CustomJob", "HyperparameterTuningJob"}},
	{"mlengine", "ml/v1/ml-api.json", "GoogleCloudMlV1__", []string{"Job"}},
}

type property struct {
	Type, Format         string
	Ref                  string `json:"$ref"`
	Enum                 []string
	ReadOnly             bool
	Items                *property
	AdditionalProperties *property
	Properties           map[string]*property
}

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "generate:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("usage: generate VERSION")
	}
	module := "google.golang.org/api@" + args[0]
	download := exec.CommandContext(context.Background(), "go", "mod", "download", "-json", module)
	download.Dir = os.TempDir() // outside the module, which does not depend on it
	out, err := download.Output()
	if err != nil {
		return fmt.Errorf("download %s: %w", module, err)
	}
	var downloaded struct{ Dir string }
	if err := json.Unmarshal(out, &downloaded); err != nil {
		return err
	}
	for _, a := range apis {
		if err := a.write(module, downloaded.Dir); err != nil {
			return err
		}
	}
	return nil
}

func (a api) write(module, dir string) error {
	text, err := os.ReadFile(filepath.Join(dir, a.path))
	if err != nil {
		return err
	}
	var doc struct{ Schemas map[string]*property }
	if err := json.Unmarshal(text, &doc); err != nil {
		return err
	}
	var out strings.Builder
	fmt.Fprintf(&out, "# Generated from %s of %s. Do not edit.\n", a.path, module)
	out.WriteString("# A field is text, number, bool, any, A|B (an enum) or a type below; []X is a list and {}X a map.\n")
	var queue []string
	for _, root := range a.roots {
		queue = append(queue, a.prefix+root)
	}
	for i := 0; i < len(queue); i++ {
		fmt.Fprintln(&out, strings.TrimPrefix(queue[i], a.prefix))
		properties := doc.Schemas[queue[i]].Properties
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			word, ref := a.describe(properties[name])
			if ref != "" && !slices.Contains(queue, ref) {
				queue = append(queue, ref)
			}
			fmt.Fprintf(&out, "\t%s %s\n", name, word)
		}
	}
	return os.WriteFile(filepath.Join("data", a.name+".txt"), []byte(out.String()), 0o644)
}

func (a api) describe(p *property) (word, ref string) {
	switch {
	case p.ReadOnly || p.Type == "any":
		return "any", ""
	case p.Ref != "":
		return strings.TrimPrefix(p.Ref, a.prefix), p.Ref
	case p.Items != nil || p.AdditionalProperties != nil:
		word, ref = a.describe(cmp.Or(p.Items, p.AdditionalProperties))
		if p.Items != nil {
			return "[]" + word, ref
		}
		return "{}" + word, ref
	case p.Type == "boolean":
		return "bool", ""
	case p.Type == "integer" || p.Type == "number" || strings.Contains(p.Format, "int"):
		return "number", ""
	case len(p.Enum) > 1 && p.Enum[0] != "ACCELERATOR_TYPE_UNSPECIFIED": // the catalog judges accelerators
		return strings.Join(p.Enum, "|"), ""
	}
	return "text", ""
}
