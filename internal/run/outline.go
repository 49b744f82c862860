package run

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// outline writes a run's settings a line each, in the job file's words, so that two versions can be compared.
func outline(run ledger.Run, specs []engine.JobSpec) string {
	var o lines
	if run.Budget != nil {
		o.add("budget", prose.Dollars(*run.Budget))
	}
	if run.WarnOnBudget {
		o.add("on_budget", "warn")
	}
	if run.Notify != "" {
		o.add("notify", "set") // a webhook's address is its password
	}
	for _, spec := range specs {
		j := spec.Job
		o.indent = ""
		o.add("job", j.Name)
		o.indent = "  "
		for _, step := range j.AllSteps() {
			o.step(step, j.Digests)
		}
		o.add("workdir", j.Workdir)
		o.pairs("env", j.Env)
		o.pairs("secret", j.Secrets)
		for _, f := range j.Files {
			o.add(map[bool]string{false: "input ", true: "output "}[f.Output]+f.Variable, f.Path)
		}
		o.add("cpus", j.Needs.CPUs)
		o.add("memory (GiB)", j.Needs.MemoryGiB)
		o.add("GPUs", j.Needs.GPUs)
		o.add("parallelism", spec.Slots)
		o.add("retries", spec.Retries)
		o.add("spot_attempts", spec.SpotAttempts)
		o.add("timeout", spec.Timeout)
		o.add("stall", spec.Stall)
		o.add("rate", spec.Rate)
		o.add("companion", spec.Companion)
		for _, earlier := range spec.After {
			o.add("after", specs[earlier].Job.Name)
		}
		o.add("table", spec.TableText)
		for task, env := range spec.TaskEnv {
			o.pairs(fmt.Sprint("task ", task), env)
		}
	}
	return o.String()
}

type lines struct {
	strings.Builder
	indent string
}

// add leaves out a value that is not set.
func (o *lines) add(key string, value any) {
	text := strings.TrimRight(fmt.Sprint(value), "\n")
	if slices.Contains([]string{"", "0", "0s", "false", "[]"}, text) {
		return
	}
	for line := range strings.SplitSeq(text, "\n") {
		fmt.Fprintf(o, "%s%s: %s\n", o.indent, key, line)
	}
}

func (o *lines) pairs(key string, values map[string]string) {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		o.add(key, name+"="+values[name])
	}
}

func (o *lines) step(step engine.Step, digests map[string]string) {
	o.add("image", strings.TrimSpace(step.Image+" "+digests[step.Image]))
	o.add("run", step.Script)
	o.add("entrypoint", step.Entrypoint)
	o.add("args", fmt.Sprintf("%q", step.Args))
	o.add("options", step.Options)
	o.pairs("step env", step.StepEnv)
}
