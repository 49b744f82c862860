package format_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/auditlog"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestDetect(t *testing.T) {
	request := format.KeyedDocument{Keys: []string{"taskGroups"}, Wrappers: []string{"job"}}.Detect
	for _, c := range []struct {
		detect func(*field.Input) format.Match
		text   string
		want   format.Match
	}{
		{request, "task_groups: []", format.Certain},
		{request, "job: {taskGroups: []}", format.Certain},
		{request, "taskGrups: []", format.Possible},
		{request, "other: {taskGroups: []}", format.No},
		{auditlog.Format().Detect, "entries: [{protoPayload: {request: {}}}]", format.Partial},
	} {
		docs, err := source.Parse(&source.File{Name: "a.yaml", Text: c.text})
		if err != nil {
			t.Fatal(err)
		}
		if got := c.detect(&field.Input{Docs: docs, Root: docs[0]}); got != c.want {
			t.Errorf("%s: the match is %d; want %d", c.text, got, c.want)
		}
	}
}
