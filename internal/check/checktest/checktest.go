// Package checktest runs the fixtures of rules, which are txtar archives in a package's testdata.
//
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
package checktest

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

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
)

var (
	directive = regexp.MustCompile(`# (want|flags|job|unchecked|fixed|unfixed)\b ?([^#\n]*)`)
	addedLine = regexp.MustCompile(`(?m)^(?:\+(.*)|.*)$`)
	quoted    = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// Case is one file to check, in the working folder.
type Case struct{ Name, Text, head string }

// Bare returns the file without its expectations.
func (c Case) Bare() string { return directive.ReplaceAllString(c.Text, "") }

// Run holds each case in the package's testdata to its expectations.
func Run(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	if len(archives) == 0 {
		t.Fatal("want archives in testdata")
	}
	Each(t, archives, checkCase)
}

// All returns the archives of the core and of every adapter, given the folder internal.
func All(internal string) (archives []string) {
	for _, folder := range []string{"check", "command", "format/*", "engine/*", "engine/*/*", "cloud/*", "cloud/*/*", "dsub", "dsub/*"} {
		found, _ := filepath.Glob(filepath.Join(internal, folder, "testdata", "*.txtar"))
		archives = append(archives, found...)
	}
	return slices.DeleteFunc(archives, func(path string) bool {
		text, _ := os.ReadFile(path)
		return !strings.Contains(string(text), "# want ")
	})
}

// Each visits every case in a subtest, with its archive unpacked into the working folder.
func Each(t *testing.T, archives []string, visit func(*testing.T, Case)) {
	// The fixtures' machine has no container runtime and no pulled account, whatever this one has.
	t.Setenv("GONOGO_CONTAINER_RUNTIME", "none")
	t.Setenv("GONOGO_HOME", os.DevNull)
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
					t.Run(file.Name, func(t *testing.T) { visit(t, Case{file.Name, string(file.Data), string(archive.Comment)}) })
				}
			}
			if _, err := os.Stat("files/ran"); err == nil {
				t.Error("a script was run; want it only read")
			}
		})
	}
}

func checkCase(t *testing.T, c Case) {
	name, text := c.Name, c.Text
	checker, _ := c.Checker(t)
	result := checker.Check(name)
	left := slices.Clone(result.Findings)
	fixed := checker.Fix(result)
	if again := checker.Fix(fixed); again.Diff != "" || result.Verdict == preflight.Go && fixed.Verdict != preflight.Go {
		t.Errorf("after a fix the verdict is %s, and a second changes\n%s", fixed.Verdict, again.Diff)
	}
	if isFixable := slices.ContainsFunc(left, func(f check.Finding) bool { return f.Fixable }); isFixable != (fixed.Diff != "") {
		t.Errorf("fixable is %v, and the fix is\n%s", isFixable, fixed.Diff)
	}
	for i, line := range strings.Split(text, "\n") {
		for _, match := range directive.FindAllStringSubmatch(line, -1) {
			if match[1] != "want" {
				checkResult(t, result, fixed, match[1], match[2])
				continue
			}
			words := strings.Fields(match[2])
			found := slices.IndexFunc(left, func(f check.Finding) bool {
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
			got := strings.ToLower(fmt.Sprintf(" %+v ", result.Jobs))
			if !regexp.MustCompile(`[{ ]` + strings.Replace(word, "=", ":", 1) + `[ }]`).MatchString(got) {
				t.Errorf("the jobs are understood as%swithout %s", got, word)
			}
		}
	case "fixed":
		added := directive.ReplaceAllString(addedLine.ReplaceAllString(fixed.Diff, "$1"), "")
		if !hasAll(added, expectation) || fixed.Verdict != preflight.Go {
			t.Errorf("want %s and a GO; got %s with\n%s", expectation, fixed.Verdict, fixed.Diff)
		}
	case "unfixed":
		if fixed.Diff != "" {
			t.Errorf("--fix changes\n%s", fixed.Diff)
		}
	case "unchecked":
		matches := func(u check.Unchecked) bool { return u.Area == words[0] && hasAll(u.Reason, expectation) }
		if !slices.ContainsFunc(result.Unchecked, matches) {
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

// Checker follows a case's flags. One with --live gets the project that live.txtar describes.
func (c Case) Checker(t *testing.T) (preflight.Checker, preflight.Options) {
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
	for _, match := range directive.FindAllStringSubmatch(c.head+c.Text, -1) {
		if match[1] != "flags" {
			continue
		}
		if err := flags.Parse(strings.Fields(match[2])); err != nil {
			t.Fatal(err)
		}
	}
	adapters := builtin.Adapters()
	if *live {
		google := gcptest.Start(t)
		google.AddBucket("corpus", "europe-west4")
		google.AddBucket("eastern", "us-east1")
		google.Put("gs://corpus/shards/0.txt", "words")
		google.AddImage("example.com/app:1", "amd64")
		google.AddImage("example.com/app:mac", "arm64")
		fake := gcp.Provider(gcpapi.NewClientIn(google.Getenv))
		adapters.Clouds[slices.IndexFunc(adapters.Clouds, func(p cloud.Provider) bool { return p.Name == fake.Name })] = fake
		o.Project = gcptest.Project
	}
	a := config.New(adapters, nil)
	checker, err := preflight.NewChecker(a, o)
	if err != nil {
		t.Fatal(err)
	}
	if *live {
		checker = checker.Live(t.Context(), a)
	}
	return checker, o
}
