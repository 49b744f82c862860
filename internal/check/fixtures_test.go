package check_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/check"
)

// Each file at the top of an archive is a case, which carries its expectations as comments:
//
//	# want SEVERITY RULE "text" ...   a finding on this line, whose message or remedy has each text
//	# flags --region us-east1         the options to check it with
//	# job machine=g2-standard-4       how the first job is understood
//	# unchecked AREA "text"           something that must be listed as unchecked
//
// A finding that no comment wants fails the case. Files in folders are what the cases refer to.
var (
	directive = regexp.MustCompile(`# (want|flags|job|unchecked) ([^#]*)`)
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

func TestFixtures(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range archives {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			dir := t.TempDir()
			if err := txtar.Write(archive, dir); err != nil {
				t.Fatal(err)
			}
			t.Chdir(dir)
			for _, file := range archive.Files {
				if !strings.Contains(file.Name, "/") {
					t.Run(file.Name, func(t *testing.T) { checkCase(t, file.Name, string(file.Data)) })
				}
			}
		})
	}
}

func checkCase(t *testing.T, name, text string) {
	t.Helper()
	checker, err := app.New(nil).Checker(options(t, text))
	if err != nil {
		t.Fatal(err)
	}
	result := checker.Check(name)
	left := result.Findings
	for i, line := range strings.Split(text, "\n") {
		for _, match := range directive.FindAllStringSubmatch(line, -1) {
			words := strings.Fields(match[2])
			switch match[1] {
			case "want":
				found := slices.IndexFunc(left, func(f app.Finding) bool {
					onLine := f.Line == i+1 || f.File != name || f.Line == 0
					return onLine && string(f.Severity) == words[0] && f.Rule == words[1] && hasAll(f.Message+" "+f.Remedy, match[2])
				})
				if found < 0 {
					t.Errorf("line %d: no finding %s", i+1, match[2])
				} else {
					left = slices.Delete(left, found, found+1)
				}
			case "job":
				for _, word := range words {
					if got := strings.ToLower(fmt.Sprintf(" %+v ", result.Jobs[0])); !regexp.MustCompile(`[{ ]` + strings.Replace(word, "=", ":", 1) + `[ }]`).MatchString(got) {
						t.Errorf("the job is understood as%swithout %s", got, word)
					}
				}
			case "unchecked":
				if !slices.ContainsFunc(result.Unchecked, func(u check.Unchecked) bool { return u.Area == words[0] && hasAll(u.Reason, match[2]) }) {
					t.Errorf("unchecked lacks %s: %v", match[2], result.Unchecked)
				}
			}
		}
	}
	for _, f := range left {
		t.Errorf("line %d: unwanted %s %s: %s; %s", f.Line, f.Severity, f.Rule, f.Message, f.Remedy)
	}
}

func hasAll(text, expectation string) bool {
	return !slices.ContainsFunc(quoted.FindAllString(expectation, -1), func(q string) bool {
		part, _ := strconv.Unquote(q)
		return !strings.Contains(text, part)
	})
}

func options(t *testing.T, text string) (o app.Options) {
	t.Helper()
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringArrayVar(&o.Accounts, "account", nil, "")
	flags.StringArrayVar(&o.Ignore, "ignore", nil, "")
	flags.StringVar(&o.Region, "region", "", "")
	flags.StringVar(&o.Engine, "engine", "", "")
	flags.StringVar(&o.On, "on", "", "")
	flags.StringVar(&o.AsOf, "as-of", "2026-12-25", "")
	if _, rest, ok := strings.Cut(text, "# flags "); ok {
		line, _, _ := strings.Cut(rest, "\n")
		line, _, _ = strings.Cut(line, "#")
		if err := flags.Parse(strings.Fields(line)); err != nil {
			t.Fatal(err)
		}
	}
	return o
}

func TestEveryRuleHasAFixture(t *testing.T) {
	var all []byte
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, path := range archives {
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
	for _, rule := range check.Rules() {
		if !wanted[rule.ID] {
			t.Errorf("no fixture wants %s, or it is listed twice", rule.ID)
		}
		delete(wanted, rule.ID)
	}
	for id := range wanted {
		t.Errorf("%s is reported, but `gonogo rules` does not list it", id)
	}
}
