package team_test

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/config/configtest"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/team"
)

const cloudJob = "gonogo: 1\nengine: batch\nrun: echo\ntimeout: 1h\n"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newSandbox(t *testing.T, adapters *adapter.Set) (*team.SandboxedChecker, team.Terms) {
	t.Helper()
	cfg := config.New(adapters, nil)
	own, err := preflight.NewChecker(cfg, preflight.Options{Project: "demo-project"})
	must(t, err)
	terms := team.Terms{
		Policy: team.FirstPolicy(adapters),
		Team:   ledger.Team{ID: 1, Name: "robots", Unit: ledger.Dollars, Bucket: "robots", ServiceAccount: "r@p.iam.gserviceaccount.com"},
	}
	terms.Policy.Regions = []string{"us-central1"}
	return team.NewSandboxedChecker(cfg, own, true), terms
}

func TestWhatIsSentSeesNothingOfTheServersMachine(t *testing.T) {
	configtest.Isolate(t)
	const private = "private-value"
	t.Setenv("NAME", private)
	t.Setenv("GONOGO_REGIONS", private)
	configtest.Write(t, "task.yaml", "name: "+private+"\nrun: echo\nresources: {cpus: 2}\n")
	t.Setenv("KUBECONFIG", configtest.Write(t, "kubeconfig", "current-context: "+private+"\ncontexts: [{name: "+private+", context: {}}]\n"))
	sandbox, _ := newSandbox(t, builtin.Adapters())
	for name, text := range map[string]string{
		"cluster.yaml": "gonogo: 1\nengine: kubernetes\nimage: python\nrun: echo\n",
		"variable.sh":  "gcloud compute instances create $NAME --zone us-central1-a\n",
		"file.sh":      "sky launch task.yaml\n",
		"task.yaml":    cloudJob,
	} {
		r, err := sandbox.Check(team.Sent{Name: name, Text: []byte(text)}, true, true)
		must(t, err)
		if shown := fmt.Sprint(r.Jobs, r.Findings, r.Unchecked, r.Skipped, r.Fixed); strings.Contains(shown, private) {
			t.Errorf("%s: got %s, want nothing of the server's", name, shown)
		}
	}
}

func TestATeamsFileRunsOnlyOnTheAdminsTerms(t *testing.T) {
	configtest.Isolate(t)
	sandbox, terms := newSandbox(t, builtin.Adapters())
	for text, isAllowed := range map[string]bool{
		cloudJob: true,
		cloudJob + "outputs: {OUT: gs://robots/model}\n":  true,
		cloudJob + "outputs: {OUT: gs://others/model}\n":  false,
		cloudJob + "inputs: {IN: data.csv}\n":             false,
		cloudJob + "regions: [europe-west4]\n":            false,
		cloudJob + "image: example.test/image\n":          false,
		cloudJob + "secrets: {KEY: env:HOME}\n":           false,
		cloudJob + "notify: echo\n":                       false,
		strings.Replace(cloudJob, "batch", "local", 1):    false,
		strings.Replace(cloudJob, "batch", "dataflow", 1): false,
	} {
		launch, err := sandbox.Prepare(t.Context(), team.Sent{Text: []byte(text)}, terms, run.LaunchOptions{Dry: true})
		must(t, err)
		findings := launch.Plan.Check.Findings
		isRefused := slices.ContainsFunc(findings, func(f check.Finding) bool { return f.Rule == team.PolicyRule })
		if isRefused == isAllowed || (launch.Run.Held > 0) != isAllowed {
			t.Errorf("got %+v and a hold of %v; want allowed and held: %v, for\n%s", findings, launch.Run.Held, isAllowed, text)
		}
	}
}

func TestANewEngineIsNotServedUntilItSaysSo(t *testing.T) {
	adapters := &adapter.Set{Engines: []engine.Kind{
		{Name: "new", Supports: job.Support{Runs: true, Machines: job.OnCloud}},
		{Name: "reviewed", Supports: job.Support{Runs: true, Machines: job.OnCloud, Served: true}},
	}}
	if got, want := team.FirstPolicy(adapters).Engines, []string{"reviewed"}; !slices.Equal(got, want) {
		t.Errorf("a new server allows %v, want %v", got, want)
	}
}

func TestAFormsValuesMustHaveTheirTypes(t *testing.T) {
	configtest.Isolate(t)
	sandbox, terms := newSandbox(t, builtin.Adapters())
	const form = "parameters:\n  STEPS: {type: integer, max: 10}\n  MODEL: {type: choice, choices: [small, large], default: small}\n"
	template, err := team.ReadTemplate(builtin.Adapters(), "train", cloudJob+form)
	must(t, err)
	for _, c := range []struct {
		values map[string]string
		faulty []string
	}{
		{map[string]string{"STEPS": "10"}, nil},
		{map[string]string{}, []string{"STEPS"}},
		{map[string]string{"STEPS": "11", "MODEL": "huge"}, []string{"MODEL", "STEPS"}},
		{map[string]string{"STEPS": "1 2", "OTHER": "1"}, []string{"OTHER", "STEPS"}},
	} {
		_, err := sandbox.PrepareTemplate(t.Context(), template, team.Form{Values: c.values}, terms, true)
		faults, _ := errors.AsType[team.FormError](err)
		if got := slices.Sorted(maps.Keys(faults)); !slices.Equal(got, c.faulty) || (err == nil) != (c.faulty == nil) {
			t.Errorf("%v: got %v, want faults in %v", c.values, err, c.faulty)
		}
	}
}

func TestAnUploadIsItsTeamsAlone(t *testing.T) {
	uploads := &team.Uploads{Dir: t.TempDir()}
	uploaded, err := uploads.Add(1, "data.CSV", strings.NewReader("1,2"), 3)
	must(t, err)
	if path, size, err := uploads.Find(1, uploaded.ID); filepath.Ext(path) != ".csv" || size != 3 || err != nil {
		t.Errorf("its team finds %q with %d bytes, %v; want a .csv of 3", path, size, err)
	}
	if path, _, err := uploads.Find(2, uploaded.ID); err == nil {
		t.Errorf("another team finds %q, want an error", path)
	}
	if _, err := uploads.Add(1, "more.csv", strings.NewReader("1,2,"), 3); !errors.Is(err, team.ErrTooLarge) {
		t.Errorf("a byte over the limit: got %v, want %v", err, team.ErrTooLarge)
	}
}
