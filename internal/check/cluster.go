package check

import (
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
)

// Seat returns what a job asks its cluster for, as it was checked.
func (r Result) Seat(j *job.Job) plan.Seat { return plan.OnCluster(r.pass.Catalog, nil, j) }
