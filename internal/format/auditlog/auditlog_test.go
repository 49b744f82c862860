package auditlog_test

import (
	"slices"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/auditlog"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/instance"
	"github.com/gonogo-run/gonogo/internal/format/mlengine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

const (
	createJob = `{protoPayload: {resourceName: projects/p/locations/us-east1, request: {"@type": t, job: {taskGroups: [{}]}}}}`
	train     = `{protoPayload: {request: {job: {jobId: j, trainingInput: {scaleTier: BASIC}}}}}`
	insert    = `{protoPayload: {methodName: v1.compute.instances.insert, request: {name: vm, machineType: n2-standard-2}}}`
	resize    = `{protoPayload: {methodName: v1.compute.instances.setMachineType, request: {machineType: n2-standard-2}}}`
)

func read(t *testing.T, text string) ([]*job.Group, format.Match) {
	t.Helper()
	file := &source.File{Text: text}
	docs, err := source.Parse(file)
	if err != nil {
		t.Fatal(err)
	}
	in := &field.Input{File: file, Docs: docs, Root: docs[0], Catalog: builtin.Adapters().Sellers()}
	groups, err := auditlog.Format().Read(in)
	if err != nil {
		t.Fatal(err)
	}
	return groups, auditlog.Format().Detect(in)
}

func TestEachLaunchIsReadInItsOwnFormat(t *testing.T) {
	for name, c := range map[string]struct {
		text  string
		match format.Match
		want  []job.Format
	}{
		"one entry":             {createJob, format.Partial, []job.Format{batch.Name}},
		"the console's list":    {"[" + train + ", " + insert + "]", format.Partial, []job.Format{mlengine.Name, instance.Name}},
		"gcloud's documents":    {insert + "\n---\n" + train, format.Partial, []job.Format{instance.Name, mlengine.Name}},
		"the API's answer":      {"entries: [" + train + "]", format.Partial, []job.Format{mlengine.Name}},
		"a call that is no job": {resize, format.Partial, nil},
		"no request":            {"protoPayload: {status: {}}", format.Partial, nil},
		"another log":           {"textPayload: hello", format.No, nil},
	} {
		groups, match := read(t, c.text)
		var got []job.Format
		for _, g := range groups {
			got = append(got, g.Format)
		}
		if match != c.match || !slices.Equal(got, c.want) {
			t.Errorf("%s: got the match %d and %v, want %d and %v", name, match, got, c.match, c.want)
		}
	}
}

func TestTheEntrysResourceSaysWhereTheJobWent(t *testing.T) {
	groups, _ := read(t, createJob)
	if len(groups) != 1 {
		t.Fatalf("got %d groups, want 1", len(groups))
	}
	if g := groups[0]; g.Project.V != "p" || g.Endpoint.V != "us-east1" {
		t.Errorf("the job went to %q in %q, want p in us-east1", g.Project.V, g.Endpoint.V)
	}
}
