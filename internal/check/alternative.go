package check

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Alternative is one way of getting a pool's machines from one cloud, under check.
type Alternative struct {
	*offering.Request
	Reporter
	Pass *Pass
	// Memo is where the rules of its cloud keep what they have worked out.
	Memo any
}

// Works reports whether it can go to one of the program's clouds, and no rule has found an error in it.
func (a *Alternative) Works() bool { return a.Seller != nil && !a.Failed() }

func (a *Alternative) isClean() bool {
	return a.Seller != nil && !slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Severity != Note })
}

// mayGoElsewhere reports whether it may work in a cloud that the program does not know.
func (a *Alternative) mayGoElsewhere() bool {
	return a.Cloud == job.AnyCloud || a.Seller == nil && !a.Failed()
}

// pool is a pool's alternatives, after their rules have run.
type pool []*Alternative

// checkPools checks every pool whose machines a service creates.
func (p *Pass) checkPools(rules Rules) {
	for _, j := range p.Group.Jobs {
		if j.Service == "" || p.On != nil {
			continue
		}
		for _, machines := range j.Pools {
			var checked pool
			for _, option := range machines.Options {
				for _, request := range p.Catalog.Requests(p.Day, p.Group, j, machines, option) {
					checked = append(checked, p.checkAlternative(request, rules))
				}
			}
			p.pools = append(p.pools, checked)
			p.findings = append(p.findings, checked.findings()...)
		}
	}
}

func (p *Pass) checkAlternative(r *offering.Request, rules Rules) *Alternative {
	a := &Alternative{Request: r, Reporter: Reporter{job: r.Job.Name}, Pass: p}
	for _, rule := range rules {
		if rule.Alternative != nil && rule.only.selectsRequest(r) {
			a.rule = rule.ID
			rule.Alternative(a)
		}
	}
	return a
}

// findings keeps an error only if it leaves the job no way to run.
func (all pool) findings() []Finding {
	works := slices.ContainsFunc(all, (*Alternative).Works)
	clean := slices.ContainsFunc(all, (*Alternative).isClean)
	elsewhere := slices.ContainsFunc(all, (*Alternative).mayGoElsewhere)
	var findings []Finding
	for _, a := range all {
		// The nodes that a cluster could have were never spelled out, so if all fail, the first speaks for the rest.
		if !works && len(findings) > 0 && a.Job.Supports.OnCluster() {
			break
		}
		// An alternative that was never spelled out, or is meant for another cloud, is not worth a word while another works.
		outdone := works && !a.Works() || clean && !a.isClean()
		if outdone && (a.Cloud == job.AnyCloud || a.Accelerator.Origin == job.Implied) {
			continue
		}
		for _, f := range a.findings {
			switch {
			case f.Severity != Error:
			case works:
				f.Severity, f.Message = Warning, f.Message+"; another alternative will be used"
			case elsewhere:
				f.Severity, f.Message = Warning, f.Message+"; only another cloud can run the task"
			}
			f.At = f.At.Or(a.Span())
			findings = append(findings, f)
		}
	}
	return findings
}

// Alternatives returns those of the group that can go to a cloud.
func (p *Pass) Alternatives(cloud string) []*Alternative {
	return slices.DeleteFunc(slices.Concat(p.pools...), func(a *Alternative) bool { return a.SellerName() != cloud })
}

// UsesCloud reports whether a job may get machines from a cloud, and whether one of its pools can get them nowhere else.
func (p *Pass) UsesCloud(j *job.Job, cloud string) (may, must bool) {
	isThere := func(a *Alternative) bool { return a.SellerName() == cloud }
	isElsewhere := func(a *Alternative) bool { return a.mayGoElsewhere() || a.Works() && !isThere(a) }
	for _, pool := range p.pools {
		if pool[0].Job == j && slices.ContainsFunc(pool, isThere) {
			may = true
			must = must || !slices.ContainsFunc(pool, isElsewhere)
		}
	}
	return may, must
}

// Destination is where a job's machines come from, if a service creates them.
type Destination struct {
	// Request is the alternative that stands for the job where the search has chosen none.
	Request *offering.Request
	// OtherCloud names the clouds that the job goes to, and is "" for those that gonogo knows.
	OtherCloud string
}

// Destination returns the zero value for a job on machines that exist.
func (r Evaluation) Destination(j *job.Job) Destination {
	i := slices.IndexFunc(r.pass.pools, func(all pool) bool { return all[0].Job == j })
	if i < 0 {
		return Destination{}
	}
	all := r.pass.pools[i]
	if i := slices.IndexFunc(all, (*Alternative).Works); i >= 0 {
		return Destination{Request: all[i].Request}
	}
	if i := slices.IndexFunc(all, (*Alternative).mayGoElsewhere); i >= 0 {
		return Destination{all[i].Request, all.otherClouds()}
	}
	if i := slices.IndexFunc(all, func(a *Alternative) bool { return a.Seller != nil }); i >= 0 {
		return Destination{Request: all[i].Request}
	}
	return Destination{all[0].Request, all.otherClouds()}
}

func (all pool) otherClouds() string {
	var names []string
	for _, a := range all {
		if name := a.Job.CloudOf(a.Resources); name == job.AnyCloud {
			names = prose.Add(names, "another cloud")
		} else if a.Seller == nil {
			names = prose.Add(names, name)
		}
	}
	return prose.Or(names)
}
