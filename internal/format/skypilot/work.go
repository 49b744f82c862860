package skypilot

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	task := j.Native
	v.Labels(j, task.Get("resources", "labels"))
	e.Env = v.Pairs(task.Get("envs"))
	if workdir := task.Get("workdir"); !strings.HasPrefix(workdir.String(), "~") {
		e.Workdir = v.Text(workdir)
	}
	if setup := v.Text(task.Get("setup")); setup != "" {
		e.Run = strings.TrimRight(setup, "\n") + "\n" + e.Run
	}
	if strings.Contains(e.Run, "SKYPILOT_") {
		v.Omit(source.Span{}, "the SKYPILOT_ variables that the script uses")
	}
	convertSecrets(v, task, e)
}

// convertSecrets refers to the secrets, and to the envs that are left to the launch, which is how tokens are passed.
func convertSecrets(v *convert.Converter, task *source.Node, e *convert.Entry) {
	names := slices.Clone(task.Get("secrets").List())
	for _, secret := range task.Get("secrets").Entries() {
		names = append(names, secret.Key)
	}
	for _, variable := range task.Get("envs").Entries() {
		if variable.Value.Kind == source.Null {
			names = append(names, variable.Key)
		}
	}
	for _, name := range names {
		if name.Is(source.Scalar) {
			e.Secrets[name.Text] = job.SecretFromEnv + v.Text(name)
		}
	}
}
