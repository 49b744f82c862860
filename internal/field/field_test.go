package field_test

import (
	"fmt"
	"testing"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func parse(t *testing.T, text string) *source.Node {
	t.Helper()
	docs, err := source.Parse(&source.File{Name: "a.yaml", Text: text})
	if err != nil {
		t.Fatal(err)
	}
	return docs[0]
}

func TestOnlyAWrongValueIsAFault(t *testing.T) {
	for text, want := range map[string]struct {
		origin  job.Origin
		remarks int
		isFault bool
	}{
		"n: 3":    {job.Written, 0, false},
		"n: 0":    {job.Absent, 0, false},
		"n: ${N}": {job.Unknown, 1, false},
		"n: many": {job.Unknown, 1, true},
	} {
		var r field.Reader
		doc := parse(t, text)
		r.Count(doc, "n") // a second reading adds no remark
		got := r.Count(doc, "n")
		if got.Origin != want.origin || len(r.Remarks()) != want.remarks || (r.Err() != nil) != want.isFault {
			t.Errorf("%s: got origin %d and %v; want %+v", text, got.Origin, r.Remarks(), want)
		}
	}
}

func TestAccelerators(t *testing.T) {
	for text, want := range map[string]string{
		"L4": "L4*0 ", "[A100:4, 'nvidia:16GB']": "A100*4 nvidia:16GB*0 ", "{L4, T4: 2}": "L4*0 T4*2 ", "A100:0": "*0 ",
	} {
		var got string
		for _, a := range new(field.Reader).Accelerators(parse(t, text), "gpus") {
			got += fmt.Sprint(a.Name.V, "*", a.Count.V, " ")
		}
		if got != want {
			t.Errorf("%s: got %q; want %q", text, got, want)
		}
	}
}
