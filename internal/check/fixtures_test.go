package check_test

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/check/checktest"
	"github.com/gonogo-run/gonogo/internal/preflight"
)

var update = flag.Bool("update", false, "rewrite docs/rules.md")

type example struct{ name, text, output string }

// TestRulesPage keeps docs/rules.md what the rules and their fixtures make it.
func TestRulesPage(t *testing.T) {
	path, _ := filepath.Abs("../../docs/rules.md")
	examples := shortestExamples(t)
	rules := builtin.Adapters().Rules().Declared()
	slices.SortFunc(rules, func(a, b check.Rule) int { return strings.Compare(a.ID, b.ID) })
	var page strings.Builder
	page.WriteString("# Rules\n\nGenerated from the rules and their fixtures by `go test ./internal/check -update`. The examples are cut down to their fault.\n")
	for _, rule := range rules {
		e := examples[rule.ID]
		fmt.Fprintf(&page, "\n## %s\n\nFinds that %s. %s\n", rule.ID, rule.Summary, rule.Detail)
		if e.text != "" {
			fmt.Fprintf(&page, "\n```%s\n%s\n```\n\n```text\n%s\n```\n", strings.TrimPrefix(filepath.Ext(e.name), "."), e.text, e.output)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(page.String()), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if current, _ := os.ReadFile(path); string(current) != page.String() {
		t.Error("docs/rules.md is out of date; run `go test ./internal/check -update`")
	}
}

// shortestExamples picks, for each rule, its shortest fixture whose output is the same on every machine.
func shortestExamples(t *testing.T) map[string]example {
	examples := map[string]example{}
	blanks := regexp.MustCompile(`(?m)[ \t]*\n+[ \t]*$|[ \t]+$`)
	checktest.Each(t, checktest.All(".."), func(t *testing.T, c checktest.Case) {
		text := strings.TrimSpace(blanks.ReplaceAllString(c.Bare(), ""))
		if len(text) >= 400 {
			return
		}
		checker, options := c.Checker(t)
		text = withOptions(text, options)
		for _, f := range checker.Check(c.Name).Findings {
			// Equals are settled by their text, so that the page does not depend on where a fixture is kept.
			best, ok := examples[f.Rule]
			isBetter := !ok || cmp.Or(cmp.Compare(len(text), len(best.text)), cmp.Compare(text, best.text)) < 0
			if isBetter && f.File == c.Name && !strings.Contains(f.Message, "this machine has") {
				output := strings.TrimSuffix(fmt.Sprintf("%s: %s\nfix: %s", f.Severity, f.Message, f.Remedy), "\nfix: ")
				examples[f.Rule] = example{name: c.Name, text: text, output: output}
			}
		}
	})
	return examples
}

func withOptions(text string, o preflight.Options) string {
	if o.On != "" {
		return "# with --on " + o.On + "\n" + text
	}
	for _, path := range o.Accounts {
		account, _ := os.ReadFile(path)
		text += "\n# with this account:\n#   " + strings.ReplaceAll(strings.TrimSpace(string(account)), "\n", "\n#   ")
	}
	if o.Region != "" {
		text = "# with --region " + o.Region + "\n" + text
	}
	return text
}

func TestEveryRuleHasAFixture(t *testing.T) {
	var all []byte
	for _, path := range checktest.All("..") {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, text...)
	}
	wanted := map[string]bool{}
	for _, match := range regexp.MustCompile(`# want \w+ (\S+)`).FindAllSubmatch(all, -1) {
		wanted[string(match[1])] = true
	}
	for _, rule := range builtin.Adapters().Rules().Declared() {
		if !wanted[rule.ID] {
			t.Errorf("no fixture wants %s, or it is listed twice", rule.ID)
		}
		delete(wanted, rule.ID)
	}
	for id := range wanted {
		t.Errorf("%s is reported, but `gonogo rules` does not list it", id)
	}
}

func TestFixtures(t *testing.T) { checktest.Run(t) }
