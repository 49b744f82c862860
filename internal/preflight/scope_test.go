package preflight_test

import (
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/source"
)

const (
	goJob       = "gonogo: 1\nengine: batch\nregions: [us-central1]\nrun: echo\nimage: alpine\n"
	fixableJob  = goJob + "resources: {machine: n1-standard-8, accelerator: L4}\n"
	jobWithRows = "gonogo: 1\nrun: echo $N\ntasks: rows.tsv\n"
)

func newChecker(t *testing.T) preflight.Checker {
	t.Helper()
	configtest.Isolate(t)
	checker, err := preflight.NewChecker(config.New(builtin.Adapters(), nil), preflight.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return checker
}

func TestACheckSeesOnlyTheFilesOfItsScope(t *testing.T) {
	onDisk := newChecker(t)
	configtest.Write(t, "rows.tsv", "N\n1\n2\n3\n")
	inMemory, blind := onDisk, onDisk
	inMemory.Scope = preflight.Scope{Files: fstest.MapFS{"rows.tsv": {Data: []byte("N\n1\n2\n")}}}
	blind.Scope = preflight.Scope{}
	for want, checker := range map[int]preflight.Checker{3: onDisk, 2: inMemory, 1: blind} {
		r := checker.CheckFile("job.yaml", &source.File{Name: "job.yaml", Text: jobWithRows})
		if r.Verdict != preflight.Go || r.Jobs[0].Tasks != want {
			t.Errorf("got %s with %+v and %+v, want a GO with %d tasks", r.Verdict, r.Jobs, r.Findings, want)
		}
	}
	if r := blind.Check(configtest.Write(t, "job.yaml", goJob)); r.Verdict != preflight.Unreadable {
		t.Errorf("with no files, a path got %s; want it unreadable", r.Verdict)
	}
}

func TestACheckSeesOnlyTheEnvironmentOfItsScope(t *testing.T) {
	own := newChecker(t)
	t.Setenv("SIZE", "e2-standard-2")
	given, blind := own, own
	given.Env = func(name string) (string, bool) { return "e2-standard-4", name == "SIZE" }
	blind.Scope = preflight.Scope{}
	for want, checker := range map[string]preflight.Checker{"e2-standard-2": own, "e2-standard-4": given, "": blind} {
		r := checker.CheckCommand([]string{"gcloud compute instances create vm --zone us-central1-a --machine-type $SIZE"})
		if r.Verdict != preflight.Go || r.Jobs[0].Machine != want {
			t.Errorf("got %s with %+v, want a GO on machine %q", r.Verdict, r.Jobs, want)
		}
	}
}

func TestARefusedGroupIsNotCheckedAnyFurther(t *testing.T) {
	checker := newChecker(t)
	checker.Admit = func(*job.Group) []check.Finding {
		return []check.Finding{{Rule: "access/closed", Severity: check.Error}}
	}
	r := checker.Check(configtest.Write(t, "job.yaml", fixableJob))
	if r.Verdict != preflight.NoGo || len(r.Findings) != 1 || r.Findings[0].Rule != "access/closed" {
		t.Errorf("got %s with %+v, want a NO-GO with only the refusal", r.Verdict, r.Findings)
	}
}

func TestOtherOptionsMakeAnotherChecker(t *testing.T) {
	plain := newChecker(t)
	lenient, err := plain.WithOptions(preflight.Options{Ignore: []string{"shape"}})
	if err != nil {
		t.Fatal(err)
	}
	path := configtest.Write(t, "job.yaml", fixableJob)
	if with, without := lenient.Check(path).Verdict, plain.Check(path).Verdict; with != preflight.Go || without != preflight.NoGo {
		t.Errorf("got %s with --ignore and %s without, want go and no-go", with, without)
	}
}

func TestOnlyMakeFixesChangesAFoldersFiles(t *testing.T) {
	checker := newChecker(t)
	configtest.Write(t, "jobs/notes.yaml", "shopping: [milk]\n")
	for _, c := range []struct {
		mode              preflight.FixMode
		want              preflight.Verdict
		hasDiff, isEdited bool
	}{
		{preflight.NoFixes, preflight.NoGo, false, false},
		{preflight.ShowFixes, preflight.NoGo, true, false},
		{preflight.MakeFixes, preflight.Go, true, true},
	} {
		path := configtest.Write(t, "jobs/train.yaml", fixableJob)
		report, err := checker.CheckAll(preflight.Targets{Paths: []string{"jobs"}, Fixes: c.mode})
		if err != nil || len(report.Results) != 1 {
			t.Fatalf("got %d results and %v, want one for the folder's only job", len(report.Results), err)
		}
		text, _ := os.ReadFile(path)
		if r := report.Results[0]; r.Verdict != c.want || (r.Diff != "") != c.hasDiff || (string(text) != fixableJob) != c.isEdited {
			t.Errorf("got %s, the diff %q and the file %q; want %+v", r.Verdict, r.Diff, text, c)
		}
	}
}

func TestFixingBrokenInputReportsItsOwnFault(t *testing.T) {
	checker := newChecker(t)
	checker.Stdin = strings.NewReader("gonogo: 1\nrun: [\n")
	report, err := checker.CheckAll(preflight.Targets{Paths: []string{config.Stdin}, Fixes: preflight.MakeFixes})
	if err != nil {
		t.Fatal(err)
	}
	if got := report.Results[0].Findings[0].Message; !strings.Contains(got, "not valid YAML") {
		t.Errorf("got %q, want the syntax error, as standard input can be read only once", got)
	}
}

func TestAPastedRequestSeesNoFileOfThisMachine(t *testing.T) {
	checker := newChecker(t)
	checker.Paths = func() check.Paths {
		t.Error("this machine's paths were looked at; want none for a text that is explained")
		return files.NewResolver()
	}
	x, err := checker.ExplainText("text", strings.NewReader(goJob+"outputs: {OUT: out.txt}\n"))
	if err != nil || x.Diagnoses[0].Request == nil {
		t.Errorf("got %+v and %v, want a diagnosis with the request", x, err)
	}
}
