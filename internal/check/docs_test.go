package check_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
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
	eachArchive(t, func(t *testing.T, head string, cases []txtar.File) {
		for _, file := range cases {
			checker, o := newChecker(t, head+string(file.Data))
			text := regexp.MustCompile(`(?m)[ \t]*\n+[ \t]*$|[ \t]+$`).ReplaceAllString(directive.ReplaceAllString(string(file.Data), ""), "")
			text = strings.TrimSpace(text)
			for _, f := range checker.Check(file.Name).Findings {
				e := example{name: file.Name, text: text, output: strings.TrimSuffix(fmt.Sprintf("%s: %s\nfix: %s", f.Severity, f.Message, f.Remedy), "\nfix: ")}
				for _, path := range o.Accounts {
					account, _ := os.ReadFile(path)
					e.text += "\n# with this account:\n#   " + strings.ReplaceAll(strings.TrimSpace(string(account)), "\n", "\n#   ")
				}
				if o.Region != "" {
					e.text = "# with --region " + o.Region + "\n" + e.text
				}
				if o.On != "" {
					e.text = "# with --on " + o.On + "\n" + text
				}
				if best, ok := examples[f.Rule]; len(text) < 400 && f.File == file.Name && !strings.Contains(f.Message, "this machine has") && (!ok || len(e.text) < len(best.text)) {
					examples[f.Rule] = e
				}
			}
		}
	})
	return examples
}
