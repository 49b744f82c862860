package apischema_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/apischema"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/source"
)

const types = "Job\n\tmaxCount number\n\tmode FAST|SLOW\n\tname text\n\ttags []text\n"

func parse(t *testing.T, text string) *source.Node {
	t.Helper()
	docs, err := source.Parse(&source.File{Name: "a.yaml", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return docs[0]
}

func TestAStrictServerTakesLess(t *testing.T) {
	for text, want := range map[string][2]bool{ // whether a lenient server takes it, and a strict one
		"{maxCount: 2, mode: FAST, tags: [a]}": {true, true},
		"max_count: 2":                         {true, false},
		"tags: a":                              {true, false},
		"name: 5":                              {true, false},
		"maxCount: many":                       {false, false},
		"mode: FASTT":                          {false, false},
	} {
		for i, strict := range []string{"", "the server"} {
			var r field.Reader
			apischema.Schema{Types: types, Strict: strict}.Check(&r, parse(t, text), "Job")
			if err := r.Err(); (err == nil) != want[i] {
				t.Errorf("%s, with Strict %q: got %v; want it taken: %v", text, strict, err, want[i])
			}
		}
	}
}

func TestEncodeWritesWhatTheAPITakes(t *testing.T) {
	const want = `{"maxCount":2,"mode":"FAST","name":"5","tags":["a"]}`
	got, err := apischema.Schema{Types: types}.Encode(parse(t, "{max_count: 2, mode: fast, name: 5, tags: a}"), "Job")
	if string(got) != want {
		t.Errorf("got %s (%v); want %s", got, err, want)
	}
}
