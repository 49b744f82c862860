// Generate writes each adapter's schema.txt from the API schemas in google.golang.org/api and k8s.io/client-go.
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
	folder, path, prefix string
	roots                []string
}

// Vertex AI's beta is read because gcloud beta accepts it, and it has every field of v1.
var apis = []api{
	{"engine/gcpbatch", "batch/v1/batch-api.json", "", []string{"Job"}},
	{"engine/vertexai", "aiplatform/v1beta1/aiplatform-api.json", "GoogleCloudAiplatformV1beta1",
		[]string{"CustomJob", "HyperparameterTuningJob"}},
	{"format/mlengine", "ml/v1/ml-api.json", "GoogleCloudMlV1__", []string{"Job"}},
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
	if len(args) != 2 {
		return errors.New("usage: generate GOOGLE_API_VERSION CLIENT_GO_VERSION")
	}
	for _, a := range apis {
		if err := a.write("google.golang.org/api@"+args[0], googleSchemas); err != nil {
			return err
		}
	}
	kubernetes := api{"format/k8s", "applyconfigurations/internal/internal.go", "io.k8s.api.", []string{"batch.v1.Job", "batch.v1.CronJob"}}
	return kubernetes.write("k8s.io/client-go@"+args[1], kubernetesSchemas)
}

func download(module string) (dir string, err error) {
	cmd := exec.CommandContext(context.Background(), "go", "mod", "download", "-json", module)
	cmd.Dir = os.TempDir() // outside the module, which does not depend on it
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("download %s: %w", module, err)
	}
	var downloaded struct{ Dir string }
	err = json.Unmarshal(out, &downloaded)
	return downloaded.Dir, err
}

func googleSchemas(text []byte) (map[string]*property, error) {
	var doc struct{ Schemas map[string]*property }
	err := json.Unmarshal(text, &doc)
	return doc.Schemas, err
}

func (a api) write(module string, parse func([]byte) (map[string]*property, error)) error {
	dir, err := download(module)
	if err != nil {
		return err
	}
	text, err := os.ReadFile(filepath.Join(dir, a.path))
	if err != nil {
		return err
	}
	schemas, err := parse(text)
	if err != nil {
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
		properties := schemas[queue[i]].Properties
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			word, ref := a.describe(properties[name])
			if ref != "" && !slices.Contains(queue, ref) {
				queue = append(queue, ref)
			}
			fmt.Fprintf(&out, "\t%s %s\n", name, word)
		}
	}
	return os.WriteFile(filepath.Join("..", a.folder, "schema.txt"), []byte(out.String()), 0o644)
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
	case len(p.Enum) > 1 && p.Enum[0] != "ACCELERATOR_TYPE_UNSPECIFIED": // the catalog knows the accelerators
		return strings.Join(p.Enum, "|"), ""
	}
	return "text", ""
}
