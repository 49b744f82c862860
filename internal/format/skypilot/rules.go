package skypilot

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

var clusterName = lazyregexp.New(`^[A-Za-z]([-\w.]*[A-Za-z0-9])?$`)

func rules() []check.Rule {
	return []check.Rule{
		check.Ranges(check.Range{Path: "resources.priority", Min: -1000, Max: 1000}),
		check.Names(check.Naming{
			Path: "cluster", What: "cluster name", Longest: 1024, Filler: "-",
			Form: clusterName, Wanted: "letters, digits and inner - _ or ., with a letter first",
		}),
		{ID: check.ShellSyntaxRule, Job: shellSyntax},
	}
}

func shellSyntax(p *check.Pass, j *job.Job) {
	p.ShellSyntax(j.Native.Get("setup"), false)
	p.ShellSyntax(j.Native.Get("run"), len(p.Group.Jobs) == 1)
}
