package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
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
	if at, url := firstPath(j, func(path string) bool { return !engine.TakesPath(path) }); url != "" && !j.CopiesFiles {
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

// firstPath returns the first input or output that passes a test, if there is one.
func firstPath(j *job.Job, test func(string) bool) (source.Span, string) {
	for _, v := range slices.Concat(j.Inputs, j.Outputs) {
		if test(v.Value) {
			return v.At, v.Value
		}
	}
	if t := j.Table; t != nil {
		for i, cell := range t.Cells {
			if kind := t.Columns[i%len(t.Columns)].Kind; (kind == job.InputColumn || kind == job.OutputColumn) && test(cell) {
				return t.At(i / len(t.Columns)), cell
			}
		}
	}
	return source.Span{}, ""
}

func missingSecret(p *Pass, j *job.Job) {
	for _, secret := range j.Secrets {
		if variable, ok := strings.CutPrefix(secret.Value, job.SecretFromEnv); ok && !p.HasEnv(variable) {
			p.Report(ErrorIf(p.Launching), secret.At, "the secret %s comes from $%s, which is not set", secret.Name, variable).
				WithRemedy("export %s before the launch", variable)
		}
	}
}

// Host returns the existing machine on which a job runs.
func (f Facts) Host(j *job.Job) (account.Host, bool) {
	switch {
	case f.On != nil:
		return *f.On, true
	case j.Supports.OnHost():
		return f.Local(), true
	}
	return account.Host{}, false
}

func hostFit(p *Pass, j *job.Job) {
	host, ok := p.Host(j)
	if !ok {
		return
	}
	for _, pool := range j.Pools {
		var mildest []Finding
		for i, option := range pool.Options {
			a := &Alternative{Request: p.Catalog.Resolve(p.Day, p.Group, j, pool, option), Reporter: Reporter{rule: p.rule, job: p.job}}
			a.fitOn(host, p.On == nil)
			if i == 0 || len(a.findings) == 0 || HasError(mildest) && !HasError(a.findings) {
				mildest = a.findings
			}
		}
		p.findings = append(p.findings, mildest...)
	}
}

func (a *Alternative) fitOn(host account.Host, isLocal bool) {
	var count float64
	if (a.Accelerator.Known() || a.Count.Known()) && a.Count.Origin != job.Unknown {
		count = a.Count.Or(1)
	}
	if a.Model != nil && a.Model.TPU && a.Accelerator.Known() {
		count = a.Number
	}
	var f *Finding
	switch shortage, at := plan.Lacks(host, a.Resources, count); {
	case shortage != "":
		f = a.Fail(at, "%s", shortage)
	case count == 0 || !a.Accelerator.Known() || host.AcceleratorUnsure || a.isModel(host.Accelerator):
		return
	default:
		// A rehearsal on whatever GPU is here is the local engine's purpose.
		f = a.Report(ErrorIf(!isLocal), a.Accelerator.At, "the job asks for %s, and %s has %s", a.Accelerator.V, host.Name, host.Accelerator)
	}
	if f.WithRemedy("ask for what it has, or use another machine"); isLocal {
		f.WithRemedy("ask for less, choose a cloud with --engine, or run it here all the same with --ignore fit/host")
	}
}

// isModel compares with the catalog's name, or with a driver's such as "NVIDIA A100-SXM4-40GB".
func (a *Alternative) isModel(name string) bool {
	if known := a.Catalog.Accelerator(name); known != nil && a.Model != nil {
		return offering.SameModel(known, a.Model)
	}
	wanted, _, _ := strings.Cut(strings.ToLower(a.Accelerator.V), "-")
	return strings.Contains(strings.ReplaceAll(strings.ToLower(name), " ", ""), wanted)
}
