//go:build linux || darwin

package main

import (
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/dataflow"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

var record = flag.String("record", "", "add this version's runs to the release in this `FOLDER`; test/record uses it")

// Each release is a folder: the files that its users wrote, the state folder that it made of them, and its answers about both.
func TestWhatAReleaseStoredOpensWhole(t *testing.T) {
	releases, _ := filepath.Glob("testdata/releases/*/answers.json")
	if len(releases) == 0 {
		t.Fatal("there is no release")
	}
	for _, path := range releases {
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			stored := storedSpecs(t, copyOf(t, filepath.Dir(path)))
			s := openRelease(t, filepath.Dir(path))
			admin := s.join(s.AdminLink, "a later admin")
			for question, was := range readJSON[document](t, path) {
				if lost := lacks(s.answer(admin, question), was, question); lost != "" {
					t.Error(lost)
				}
			}
			keepsItsSpecs(t, filepath.Join(s.home, "home", "ledger.db"), stored)

			// The pilot has run two of its five rows.
			out, status := s.gonogo(nil, "resume", "pilot")
			if strings.Count(out, "row ") != 3 || status != 0 {
				t.Errorf("resume gives %d:\n%s", status, out)
			}
			if filepath.Base(filepath.Dir(path)) == "1" {
				wantIn(t, out, "did not keep its environment")
			}
		})
	}
}

func copyOf(t *testing.T, release string) string {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(release)))
	return dir
}

// openRelease starts a team server on a copy.
func openRelease(t *testing.T, release string) *served {
	dir := copyOf(t, release)
	env := []string{"GONOGO_HOME=" + filepath.Join(dir, "home"), "TOKEN=any", "TZ=UTC", "KUBECONFIG=" + filepath.Join(dir, "none")}
	s := serve(t, env, "--team", "--new-admin")
	s.home = dir
	return s
}

// answer takes a route or a command line.
func (s *served) answer(admin caller, question string) (answer any) {
	if strings.HasPrefix(question, "GET ") {
		return ask[any](admin, question, api.Nothing{})
	}
	out, _ := s.gonogo(nil, append(strings.Fields(question), "--format", "json")...)
	if err := json.NewDecoder(strings.NewReader(out[max(strings.IndexAny(out, "{["), 0):])).Decode(&answer); err != nil {
		s.t.Fatalf("%s: %v; want JSON in\n%s", question, err, out)
	}
	return answer
}

// lacks names a value that an answer has lost. It may have gained fields, and items at the end of a list.
func lacks(now, was any, path string) string {
	switch was := was.(type) {
	case document:
		fields, _ := now.(document)
		for key, value := range was {
			if lost := lacks(fields[key], value, path+" ."+key); lost != "" {
				return lost
			}
		}
	case []any:
		items, _ := now.([]any)
		for i, value := range was {
			if i >= len(items) {
				return fmt.Sprintf("%s has lost item %d", path, i)
			} else if lost := lacks(items[i], value, fmt.Sprint(path, "[", i, "]")); lost != "" {
				return lost
			}
		}
	default:
		if now != was {
			return fmt.Sprintf("%s is %v, and was %v", path, now, was)
		}
	}
	return ""
}

// storedSpecs reads each run's jobs as the release wrote them, before any migration.
func storedSpecs(t *testing.T, release string) map[string][]any {
	db, err := sql.Open("sqlite", filepath.Join(release, "home", "ledger.db"))
	must(t, err)
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), "SELECT run, spec FROM specs ORDER BY run, position")
	must(t, err)
	defer rows.Close()
	specs := map[string][]any{}
	for rows.Next() {
		var run string
		var text []byte
		var spec any
		must(t, rows.Scan(&run, &text))
		must(t, json.Unmarshal(text, &spec))
		specs[run] = append(specs[run], spec)
	}
	must(t, rows.Err())
	return specs
}

// keepsItsSpecs finds a field that a resume would need, and that no answer shows.
func keepsItsSpecs(t *testing.T, path string, stored map[string][]any) {
	l, err := ledger.Open(t.Context(), path)
	must(t, err)
	defer l.Close()
	for run, was := range stored {
		specs, err := l.Specs(t.Context(), run)
		recorded, findErr := l.Find(t.Context(), run)
		for i := range specs {
			switch recorded.Engine {
			case "kubernetes":
				retype[kubernetes.Settings](&specs[i].Job, "cluster")
			case "slurm":
				retype[slurm.Settings](&specs[i].Job, "cluster")
			}
			retype(&specs[i].Job, gcpbatch.VMSettings)
			retype(&specs[i].Job, dataflow.Settings)
			retype(&specs[i].Job, tasks.Settings)
		}
		text, encodeErr := json.Marshal(specs)
		var now any
		must(t, errors.Join(err, findErr, encodeErr, json.Unmarshal(text, &now)))
		if lost := lacks(now, was, "the jobs of "+run); lost != "" {
			t.Error(lost)
		}
	}
}

// retype keeps only what the owner of some settings reads of them, as the ledger itself keeps them whole.
func retype[T any](spec *engine.TaskSpec, settings engine.Settings[T]) {
	if settings.In(spec) {
		settings.Set(spec, settings.Get(spec))
	}
}

func TestRecordARelease(t *testing.T) {
	if *record == "" {
		t.Skip("only test/record runs it")
	}
	home := filepath.Join(*record, "home")
	t.Run("runs", func(t *testing.T) {
		runScripts(t, "testdata/releases", func(env *testscript.Env) {
			env.Setenv("GONOGO_HOME", home)
			must(t, os.CopyFS(env.WorkDir, os.DirFS(filepath.Join(*record, "files"))))
		})
	})
	s := serve(t, []string{"GONOGO_HOME=" + home}, "--team")
	member := s.addTeam(s.join(s.AdminLink, "organiser"), "ravens", "usd", 50)
	member.ended(ask[run.Status](member, "POST /templates/classifier/runs", document{"parameters": document{"STEPS": 200}}).ID)
	must(t, s.signal(syscall.SIGTERM))
	must(t, filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (strings.HasSuffix(path, ".lock") || entry.Type() == fs.ModeSymlink || entry.Name() == "supervisor.log") {
			return os.Remove(path)
		}
		return err
	}))

	s = openRelease(t, *record)
	admin, answers := s.join(s.AdminLink, "a later admin"), document{}
	for _, question := range questions(s, admin) {
		answers[question] = without(s.answer(admin, question), "findings", "unchecked", "age_seconds", "supervisor_pid")
	}
	answers["GET /people"] = without(s.answer(admin, "GET /people"), "created")
	answers["account show --project demo-project"] = without(s.answer(admin, "account show --project demo-project"), "file")
	text, err := json.Marshal(answers)
	lines := strings.ReplaceAll(string(text), `},"`, "},\n\"") + "\n"
	must(t, errors.Join(err, os.WriteFile(filepath.Join(*record, "answers.json"), []byte(lines), 0o644)))
}

func questions(s *served, admin caller) []string {
	all := []string{
		"status --all", "dstat --provider local --status * --users * --full",
		"GET /teams", "GET /entries", "GET /templates", "GET /settings",
	}
	for _, run := range ask[run.RunList](admin, "GET /runs", api.Nothing{}).Runs {
		all = append(all, "status "+run.ID, "GET /runs/"+run.ID)
		if !slices.Contains([]string{"batch", "vertex", "dataflow"}, run.Engine) { // whose logs stay in the cloud
			all = append(all, "logs "+run.ID)
		}
	}
	jobs, _ := filepath.Glob(filepath.Join(s.home, "files", "*.yaml"))
	const accounts = " --account files/accounts/project.yaml --account files/accounts/kubernetes.yaml --account files/accounts/slurm.yaml"
	for _, path := range jobs {
		all = append(all, "check files/"+filepath.Base(path)+" --as-of 2026-12-25"+accounts)
	}
	return all
}

// without drops what a later version may well say otherwise.
func without(answer any, keys ...string) any {
	switch answer := answer.(type) {
	case document:
		for key, value := range answer {
			if without(value, keys...); slices.Contains(keys, key) {
				delete(answer, key)
			}
		}
	case []any:
		for _, item := range answer {
			without(item, keys...)
		}
	}
	return answer
}
