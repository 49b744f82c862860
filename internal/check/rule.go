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
// of it as a Rule with that ID and no Summary. One that reports no fault needs no ID, and cannot be ignored.
type Rule struct {
	ID      string `json:"id"` // AREA/name
	Summary string `json:"summary"`
	Detail  string `json:"detail"`

	// Alternative runs first, on each way of getting a pool's new machines.
	Alternative func(*Alternative) `json:"-"`
	// Group runs once, and then Job for each job.
	Group func(*Pass)           `json:"-"`
	Job   func(*Pass, *job.Job) `json:"-"`
	// Revise runs last, on each finding of the ID. It may change one, where a program differs from the service that it calls, or drop it.
	Revise func(*Pass, *Finding) (keep bool) `json:"-"`

	only Selector
}

// Selector limits an adapter's rules to what is its own. The zero value selects everything.
type Selector struct {
	Format job.Format // of the group, or of the program that sends it
	Engine job.Engine // of a job
	Seller *string    // of an alternative, or "" for none of the program's clouds
}

func (s Selector) selects(g *job.Group, j *job.Job) bool {
	return (s.Format == "" || g.IsIn(s.Format)) && (s.Engine == "" || j.Engine == s.Engine)
}

func (s Selector) selectsAny(g *job.Group) bool {
	return slices.ContainsFunc(g.Jobs, func(j *job.Job) bool { return s.selects(g, j) })
}

func (s Selector) selectsRequest(r *offering.Request) bool {
	return (s.Seller == nil || *s.Seller == r.SellerName()) && s.selects(r.Group, r.Job)
}

// Rules are in the order in which they run. Those of one id are next to each other.
type Rules []Rule

// With puts each of an adapter's rules after those of its id, or else at the end.
func (all Rules) With(only Selector, rules []Rule) Rules {
	for _, rule := range rules {
		rule.only = only
		end := len(all)
		for rule.ID != "" && end > 0 && all[end-1].ID != rule.ID {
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

// apply runs the rule on a group, and on each of its jobs that it is for.
func (r Rule) apply(p *Pass) {
	p.rule, p.job = r.ID, ""
	if len(p.Group.Jobs) == 1 {
		p.job = p.Group.Jobs[0].Name
	}
	if r.Group != nil {
		r.Group(p)
	}
	for _, j := range p.Group.Jobs {
		if r.Job != nil && r.only.selects(p.Group, j) {
			p.job = j.Name
			r.Job(p, j)
		}
	}
}

func (r Rule) revise(p *Pass) {
	kept := p.findings[:0]
	for _, f := range p.findings {
		if f.Rule != r.ID || r.Revise(p, &f) {
			kept = append(kept, f)
		}
	}
	p.findings = kept
}

// matches reports whether a pattern is the rule's id or its area.
func matches(pattern, rule string) bool {
	return rule == pattern || strings.HasPrefix(rule, strings.TrimSuffix(pattern, "/*")+"/")
}

// Select returns the rules that a pattern matches, or an error with a suggestion.
func (all Rules) Select(pattern string) (Rules, error) {
	var found Rules
	var names []string
	for _, rule := range all.Declared() {
		if matches(pattern, rule.ID) {
			found = append(found, rule)
		}
		names = append(names, rule.ID, Finding{Rule: rule.ID}.Area())
	}
	if len(found) > 0 {
		return found, nil
	}
	hint := cmp.Or(suggest.Hint(pattern, names), "`gonogo rules` lists them")
	return nil, fmt.Errorf("no rule or area is called %q; %s", pattern, hint)
}
