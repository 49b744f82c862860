package explain_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/explain"
	"github.com/gonogo-run/gonogo/internal/source"
)

func newExplainer() *explain.Explainer {
	set := builtin.Adapters()
	day := time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC)
	facts := check.Facts{Rules: set.Rules(), Catalog: set.Sellers(), Accounts: set.NewAccounts(), Day: day}
	return &explain.Explainer{Facts: facts, Advisers: set.Advisers(), Read: set.Read}
}

// Each text under testdata carries its expectations, in lines that are taken out before it is read:
//
//	# want SIGNATURE...   the diagnoses, in order
//	# says TEXT           the root cause's JSON holds it; "# omits" is the opposite
//	# progress            stands for a long stretch of harmless output
//
// A file called account.yaml is the account of the texts after it.
func TestFixtures(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		e := newExplainer()
		for _, file := range archive.Files {
			if file.Name != "account.yaml" {
				t.Run(filepath.Base(path)+"/"+file.Name, func(t *testing.T) { checkFixture(t, e, string(file.Data)) })
			} else if _, err := e.Accounts.Add(&source.File{Text: string(file.Data)}); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func checkFixture(t *testing.T, e *explain.Explainer, fixture string) {
	var text strings.Builder
	expected := map[string][]string{}
	for line := range strings.Lines(fixture) {
		if directive, ok := strings.CutPrefix(strings.TrimSpace(line), "# "); !ok {
			text.WriteString(line)
		} else if verb, rest, _ := strings.Cut(directive, " "); verb == "progress" {
			text.WriteString(strings.Repeat("2026-03-01 10:00:00 INFO step done, loss is falling\n", 200))
		} else {
			expected[verb] = append(expected[verb], rest)
		}
	}
	x, err := e.Explain(strings.NewReader(text.String()))
	if err != nil {
		t.Fatal(err)
	}
	var signatures []string
	for _, d := range x.Diagnoses {
		signatures = append(signatures, d.Signature)
	}
	root, _ := json.Marshal(x.Diagnoses[0])
	if got, want := strings.Join(signatures, " "), strings.Join(expected["want"], " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for verb, holds := range map[string]bool{"says": true, "omits": false} {
		for _, part := range expected[verb] {
			if strings.Contains(string(root), part) != holds {
				t.Errorf("it should be so that the root cause %s %s:\n%s", verb, part, root)
			}
		}
	}
}
