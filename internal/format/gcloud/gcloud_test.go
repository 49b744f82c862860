package gcloud_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// given returns a command that has --flag once for each value.
func given(values ...string) command.Parsed {
	var words []shell.Word
	for _, value := range values {
		file := &source.File{Text: value}
		words = append(words, shell.Written(file.Span(0, len(value))))
	}
	return command.Parsed{Words: map[string][]shell.Word{"flag": words}}
}

func TestAListMayChooseItsSeparator(t *testing.T) {
	for value, want := range map[string][]string{
		"a,b":        {"a", "b"},
		"^;^a,b;c":   {"a,b", "c"},
		"^--^a-b--c": {"a-b", "c"},
		"a^;^b;c":    {"a^;^b;c"},
	} {
		var got []string
		for _, item := range gcloud.List(given(value), "flag").List() {
			got = append(got, item.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %q, want %q", value, got, want)
		}
	}
}

func TestARepeatedFlagIsOneMapOrOneForEachTime(t *testing.T) {
	flags := given("a=1,b=2", "^;^c=3,4")
	want := map[string]string{"a": "1", "b": "2", "c": "3,4"}
	if got := field.Texts(gcloud.Dict(flags, "flag")); !maps.Equal(got, want) {
		t.Errorf("Dict gives %v, want %v", got, want)
	}
	each := gcloud.Dicts(flags, "flag").List()
	if len(each) != 2 {
		t.Fatalf("Dicts gives %d maps, want 2", len(each))
	}
	if got := field.Texts(each[1]); len(got) != 1 || got["c"] != "3,4" {
		t.Errorf("the second map is %v, want only c=3,4", got)
	}
}

func TestAGroupIsWhereItsRequestIsNamed(t *testing.T) {
	for text, want := range map[string][2]string{
		"parent: projects/p/locations/us-east1":                                               {"p", "us-east1"},
		"{parent: projects/p/locations/us-east1, name: projects/q/locations/us-west1/jobs/j}": {"q", "us-west1"},
		"name: projects/${PROJECT}/locations/us-east1/jobs/j":                                 {},
		"name: train": {},
	} {
		docs, err := source.Parse(&source.File{Text: text})
		if err != nil {
			t.Fatal(err)
		}
		g := gcloud.Group(&field.Input{Docs: docs, Root: docs[0]}, &job.Job{}, nil)
		if got := [2]string{g.Project.V, g.Endpoint.V}; got != want {
			t.Errorf("%s gives the project and region %q, want %q", text, got, want)
		}
	}
}

func TestModes(t *testing.T) {
	for name, want := range map[string]job.Mode{
		"preemptible": job.Spot, "FLEX_START": job.FlexStart, "RESERVATION_BOUND": job.Reservation, "STANDARD": job.OnDemand, "": job.OnDemand,
	} {
		if got := gcloud.Mode(name); got != want {
			t.Errorf("%q stands for %v, want %v", name, got, want)
		}
	}
}
