package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// SecretMark stands for the value of a secret in a request that is stored or shown.
func SecretMark(name string) string { return "[secret " + name + "]" }

// escaped returns a text as it stands between the quotes of a request.
func escaped(text string) []byte {
	quoted, _ := json.Marshal(text) // every string has an encoding
	return quoted[1 : len(quoted)-1]
}

// WithSecretsInRequest returns the job to send, which must not be stored: a copy with this process's values in its own request.
func (j *TaskSpec) WithSecretsInRequest() (*TaskSpec, error) {
	if !j.Cloud.SecretsInRequest || j.Cloud.Native == nil {
		return j, nil
	}
	values, err := j.SecretsFromEnv()
	whole, cloud := *j, *j.Cloud
	for name, value := range values {
		cloud.Native = bytes.ReplaceAll(cloud.Native, escaped(SecretMark(name)), escaped(value))
	}
	whole.Cloud, whole.Secrets = &cloud, nil
	return &whole, err
}

// SecretsFromEnv returns the values of the secrets that come from this process's environment, by the task's names for them.
func (j *TaskSpec) SecretsFromEnv() (map[string]string, error) {
	values := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(j.Secrets)) {
		variable, fromEnv := strings.CutPrefix(j.Secrets[name], job.SecretFromEnv)
		if value, isSet := j.LookupEnv(variable); fromEnv && !isSet {
			return nil, &Refusal{Reason: fmt.Sprintf("the secret %s of %s comes from $%s, which is not set", name, j.Name, variable)}
		} else if fromEnv {
			values[name] = value
		}
	}
	return values, nil
}

// LookupEnv returns one of the launcher's variables.
func (j *TaskSpec) LookupEnv(name string) (string, bool) {
	if value, ok := j.SecretValues[name]; ok {
		return value, true
	}
	return os.LookupEnv(name)
}

// AddSecret gives the tasks a secret of some name, which refers to a variable that is to have this value.
func (j *TaskSpec) AddSecret(name, variable, value string) {
	if j.Secrets == nil {
		j.Secrets = map[string]string{}
	}
	if j.SecretValues == nil {
		j.SecretValues = map[string]string{}
	}
	j.Secrets[name] = job.SecretFromEnv + variable
	j.SecretValues[variable] = value
}

// HideSecrets keeps the variables that any job's secrets come from out of what every task inherits.
func HideSecrets(specs []JobSpec) {
	hidden := SecretVariables(specs)
	for i := range specs {
		specs[i].Job.Hidden = hidden
	}
}

// SecretVariables returns the launcher's variables that a run's secrets come from.
func SecretVariables(specs []JobSpec) (names []string) {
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

// Token is a secret value that a launch command took from the environment, and the variable that stands for it.
type Token struct{ Variable, Value string }

// TokenRemover is an Owner that keeps a job's work in places of its own.
type TokenRemover interface {
	RemoveToken(Token, *JobSpec, *job.Group, *job.Job)
}

// ReferToTokens makes secrets of the tokens that a command's placed specs hold, so that the ledger has only their variables' names.
func ReferToTokens(specs []JobSpec, g *job.Group, tokens map[string]string) error {
	if g.Flags == nil {
		return nil // nothing but a command is expanded
	}
	// One token may be part of another.
	longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(tokens[b]), len(tokens[a])), cmp.Compare(a, b)) }
	for _, variable := range slices.SortedFunc(maps.Keys(tokens), longestFirst) {
		t := Token{variable, tokens[variable]}
		for i, j := range g.Jobs {
			if err := t.remove(&specs[i], g, j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t Token) remove(spec *JobSpec, g *job.Group, j *job.Job) error {
	e := &spec.Job
	owner, isOwned := spec.Owner.(TokenRemover)
	switch {
	case e.Cloud != nil && e.Cloud.Native != nil:
		t.removeFromRequest(e)
	case j.Supports.Pipelines:
		e.AddSecret(t.Variable, t.Variable, t.Value) // the script expands it as it runs, and its log is masked
	case isOwned:
		owner.RemoveToken(t, spec, g, j)
	default:
		return t.removeFromSteps(spec)
	}
	return nil
}

// jsonPart matches a string, with the colon that makes it a key, or what stands between two strings.
var jsonPart = lazyregexp.New(`^(?:"(?:[^"\\]|\\.)*":?|[^"]+)`)

func (t Token) removeFromRequest(e *TaskSpec) {
	c, value := e.Cloud, escaped(t.Value)
	if !bytes.Contains(c.Native, value) {
		return
	}
	// Only a string may hold a mark. A short token can be a number or a key by chance.
	var marked []byte
	for rest := []byte(c.Native); len(rest) > 0; {
		part := jsonPart().Find(rest)
		rest = rest[len(part):]
		if part[0] == '"' && !bytes.HasSuffix(part, []byte(":")) {
			part = bytes.ReplaceAll(part, value, escaped(SecretMark(t.Variable)))
		}
		marked = append(marked, part...)
	}
	c.Native, c.SecretsInRequest = marked, true
	e.AddSecret(t.Variable, t.Variable, t.Value)
}

// RemoveFromVariables makes a secret of each variable that holds the token. One with more in it needs a variable of its own.
func (t Token) RemoveFromVariables(e *TaskSpec, variables map[string]string) {
	for name, value := range variables {
		if !strings.Contains(value, t.Value) {
			continue
		}
		from := t.Variable
		if value != t.Value {
			from = "SECRET_" + name
		}
		delete(variables, name)
		e.AddSecret(name, from, value)
	}
}

// RemoveFromScript has a shell script read the token from its variable, and reports whether it does so now.
func (t Token) RemoveFromScript(e *TaskSpec, script *string) bool {
	_, isTaken := e.Env[t.Variable]
	if reference, isSecret := e.Secrets[t.Variable]; isSecret {
		isTaken = reference != job.SecretFromEnv+t.Variable
	}
	if !strings.Contains(*script, t.Value) || isTaken || !shell.IsPlainScript(*script) {
		return false
	}
	spliced, expands := shell.Splice(*script, t.Value, t.Variable)
	if expands {
		*script = spliced
		e.AddSecret(t.Variable, t.Variable, t.Value)
	}
	return expands
}

func (t Token) removeFromSteps(spec *JobSpec) error {
	e := &spec.Job
	t.RemoveFromVariables(e, e.Env)
	steps := []*Step{&e.Step}
	for i := range e.Steps {
		steps = append(steps, &e.Steps[i])
	}
	for _, step := range steps {
		t.RemoveFromScript(e, &step.Script)
		t.RemoveFromVariables(e, step.StepEnv)
		if strings.Contains(fmt.Sprint(step.Script, step.Args, step.Options, spec.TaskEnv), t.Value) {
			return fmt.Errorf("the value of $%s would be stored with the command of %s; pass it in a variable", t.Variable, e.Name)
		}
	}
	return nil
}
