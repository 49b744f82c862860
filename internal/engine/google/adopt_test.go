package google_test

import (
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/job"
)

func TestAForeignJobBelongsToOneEngine(t *testing.T) {
	const in = "projects/p/locations/r/"
	for _, c := range []struct {
		name  string
		named job.Engine
		want  string
	}{
		{in + "jobs/train", "", "batch " + in + "jobs/train"},
		{in + "jobs/2026-01-01_1", "", "dataflow " + in + "jobs/2026-01-01_1"},
		{in + "hyperparameterTuningJobs/7", "", "vertex " + in + "hyperparameterTuningJobs/7"},
		{"7", "vertex", "vertex " + in + "customJobs/7"},
		{"7", "batch", "batch " + in + "jobs/7"},
		{"train", "", ""},
		{"train", "slurm", ""},
		{in + "customJobs/7", "batch", in + "customJobs/7 is not a job of the batch engine; leave out --engine"},
	} {
		var got []string
		for _, kind := range builtin.Adapters().Engines {
			if kind.Adopt == nil {
				continue
			}
			if foreign, err := kind.Adopt(c.name, c.named); err != nil {
				got = append(got, err.Error())
			} else if foreign != nil {
				got = append(got, string(kind.Name)+" "+foreign.Resource("p", "r"))
			}
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("%s with --engine %q: got %q, want %q", c.name, c.named, got, c.want)
		}
	}
}
