// Generate writes each adapter's schema.txt from the API schemas in google.golang.org/api and k8s.io/client-go.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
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
	if len(os.Args) != 3 {
		log.Fatal("usage: generate GOOGLE_API_VERSION CLIENT_GO_VERSION")
	}
	for _, a := range apis {
		a.write("google.golang.org/api@"+os.Args[1], googleSchemas)
	}
	kubernetes := api{"format/k8s", "applyconfigurations/internal/internal.go", "io.k8s.api.", []string{"batch.v1.Job", "batch.v1.CronJob"}}
	kubernetes.write("k8s.io/client-go@"+os.Args[2], kubernetesSchemas)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// download returns a file of a module.
func download(module, path string) []byte {
	cmd := exec.CommandContext(context.Background(), "go", "mod", "download", "-json", module)
	cmd.Dir = os.TempDir() // outside the module, which does not depend on it
	out, err := cmd.Output()
	if err != nil {
		log.Fatalf("download %s: %v", module, err)
	}
	var downloaded struct{ Dir string }
	must(json.Unmarshal(out, &downloaded))
	text, err := os.ReadFile(filepath.Join(downloaded.Dir, path))
	must(err)
	return text
}

func googleSchemas(text []byte) map[string]*property {
	var doc struct{ Schemas map[string]*property }
	must(json.Unmarshal(text, &doc))
	return doc.Schemas
}

func (a api) write(module string, parse func([]byte) map[string]*property) {
	schemas := parse(download(module, a.path))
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
	must(os.WriteFile(filepath.Join("..", a.folder, "schema.txt"), []byte(out.String()), 0o644))
}

func (a api) describe(p *property) (word, ref string) {
	switch {
	case p.ReadOnly || p.Type == "any":
		return "any", ""
	case p.Ref != "":
		return strings.TrimPrefix(p.Ref, a.prefix), p.Ref
	case p.Items != nil:
		word, ref = a.describe(p.Items)
		return "[]" + word, ref
	case p.AdditionalProperties != nil:
		word, ref = a.describe(p.AdditionalProperties)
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

// atom is a type in the schema that client-go keeps for server-side apply.
type atom struct {
	Name      string
	NamedType string `yaml:"namedType"`
	Scalar    string
	List, Map *struct {
		ElementType *atom `yaml:"elementType"`
		Fields      []struct {
			Name string
			Type atom
		}
	}
}

func kubernetesSchemas(goSource []byte) map[string]*property {
	var doc struct{ Types []atom }
	must(yaml.Unmarshal(bytes.Split(goSource, []byte("`"))[1], &doc))
	schemas := map[string]*property{}
	for _, t := range doc.Types {
		if t.Map != nil && len(t.Map.Fields) > 0 {
			schemas[t.Name] = &property{Properties: map[string]*property{}}
		}
	}
	for _, t := range doc.Types {
		if schemas[t.Name] == nil {
			continue
		}
		for _, f := range t.Map.Fields {
			p := f.Type.property(schemas)
			p.ReadOnly = f.Name == "status" && strings.HasSuffix(f.Type.NamedType, "Status") || f.Name == "managedFields"
			schemas[t.Name].Properties[f.Name] = p
		}
	}
	return schemas
}

func (a *atom) property(schemas map[string]*property) *property {
	switch {
	case schemas[a.NamedType] != nil:
		return &property{Ref: a.NamedType}
	case a.List != nil:
		return &property{Items: a.List.ElementType.property(schemas)}
	case a.Map != nil && a.Map.ElementType != nil:
		return &property{AdditionalProperties: a.Map.ElementType.property(schemas)}
	}
	return &property{Type: cmp.Or(map[string]string{"string": "string", "numeric": "number", "boolean": "boolean"}[a.Scalar], "any")}
}
