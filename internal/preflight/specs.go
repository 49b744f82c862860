package preflight

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// SpecsOf returns what a group's jobs run, before they are placed.
func (c Checker) SpecsOf(g *job.Group, pilot int, stall time.Duration) (specs []engine.JobSpec, err error) {
	for _, j := range g.Jobs {
		spec, err := c.Adapters.JobSpec(g, j, format.Launcher{Files: c.files(), Env: c.env})
		if err != nil {
			return nil, err
		}
		if pilot > 0 && j.Gang {
			return nil, fmt.Errorf("the tasks of %s wait for each other, so a pilot of some would never end", j.Name)
		}
		if stall > 0 && !j.Companion {
			spec.Stall = stall
		}
		specs = append(specs, spec)
	}
	HideSecrets(specs)
	return specs, nil
}

func HideSecrets(specs []engine.JobSpec) {
	hidden := SecretVariables(specs)
	for i := range specs {
		specs[i].Job.Hidden = hidden
	}
}

// SecretVariables returns the launcher's variables that a run's secrets come from.
func SecretVariables(specs []engine.JobSpec) (names []string) {
	for _, spec := range specs {
		for _, reference := range spec.Job.Secrets {
			if variable, ok := strings.CutPrefix(reference, job.SecretFromEnv); ok {
				names = append(names, variable)
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// DryID has zeros for the random part of a run's id.
func DryID(name string) string { return prose.Slug(name) + "-00000000" }
