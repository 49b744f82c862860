package jobfile

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

const schemaPath = "../../../docs/gonogo.schema.json"

func TestTheEditorSchemaHasTheReadersKeys(t *testing.T) {
	type object struct {
		Properties map[string]object
		Defs       map[string]object `json:"$defs"`
	}
	var schema object
	text, err := os.ReadFile(schemaPath)
	if err = errors.Join(err, json.Unmarshal(text, &schema)); err != nil {
		t.Fatal(err)
	}
	objects := []object{
		schema, schema.Defs["job"], schema.Defs["job"].Properties["resources"],
		schema.Properties["kubernetes"], schema.Defs["job"].Properties["slurm"],
	}
	known := [][]string{
		slices.Concat(groupKeys, jobKeys, clusterKeys), slices.Concat(jobKeys, clusterKeys), resourceKeys, kubernetesKeys, slurmKeys,
	}
	for i, o := range objects {
		keys := known[i]
		if diff := cmp.Diff(slices.Sorted(slices.Values(keys)), slices.Sorted(maps.Keys(o.Properties))); diff != "" {
			t.Errorf("want the same keys (-reader +schema):\n%s", diff)
		}
	}
}

func TestTheEditorSchemaValidatesFiles(t *testing.T) {
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	cases := map[string]bool{"run: x": false, "{gonogo: 1, jobs: {a: {rnu: x}}}": false, "{gonogo: 1, resources: {spot: often}}": false}
	for _, path := range []string{
		"examples/ngram/gonogo.yaml", "examples/no-go/detector.yaml", "bench/testdata/group.yaml", "internal/preflight/starter.yaml",
	} {
		text, err := os.ReadFile("../../../" + path)
		if err != nil {
			t.Fatal(err)
		}
		cases[string(text)] = true
	}
	for text, valid := range cases {
		var doc any
		if err := errors.Join(yaml.Unmarshal([]byte(text), &doc), schema.Validate(doc)); (err == nil) != valid {
			t.Errorf("got %v, want valid to be %v for\n%s", err, valid, text)
		}
	}
}
