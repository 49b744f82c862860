package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// Rule is one kind of fault. It has at most one of the functions; a reader's remarks are reported under its id too.
type Rule struct {
	ID      string `json:"id"` // AREA/name
	Summary string `json:"summary"`
	Detail  string `json:"detail"`

	alternative func(*alternative) // for each way of getting a pool's new machines
	elsewhere   func(*alternative) // for each that names another cloud
	job         func(*pass, *job.Job)
	group       func(*pass)
}

// Unreadable is the rule under which a file that cannot be read is reported.
const Unreadable = "spec/unreadable"

// Rules returns every rule, in the order in which they run.
func Rules() []Rule {
	return slices.Concat(specRules(), shapeRules(), acceleratorRules(), diskRules(), retiredRules(), fitRules(), locationRules(), quotaRules(), accessRules(), limitRules(), imageRules(), reachRules(),
		projectRules(), liveRules(), clusterRules(), variableRules(), outputRules())
}

// Matches reports whether a pattern is the rule's id or its area.
func Matches(pattern, rule string) bool {
	return rule == pattern || strings.HasPrefix(rule, strings.TrimSuffix(pattern, "/*")+"/")
}

// Select returns the rules that a pattern matches, or an error with a suggestion.
func Select(pattern string) ([]Rule, error) {
	var found []Rule
	var names []string
	for _, rule := range Rules() {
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
