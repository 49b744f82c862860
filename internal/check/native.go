package check

import (
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Paths that many rules share.
const (
	podSpec      = "spec.template.spec"
	podContainer = podSpec + ".containers"
)

// in is Find for one format. It goes once the last rule that names a format has moved to it.
func (p *Pass) in(j *job.Job, format job.Format, where string) []*source.Node {
	if format != p.Group.Format {
		return nil
	}
	return Find(j, where)
}
