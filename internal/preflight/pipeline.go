package preflight

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/source"
)

// readCommand finds no launch in a script that it cannot read.
func (c Checker) readCommand(script *source.File, variables map[string]string) []*job.Group {
	groups, _ := c.Adapters.Read(field.Input{File: script, Files: c.files(), Catalog: c.Facts.Catalog, Env: func(name string) (string, bool) {
		if value, ok := variables[name]; ok {
			return value, true
		}
		return c.env(name)
	}})
	return groups
}

// absorbPipelines returns the Beam commands inside a job file, once its model says what they set.
func (c Checker) absorbPipelines(g *job.Group) map[*job.Job]*job.Group {
	commands := launch.Pipelines(g, c.readCommand)
	for _, j := range g.Jobs {
		if command := commands[j]; command != nil && command != g {
			launch.Absorb(g, j, command)
		}
	}
	return commands
}

// checkPipelines finds what only those commands can have wrong. What they leave out, the launch fills in,
// and their machines are checked as the job file's own.
func checkPipelines(g *job.Group, commands map[*job.Job]*job.Group, facts check.Facts) (findings []check.Finding) {
	facts.Live = nil
	for _, j := range g.Jobs {
		command := commands[j]
		if command == nil || command == g {
			continue
		}
		for _, f := range check.Run(command, facts).Findings {
			if f.Rule == string(job.MissingField) || f.Rule == string(job.Placeholder) || !slices.Contains([]string{"spec", "deps", "limit", "input", "image"}, f.Area()) {
				continue
			}
			if f.Job = j.Name; f.At.IsZero() || f.At.File == command.File {
				f.At, f.Fixes = j.Script.At, nil
			}
			findings = append(findings, f)
		}
	}
	return findings
}
