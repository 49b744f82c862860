package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Rule is one kind of fault. A reader's remarks are reported under its id too.
//
// Where a fault can occur in several formats or engines, the core declares the rule, and each adapter adds its own test
// of it as a Rule with that ID and no Summary.
type Rule struct {
	ID      string `json:"id"` // AREA/name
	Summary string `json:"summary"`
	Detail  string `json:"detail"`

	// Group runs once, and then Job for each job. Either may be nil.
	Group func(*Pass)           `json:"-"`
	Job   func(*Pass, *job.Job) `json:"-"`

	// Revise runs last, on each finding of the ID. It may change one, where a program differs from the service that it calls, or drop it.
	Revise func(*Pass, *Finding) (keep bool) `json:"-"`

	// Alternative runs before Group and Job, on each way of getting a pool's new machines.
	Alternative func(*Alternative) `json:"-"`

	// Narrow may keep a request out of some regions before it is checked, and Unchecked lists what could not be checked afterwards.
	// They report no fault, so they need no ID and cannot be ignored.
	Narrow    func(*Pass, *offering.Request) `json:"-"`
	Unchecked func(*Pass)                    `json:"-"`

	applies func(*job.Group, *job.Job) bool
	seller  *string
}

// Rules are in the order in which they run. Those of one id are next to each other.
type Rules []Rule

// With puts each rule after those of its id, or else at the end.
func (all Rules) With(rules ...Rule) Rules {
	for _, rule := range rules {
		end := len(all)
		for end > 0 && all[end-1].ID != rule.ID {
			end--
		}
		all = slices.Insert(all, cmp.Or(end, len(all)), rule)
	}
	return all
}

// Declared returns each rule once, with its description.
func (all Rules) Declared() Rules {
	return slices.DeleteFunc(slices.Clone(all), func(r Rule) bool { return r.Summary == "" })
}

// ForFormat limits rules to the groups of one format, and to those that a program of its name sends.
func ForFormat(name job.Format, rules []Rule) []Rule {
	return only(rules, func(g *job.Group, _ *job.Job) bool { return g.IsIn(name) })
}

// ForEngine limits rules to the jobs for one engine, and to the groups that have one.
func ForEngine(name job.Engine, rules []Rule) []Rule {
	return only(rules, func(_ *job.Group, j *job.Job) bool { return j.Engine == name })
}

// ForSeller limits the tests of alternatives to those that can go to one cloud, or for "" to none of the program's.
func ForSeller(name string, rules []Rule) []Rule {
	limited := slices.Clone(rules)
	for i := range limited {
		limited[i].seller = &name
	}
	return limited
}

func (r Rule) isFor(request *offering.Request) bool {
	return (r.seller == nil || *r.seller == request.SellerName()) && (r.applies == nil || r.applies(request.Group, request.Job))
}

func only(rules []Rule, applies func(*job.Group, *job.Job) bool) []Rule {
	limited := slices.Clone(rules)
	for i := range limited {
		limited[i].applies = applies
	}
	return limited
}

// apply runs the rule on a group, and on each of its jobs that it is for.
func (r Rule) apply(p *Pass) {
	isFor := func(j *job.Job) bool { return r.applies == nil || r.applies(p.Group, j) }
	p.rule, p.job = r.ID, ""
	if len(p.Group.Jobs) == 1 {
		p.job = p.Group.Jobs[0].Name
	}
	if r.Group != nil && slices.ContainsFunc(p.Group.Jobs, isFor) {
		r.Group(p)
	}
	for _, j := range p.Group.Jobs {
		if r.Job != nil && isFor(j) {
			p.job = j.Name
			r.Job(p, j)
		}
	}
}

func (r Rule) revise(p *Pass) {
	isFor := func(j *job.Job) bool { return r.applies == nil || r.applies(p.Group, j) }
	if r.Revise == nil || !slices.ContainsFunc(p.Group.Jobs, isFor) {
		return
	}
	kept := p.findings[:0]
	for _, f := range p.findings {
		if f.Rule != r.ID || r.Revise(p, &f) {
			kept = append(kept, f)
		}
	}
	p.findings = kept
}

// Unreadable is the rule under which a file that cannot be read is reported.
const Unreadable = "spec/unreadable"

// CoreRules returns the rules that hold for every format, engine and cloud.
func CoreRules() Rules {
	return slices.Concat(specRules(), fitRules(), placementRules(), quotaRules(), accessRules(), limitRules(), imageRules(),
		clusterRules(), variableRules(), outputRules())
}

// Matches reports whether a pattern is the rule's id or its area.
func Matches(pattern, rule string) bool {
	return rule == pattern || strings.HasPrefix(rule, strings.TrimSuffix(pattern, "/*")+"/")
}

// Select returns the rules that a pattern matches, or an error with a suggestion.
func (all Rules) Select(pattern string) (Rules, error) {
	var found Rules
	var names []string
	for _, rule := range all.Declared() {
		if Matches(pattern, rule.ID) {
			found = append(found, rule)
		}
		names = append(names, rule.ID, Finding{Rule: rule.ID}.Area())
	}
	if len(found) > 0 {
		return found, nil
	}
	hint := suggest.Hint(pattern, names)
	if hint == "" {
		hint = "`gonogo rules` lists them"
	}
	return nil, fmt.Errorf("no rule or area is called %q; %s", pattern, hint)
}
