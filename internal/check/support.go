package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// notSupported holds a job to what its engine supports. Engines and formats add what only they know.
func notSupported(p *Pass, j *job.Job) {
	g, engine := p.Group, j.Supports
	if j.Template.Given() && !engine.Pipelines {
		p.Fail(j.Template.At, "%s runs no pipeline from a template", engine.Title).WithRemedy("set engine: dataflow, or give the job a command")
	}
	if engine.OnCluster() {
		notHonouredOnCluster(p, j)
	}
	switch {
	case !engine.Runs || !p.IsForGonogo() && !engine.OnHost():
	case !g.RunsOn(engine) && !engine.OnCloud(): // where the launch is refused with the same advice
		p.Fail(j.At, "%s does not run a %s request", engine.Title, g.WrittenAs()).WithRemedy("`gonogo convert` turns it into a job file")
	case g.IsPortable() || engine.OnHost():
		p.unsupportedWork(j)
	}
}

func (p *Pass) unsupportedWork(j *job.Job) {
	engine := j.Supports
	if nodes := j.Pools[0].Nodes; nodes.V > 1 && !engine.MultiNode {
		p.Fail(nodes.At, "a task needs %d nodes, and %s has one", nodes.V, engine.Title).WithRemedy("ask for one, or choose another engine")
	}
	if at, url := FirstPath(j, func(path string) bool { return !engine.TakesPath(path) }); url != "" && !j.CopiesFiles {
		paths := "a local path"
		if len(engine.Schemes) > 0 {
			paths += " or a " + prose.Or(engine.Schemes) + " URL"
		}
		p.Fail(at, "%s does not copy from or to %s", engine.Title, url).WithRemedy("name %s, or copy it in the job's command", paths)
	}
	for _, secret := range j.Secrets {
		if engine.TakesSecret(secret.Value) {
			continue
		}
		f := p.Fail(secret.At, "%s cannot give a task this kind of secret", engine.Title)
		f.Remedy = "choose another engine"
		if len(engine.Secrets) > 0 {
			f.WithRemedy("use a reference that starts with %s", prose.Or(engine.Secrets))
		}
	}
}

// FirstPath returns the first input or output that passes a test, if there is one.
func FirstPath(j *job.Job, test func(string) bool) (source.Span, string) {
	for _, v := range slices.Concat(j.Inputs, j.Outputs) {
		if test(v.Value) {
			return v.At, v.Value
		}
	}
	if t := j.Table; t != nil {
		for i, cell := range t.Cells {
			if kind := t.Columns[i%len(t.Columns)].Kind; (kind == job.InputColumn || kind == job.OutputColumn) && test(cell) {
				return t.File.At(t.Lines[i/len(t.Columns)], 1), cell
			}
		}
	}
	return source.Span{}, ""
}

func accessRules() []Rule {
	return []Rule{{
		ID: "access/secret", Summary: "a secret's variable is not in the environment",
		Detail: "It is a warning in a check, which may run in another shell, and an error at launch.",
		Job:    missingSecret,
	}}
}

func missingSecret(p *Pass, j *job.Job) {
	for _, secret := range j.Secrets {
		if variable, ok := strings.CutPrefix(secret.Value, job.SecretFromEnv); ok && !p.HasEnv(variable) {
			p.Report(ErrorIf(p.Launching), secret.At, "the secret %s comes from $%s, which is not set", secret.Name, variable).
				WithRemedy("export %s before the launch", variable)
		}
	}
}
