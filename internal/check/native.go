package check

import (
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Paths that many rules share.
const (
	batchTask     = "taskGroups.taskSpec"
	batchRunnable = batchTask + ".runnables"
	batchPolicy   = "allocationPolicy.instances.policy"
	podSpec       = "spec.template.spec"
	podContainer  = podSpec + ".containers"
)

// in is Find for one format. It goes once the last rule that names a format has moved to it.
func (p *Pass) in(j *job.Job, format job.Format, where string) []*source.Node {
	if format != p.Group.Format {
		return nil
	}
	return Find(j, where)
}
