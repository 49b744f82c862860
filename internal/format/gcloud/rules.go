package gcloud

import (
	"path"
	"strconv"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var (
	resourceName = lazyregexp.New(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	seconds      = lazyregexp.New(`^\d+(\.\d{1,9})?s$`)
	subnetPath   = lazyregexp.New(`(?:^|/)regions/[a-z0-9-]+/subnetworks/`)
)

// Names tests the names of resources at some paths.
func Names(paths, what string, longest int) check.Rule {
	return check.Names(check.Naming{
		Path: paths, What: what, Longest: longest, Filler: "-",
		Form: resourceName, Wanted: "lower-case letters, digits and inner hyphens, with a letter first",
	})
}

// Durations tests that those at some paths are in seconds.
func Durations(paths string) check.Rule {
	return check.Rule{ID: check.DurationRule, Job: func(p *check.Pass, j *job.Job) {
		for _, n := range check.Find(j, paths) {
			if n.Kind != source.Scalar || seconds().MatchString(n.Text) {
				continue
			}
			f := p.Fail(n.At, "%s takes a duration only as seconds, not as %q", p.Service(j), n.Text)
			f.WithRemedy("write it like 3600s")
			meant := n.Text
			if _, isBare := check.Number(n); isBare {
				meant += "s"
			}
			if d, err := unit.Duration(meant); err == nil {
				fixed := prose.Number(d.Seconds()) + "s"
				f.AddFix(n.Text+" becomes "+fixed, source.Edit{At: n.At, New: strconv.Quote(fixed)})
			}
		}
	}}
}

// SubnetworkPaths tests a format that does not take a subnetwork by its bare name.
func SubnetworkPaths() check.Rule {
	return check.Rule{ID: "network/name", Job: func(p *check.Pass, j *job.Job) {
		for _, n := range check.Find(j, p.Group.Traits.Paths.Subnetworks) {
			if j.Service != "" && n.Text != "" && !subnetPath().MatchString(n.Text) {
				p.Fail(n.At, "%s takes a subnetwork only as a path", p.Service(j)).WithRemedy("write regions/REGION/subnetworks/%s", path.Base(n.Text))
			}
		}
	}}
}

// SameRegion reports a resource that the job names, if it is in another region than the job.
func SameRegion(p *check.Pass, at *source.Node, what, location string) {
	its, _ := p.Catalog.Locate(location)
	own, _ := p.Catalog.Locate(p.Group.Endpoint.V)
	if its != nil && own != nil {
		p.Conflict(its != own, at, what+" is in "+its.Name+" and the job in "+own.Name, "use one region for both")
	}
}

// HasGPU reports whether a request attaches an accelerator, or names a machine that comes with one.
func HasGPU(p *check.Pass, res *job.Resources) bool {
	m, _ := p.Catalog.Machine(res.Machine.V)
	return res.Accelerator.Given() || m != nil && m.Accelerator != ""
}
