// Package launch turns a checked job, in any format that runs, into what the ledger keeps and an engine is given.
package launch

import (
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Spec returns a job's spec with what its format adds. Where it runs is for its engine to add.
func Spec(g *job.Group, j *job.Job) (engine.JobSpec, error) {
	spec, err := engine.NewJobSpec(g, j)
	switch {
	case err != nil:
	case g.Via == job.ViaDsub:
		spec.TablePath, spec.TrimsCells = "", false
		if err = tasks.Spec(&spec, g, j); err == nil && spec.Job.Cloud != nil {
			tasks.ToCloud(&spec, g, j)
		}
	case g.Format == job.BatchFormat:
		err = fromBatch(&spec, j.Native.Get("taskGroups").First())
	case g.Format == job.SkyPilotFormat:
		file, _ := engine.Absolute(g.File) // NewJobSpec has done the same
		if err = fromSkyPilot(&spec.Job, j.Native, file); err == nil && spec.Job.Cloud != nil {
			err = skyPilotToCloud(&spec.Job, j.Native, g.File)
		}
	}
	return spec, err
}
