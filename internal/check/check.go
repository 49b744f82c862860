// Package check gives a verdict on a group of jobs. Its rules do no I/O.
package check

import (
	"cmp"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/quota"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Facts are what a group is checked against.
type Facts struct {
	Rules    Rules
	Catalog  offering.Sellers
	Accounts *account.Inventory
	Day      time.Time

	// Live is nil unless what the group names was just looked up.
	Live *account.Live
	// Cluster is nil unless the group's is known. DryRun, which is nil unless the check is live, has it try each job.
	Cluster cluster.Cluster
	DryRun  func(Evaluation) []error
	// On is the existing machine that every job must fit, or nil.
	On *account.Host
	// Local describes the machine of the local engine.
	Local func() account.Host
	// HasEnv reports whether the launcher's environment has a variable.
	HasEnv func(name string) bool
	// NewPaths is nil where the launcher's files may not be looked at.
	NewPaths func() Paths

	// Launching is set when the group is about to be run from here, and not only checked.
	Launching   bool
	NoContainer bool
	Ignore      []string // rule ids and areas
}

// Ignores reports whether a rule is switched off.
func (f Facts) Ignores(rule string) bool {
	return slices.ContainsFunc(f.Ignore, func(pattern string) bool { return matches(pattern, rule) })
}

// Evaluation is the verdict on one group.
type Evaluation struct {
	Jobs      []Understood
	Findings  []Finding
	Unchecked []Unchecked

	pass *Pass
}

// Facts returns what the group was checked against.
func (r Evaluation) Facts() Facts { return r.pass.Facts }

// Group returns what was checked.
func (r Evaluation) Group() *job.Group { return r.pass.Group }

// Pass is one check of one group, as its rules see it.
type Pass struct {
	Facts
	Reporter
	Group     *job.Group
	unchecked []Unchecked

	fits      map[*job.Job]cluster.JobFit
	pools     []pool
	placement placement
	limits    quota.LimitsByCloud // that hold the placement back
}

// Run applies every rule to a group.
func Run(g *job.Group, facts Facts) Evaluation {
	p := run(g, facts)
	if HasError(p.findings) && !facts.Launching { // a launch from here sends the defaults
		p.lowerErrorsOnDefaults()
	}
	return Evaluation{Jobs: p.understood(), Findings: p.tidyFindings(), Unchecked: p.unchecked, pass: p}
}

// lowerErrorsOnDefaults makes a warning of each error that a caller could avoid by replacing a default.
// Those are the errors that go when the group is checked again with its defaults unknown, so no rule has to know of them.
func (p *Pass) lowerErrorsOnDefaults() {
	open, defaults := p.Group.WithoutDefaults()
	if open == nil {
		return
	}
	facts := p.Facts
	facts.DryRun = nil // the cluster has been asked
	remaining := run(open, facts).findings
	for i := range p.findings {
		f := &p.findings[i]
		isSame := func(other Finding) bool {
			return other.Severity == Error && other.Rule == f.Rule && other.Job == f.Job && other.At == f.At
		}
		// A reader's remark stays in the copy, so its place decides.
		if f.Severity == Error && (slices.Contains(defaults, f.At) || !slices.ContainsFunc(remaining, isSame)) {
			f.Severity = Warning
			f.Message += "; this rests on a default, which a caller can replace"
		}
	}
}

func run(g *job.Group, facts Facts) *Pass {
	p := &Pass{Facts: facts, Group: g, fits: map[*job.Job]cluster.JobFit{}, limits: quota.LimitsByCloud{}}
	for _, remark := range g.Remarks {
		p.rule, p.job = string(remark.Kind), remark.Job
		f := p.Report(ErrorIf(remark.Certain || remark.CertainFromHere && p.Launching), remark.At, "%s", remark.Message)
		f.Remedy = remark.Remedy
		if !remark.Edit.At.IsZero() {
			f.Fixes = []Fix{{Summary: remark.Remedy, Edits: []source.Edit{remark.Edit}, Risk: remark.Risk}}
		}
	}
	rules := slices.DeleteFunc(slices.Clone(facts.Rules), func(r Rule) bool { return p.Ignores(r.ID) || !r.only.selectsAny(g) })
	p.checkPools(rules)
	p.place()
	p.uncheckedRequest()
	for _, rule := range rules {
		rule.apply(p)
	}
	for _, rule := range rules {
		if rule.Revise != nil {
			rule.revise(p)
		}
	}
	p.dryRun()
	for _, j := range g.Jobs {
		p.uncheckedWork(j)
	}
	return p
}

// tidyFindings drops the ignored and the repeated, and puts errors first, each severity in the order of the file.
func (p *Pass) tidyFindings() []Finding {
	type identity struct {
		rule, job, message string
		at                 source.Span
	}
	for i, f := range p.findings {
		p.findings[i].At = f.At.Origin()
	}
	seen := map[identity]bool{}
	findings := slices.DeleteFunc(p.findings, func(f Finding) bool {
		id := identity{f.Rule, f.Job, f.Message, f.At}
		repeated := seen[id]
		seen[id] = true
		return repeated || p.Ignores(f.Rule) || silenced(f, p.Group.File)
	})
	rank := func(f Finding) int { return slices.Index([]Severity{Error, Warning, Note}, f.Severity) }
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.At.Start, b.At.Start))
	})
	return findings
}
