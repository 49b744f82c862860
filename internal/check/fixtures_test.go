package check_test

import (
	"errors"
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

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
)

// Each file at the top of an archive is a case, which carries its expectations as comments:
//
//	# want SEVERITY RULE "text" ...   a finding on this line (on any, if the line has nothing else), whose message or remedy has each text
//	# flags --region us-east1         the options to check it with
//	# job machine=g2-standard-4       how a job is understood
//	# fixed "text" ...                what the file, or one that it names, holds after --fix
//	# unfixed                         --fix must change nothing
//	# unchecked AREA "text"           something that must be listed as unchecked
//
// A finding that no comment wants fails the case. Files in folders are what the cases refer to.
// A line "# flags" in an archive's head holds for all its cases.
var (
	directive = regexp.MustCompile(`# (want|flags|job|unchecked|fixed|unfixed)\b ?([^#\n]*)`)
	addedLine = regexp.MustCompile(`(?m)^(?:\+(.*)|.*)$`)
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// eachArchive unpacks each archive into the working folder of a subtest.
func eachArchive(t *testing.T, visit func(t *testing.T, head string, cases []txtar.File)) {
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
			visit(t, string(archive.Comment), slices.DeleteFunc(archive.Files, func(f txtar.File) bool { return strings.Contains(f.Name, "/") }))
		})
	}
}

// The fixtures' machine has no container runtime and no pulled account, whatever this one has.
func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("GONOGO_CONTAINER_RUNTIME", "none"), os.Setenv("GONOGO_HOME", os.DevNull)); err != nil {
		panic(err)
	}
	m.Run()
}

func TestFixtures(t *testing.T) {
	eachArchive(t, func(t *testing.T, head string, cases []txtar.File) {
		for _, file := range cases {
			t.Run(file.Name, func(t *testing.T) { checkCase(t, head, file.Name, string(file.Data)) })
		}
		if _, err := os.Stat("files/ran"); err == nil {
			t.Error("a script was run")
		}
	})
}

func checkCase(t *testing.T, head, name, text string) {
	t.Helper()
	checker, _ := newChecker(t, head+text)
	result := checker.Check(name)
	left := slices.Clone(result.Findings)
	fixed := checker.Fix(result)
	if again := checker.Fix(fixed); again.Diff != "" || result.Verdict == preflight.Go && fixed.Verdict != preflight.Go {
		t.Errorf("after a fix the verdict is %s, and a second changes\n%s", fixed.Verdict, again.Diff)
	}
	if isFixable := slices.ContainsFunc(left, func(f preflight.Finding) bool { return f.Fixable }); isFixable != (fixed.Diff != "") {
		t.Errorf("fixable is %v, and the fix is\n%s", isFixable, fixed.Diff)
	}
	for i, line := range strings.Split(text, "\n") {
		for _, match := range directive.FindAllStringSubmatch(line, -1) {
			if match[1] != "want" {
				checkResult(t, result, fixed, match[1], match[2])
				continue
			}
			words := strings.Fields(match[2])
			found := slices.IndexFunc(left, func(f preflight.Finding) bool {
				onLine := f.Line == i+1 || strings.HasPrefix(line, "#") || f.File != name || f.Line == 0
				return onLine && string(f.Severity) == words[0] && f.Rule == words[1] && hasAll(f.Message+" "+f.Remedy, match[2])
			})
			if found < 0 {
				t.Errorf("line %d: no finding %s", i+1, match[2])
			} else {
				left = slices.Delete(left, found, found+1)
			}
		}
	}
	for _, f := range left {
		t.Errorf("line %d: unwanted %s %s: %s; %s", f.Line, f.Severity, f.Rule, f.Message, f.Remedy)
	}
}

func checkResult(t *testing.T, result, fixed preflight.Result, kind, expectation string) {
	t.Helper()
	words := strings.Fields(expectation)
	switch kind {
	case "job":
		for _, word := range words {
			if got := strings.ToLower(fmt.Sprintf(" %+v ", result.Jobs)); !regexp.MustCompile(`[{ ]` + strings.Replace(word, "=", ":", 1) + `[ }]`).MatchString(got) {
				t.Errorf("the jobs are understood as%swithout %s", got, word)
			}
		}
	case "fixed":
		if added := directive.ReplaceAllString(addedLine.ReplaceAllString(fixed.Diff, "$1"), ""); !hasAll(added, expectation) || fixed.Verdict != preflight.Go {
			t.Errorf("want %s and a GO; got %s with\n%s", expectation, fixed.Verdict, fixed.Diff)
		}
	case "unfixed":
		if fixed.Diff != "" {
			t.Errorf("--fix changes\n%s", fixed.Diff)
		}
	case "unchecked":
		if !slices.ContainsFunc(result.Unchecked, func(u check.Unchecked) bool { return u.Area == words[0] && hasAll(u.Reason, expectation) }) {
			t.Errorf("unchecked lacks %s: %v", expectation, result.Unchecked)
		}
	}
}

func hasAll(text, expectation string) bool {
	return !slices.ContainsFunc(quoted.FindAllString(expectation, -1), func(q string) bool {
		part, _ := strconv.Unquote(q)
		return !strings.Contains(text, part)
	})
}

// newChecker follows a case's flags. One with --live gets the project that live.txtar describes.
func newChecker(t *testing.T, text string) (preflight.Checker, preflight.Options) {
	t.Helper()
	var o preflight.Options
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringArrayVar(&o.Accounts, "account", nil, "")
	flags.StringArrayVar(&o.Ignore, "ignore", nil, "")
	flags.StringVar(&o.Region, "region", "", "")
	flags.StringVar(&o.Engine, "engine", "", "")
	flags.StringVar(&o.On, "on", "", "")
	flags.StringVar(&o.AsOf, "as-of", "2026-12-25", "")
	live := flags.Bool("live", false, "")
	for _, match := range directive.FindAllStringSubmatch(text, -1) {
		if match[1] != "flags" {
			continue
		}
		if err := flags.Parse(strings.Fields(match[2])); err != nil {
			t.Fatal(err)
		}
	}
	a := config.New(builtin.Adapters(), nil)
	if *live {
		google := gcptest.Start(t)
		google.AddBucket("corpus", "europe-west4")
		google.AddBucket("eastern", "us-east1")
		google.Put("gs://corpus/shards/0.txt", "words")
		google.AddImage("example.com/app:1", "amd64")
		google.AddImage("example.com/app:mac", "arm64")
		o.Project, a.Google = gcptest.Project, func() *gcpapi.Client { return gcpapi.NewClientIn(google.Getenv) }
	}
	checker, err := preflight.NewChecker(a, o)
	if err != nil {
		t.Fatal(err)
	}
	if *live {
		checker = checker.Live(t.Context(), a)
	}
	return checker, o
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
