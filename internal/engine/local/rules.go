package local

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// notHonoured finds what this machine lacks for a job.
func notHonoured(p *check.Pass, j *job.Job) {
	if !p.Group.RunsOn(j.Supports) {
		return
	}
	if j.Image.Given() && !p.NoContainer && !p.Local().HasContainers {
		p.Report(check.ErrorIf(p.Launching), j.Image.At, "the job names an image, and neither Podman nor Docker is installed here").
			WithRemedy("install one, or pass --no-container to run the command with the programs of this machine")
	}
	if j.Tasks.Origin == job.Unknown && p.Launching && !p.Reporter.Failed() {
		p.Fail(j.Tasks.At, "the number of tasks is not known, so none can be started").WithRemedy("write a count, or the path of a local table")
	}
	noteUnused(p, j)
}

// noteUnused notes the fields that describe a machine which the engine does not create.
func noteUnused(p *check.Pass, j *job.Job) {
	var names []string
	var at source.Span
	add := func(name string, written source.Span) {
		if !written.IsZero() {
			names = append(names, name)
			at = at.Or(written)
		}
	}
	g, res := p.Group, j.Pools[0].Options[0]
	add("machine", res.Machine.At)
	add("the purchase mode", res.Mode.At)
	if len(res.Disks) > 0 && (res.Disks[0].GiB.Stated() || res.Disks[0].Type.Stated()) {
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
		p.Report(check.Note, at, "the job runs on this machine, where %s can have no effect", prose.And(names)).
			WithRemedy("choose a cloud with engine or --engine")
	}
}
