package launch

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// token is a secret value that a launch command took from the environment, and the variable that stands for it.
type token struct{ variable, value string }

// ReferToTokens makes secrets of the tokens that a command's placed specs hold, so that the ledger has only their variables' names.
func ReferToTokens(specs []engine.JobSpec, g *job.Group, tokens map[string]string) error {
	if g.Flags == nil {
		return nil // nothing but a command is expanded
	}
	// One token may be part of another.
	longestFirst := func(a, b string) int { return cmp.Or(cmp.Compare(len(tokens[b]), len(tokens[a])), cmp.Compare(a, b)) }
	for _, variable := range slices.SortedFunc(maps.Keys(tokens), longestFirst) {
		t := token{variable, tokens[variable]}
		for i, j := range g.Jobs {
			if err := t.leave(&specs[i], g, j); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t token) leave(spec *engine.JobSpec, g *job.Group, j *job.Job) error {
	switch e := &spec.Job; {
	case e.Cloud != nil && e.Cloud.Native != nil:
		return t.leaveRequest(e)
	case g.Via == job.ViaBeam:
		return lend(e, t.variable, t) // the script expands it as it runs, and its log is masked
	case tasks.JobOf(spec) != nil:
		return t.leaveDsub(spec, g, j)
	default:
		return t.leaveSteps(spec)
	}
}

// lend gives a job a token as a secret of some name, by way of this process's environment.
func lend(e *engine.TaskSpec, name string, t token) error {
	if e.Secrets == nil {
		e.Secrets = map[string]string{}
	}
	e.Secrets[name] = job.SecretFromEnv + t.variable
	return os.Setenv(t.variable, t.value)
}

func (t token) leaveRequest(e *engine.TaskSpec) error {
	c, value := e.Cloud, engine.Escaped(t.value)
	if !bytes.Contains(c.Native, value) {
		return nil
	}
	// Only a string may hold a mark. A short token can be a number or a key by chance.
	var marked []byte
	for rest := []byte(c.Native); len(rest) > 0; {
		part := jsonPart().Find(rest)
		if rest = rest[len(part):]; part[0] == '"' && !bytes.HasSuffix(part, []byte(":")) {
			part = bytes.ReplaceAll(part, value, engine.Escaped(engine.SecretMark(t.variable)))
		}
		marked = append(marked, part...)
	}
	c.Native, c.SecretsInRequest = marked, true
	return lend(e, t.variable, t)
}

// jsonPart matches a string, with the colon that makes it a key, or what stands between two strings.
var jsonPart = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:"(?:[^"\\]|\\.)*":?|[^"]+)`) })

// leaveVariables makes a secret of each variable that holds the token. One with more in it needs a variable of its own.
func (t token) leaveVariables(e *engine.TaskSpec, variables map[string]string) error {
	for name, value := range variables {
		if !strings.Contains(value, t.value) {
			continue
		}
		whole := t
		if value != t.value {
			whole = token{"SECRET_" + name, value}
		}
		delete(variables, name)
		if err := lend(e, name, whole); err != nil {
			return err
		}
	}
	return nil
}

// leaveScript has a shell script read the token from its variable, and reports whether it does so now.
func (t token) leaveScript(e *engine.TaskSpec, script *string) (bool, error) {
	_, isTaken := e.Env[t.variable]
	if reference, isSecret := e.Secrets[t.variable]; isSecret {
		isTaken = reference != job.SecretFromEnv+t.variable
	}
	if !strings.Contains(*script, t.value) || isTaken || !shell.IsPlainScript(*script) {
		return false, nil
	}
	spliced, expands := shell.Splice(*script, t.value, t.variable)
	if !expands {
		return false, nil
	}
	*script = spliced
	return true, lend(e, t.variable, t)
}

func (t token) leaveSteps(spec *engine.JobSpec) error {
	e := &spec.Job
	if err := t.leaveVariables(e, e.Env); err != nil {
		return err
	}
	steps := []*engine.Step{&e.Step}
	for i := range e.Steps {
		steps = append(steps, &e.Steps[i])
	}
	for _, step := range steps {
		_, err := t.leaveScript(e, &step.Script)
		if err := cmp.Or(err, t.leaveVariables(e, step.StepEnv)); err != nil {
			return err
		}
		if strings.Contains(fmt.Sprint(step.Script, step.Args, step.Options, spec.TaskEnv), t.value) {
			return fmt.Errorf("the value of $%s would be stored with the command of %s; pass it in a variable", t.variable, e.Name)
		}
	}
	return nil
}

// leaveDsub still sends the token to Batch as dsub does, so that a script needs no further service.
func (t token) leaveDsub(spec *engine.JobSpec, g *job.Group, j *job.Job) error {
	e, d := &spec.Job, tasks.JobOf(spec)
	defer tasks.Store(spec, d)
	if e.Cloud != nil {
		e.Cloud.SecretsInRequest = true
	}
	if err := t.leaveVariables(e, e.Env); err != nil {
		return err
	}
	for i, p := range d.Parameters {
		if p.Kind == dsub.Env {
			d.Parameters[i].Value = strings.ReplaceAll(p.Value, t.value, mask.Mark)
		}
	}
	if !g.Flags.Has("command") {
		return nil
	}
	reads, err := t.leaveScript(e, &d.Script)
	if reads {
		if own := (dsub.Parameter{Kind: dsub.Env, Name: t.variable, Value: mask.Mark}); !slices.ContainsFunc(d.Parameters, own.Clashes) {
			d.Parameters = append(d.Parameters, own)
		}
		e.Script = tasks.Wrap(d, true, j)
	}
	return err
}
