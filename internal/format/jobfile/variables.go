package jobfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// secrets reads references, and never repeats a value that may be the secret itself.
func (r reader) secrets(parent *source.Node) []job.Variable {
	n := parent.Get("secrets")
	entries := n.Entries()
	if !n.Is(source.Map) {
		for _, name := range n.List() {
			entries = append(entries, source.Field{Key: name})
		}
	}
	var secrets []job.Variable
	for _, f := range entries {
		reference := f.Value.String()
		if f.Value.Get() == nil {
			reference = job.SecretFromEnv + f.Key.String()
		}
		if !job.IsSecretReference(reference) {
			r.Fail(job.BadValue, f.Value.Span().Or(f.Key.At).Masked(), "a secret must be a reference, never its value",
				"write NAME: env:VARIABLE, NAME: projects/P/secrets/S/versions/V or NAME: k8s:SECRET/KEY")
			continue
		}
		secrets = append(secrets, job.Variable{Name: f.Key.Text, Value: reference, At: f.Key.At})
	}
	return secrets
}

// variableNames makes sure that each variable of a task has one source.
func (r reader) variableNames(j *job.Job) {
	variables := slices.Concat(j.Env, j.Secrets, j.Inputs, j.Outputs)
	for _, name := range j.Table.Variables() {
		variables = append(variables, job.Variable{Name: name, At: j.Tasks.At})
	}
	seen := map[string]source.Span{}
	for _, v := range variables {
		earlier, repeated := seen[v.Name]
		switch {
		case !job.IsVariableName(v.Name):
			r.Fail(job.BadValue, v.At, fmt.Sprintf("%q cannot be the name of a variable", v.Name),
				"use letters, digits and underscores, and no digit first")
		case slices.Contains(job.TaskVariables(), v.Name):
			r.Fail(job.Contradiction, v.At, v.Name+" is set by gonogo for each task", "choose another name")
		case strings.Contains(v.Value, "\x00"):
			r.Fail(job.BadValue, v.At, v.Name+" holds a NUL character, which no variable can", "")
		case repeated:
			r.Fail(job.RepeatedKey, v.At, fmt.Sprintf("the variable %s is also set on line %d", v.Name, earlier.Position().Line),
				"keep one, or rename the other")
		}
		seen[v.Name] = v.At
	}
}
