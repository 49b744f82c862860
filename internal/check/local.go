package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

func notHonouredLocally(p *Pass, j *job.Job) {
	if j.Engine != job.Local {
		return
	}
	if !p.Group.Traits.Runnable {
		p.Fail(j.At, "the local engine runs gonogo, Batch and SkyPilot files, and this is a %s request", p.Group.WrittenAs()).
			WithRemedy("`gonogo convert` turns it into a job file")
		return
	}
	if j.Image.Given() && !p.NoContainer && !p.Local().HasContainers {
		p.Report(ErrorIf(p.Launching), j.Image.At, "the job names an image, and neither Podman nor Docker is installed here").
			WithRemedy("install one, or pass --no-container to run the command with the programs of this machine")
	}
	if nodes := j.Pools[0].Nodes; nodes.V > 1 {
		p.Fail(nodes.At, "a task needs %d nodes, and the local engine has one", nodes.V).WithRemedy("ask for one, or choose another engine")
	}
	if at, url := FirstPath(j, func(path string) bool { return job.IsURL(path) && !strings.HasPrefix(path, "gs://") }); url != "" && !j.CopiesFiles {
		p.Fail(at, "the local engine does not copy from or to %s", url).WithRemedy("name a local path or a gs:// URL, or copy it in the job's command")
	}
	if j.Tasks.Origin == job.Unknown && p.Launching && !HasError(p.findings) {
		p.Fail(j.Tasks.At, "the number of tasks is not known, so none can be started").WithRemedy("write a count, or the path of a local table")
	}
	for _, secret := range j.Secrets {
		if !strings.HasPrefix(secret.Value, job.SecretFromEnv) {
			p.Fail(secret.At, "the local engine reads secrets only from its environment").WithRemedy("write %s: env:%s", secret.Name, secret.Name)
		}
	}
	p.cloudOnly(j)
}

// cloudOnly notes the fields that describe a machine which the local engine does not create.
func (p *Pass) cloudOnly(j *job.Job) {
	var names []string
	var at source.Span
	add := func(name string, written source.Span) {
		if !written.IsZero() {
			names, at = append(names, name), at.Or(written)
		}
	}
	g, res := p.Group, j.Pools[0].Options[0]
	add("machine", res.Machine.At)
	add("the purchase mode", res.Mode.At)
	if len(res.Disks) > 0 && (res.Disks[0].GiB.Origin == job.Written || res.Disks[0].Type.Origin == job.Written) {
		add("disk", res.Disks[0].GiB.At.Or(res.Disks[0].Type.At))
	}
	if j == g.Jobs[0] {
		if len(res.Locations) > 0 {
			add("regions", res.Locations[0].At)
		}
		add("staging", g.Staging.At)
		add("service_account", g.ServiceAccount.At)
		add("the network", g.Network.At.Or(g.Subnetwork.At, g.PublicIP.At))
	}
	if len(names) > 0 {
		p.Report(Note, at, "the job runs on this machine, where %s can have no effect", prose.And(names)).WithRemedy("choose a cloud with engine or --engine")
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
