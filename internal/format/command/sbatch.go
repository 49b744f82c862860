package command

import (
	"github.com/gonogo-run/gonogo/internal/format/sbatch"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func (l *launch) sbatch() *job.Group {
	return sbatch.Command(l.Reader, l.in, l.at, l.args, func(script *source.Node) *source.File {
		if script == nil {
			return l.standardInput()
		}
		return l.follow(script, "the script", job.MissingInput, source.MaxOtherBytes)
	})
}
