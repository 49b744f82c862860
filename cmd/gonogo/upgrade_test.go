package main

import (
	"os"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestUpgradeOnThisMachine(t *testing.T) { upgrade(t, "tasks", onEngine("local")) }
func TestUpgradeOnBatch(t *testing.T)       { upgrade(t, "tasks", onEngine("batch")) }
func TestUpgradeOnVertex(t *testing.T)      { upgrade(t, "tasks", onEngine("vertex")) }
func TestUpgradeOnDataflow(t *testing.T)    { upgrade(t, "pipelines", onEngine("dataflow")) }
func TestUpgradeOnSlurm(t *testing.T)       { upgrade(t, "tasks", onSlurm(t)) }
func TestUpgradeOnKubernetes(t *testing.T)  { upgrade(t, "tasks", onKubernetes(t)) }

// upgrade has the last release's own program start runs, and this one finish them.
func upgrade(t *testing.T, folder string, setUp func(*testscript.Env)) {
	release := os.Getenv("GONOGO_TEST_RELEASE")
	if release == "" {
		t.Skip("needs the last release's program: run `make test-upgrade`")
	}
	runScripts(t, "testdata/upgrade/"+folder, func(env *testscript.Env) {
		env.Setenv("RELEASE", release)
		setUp(env)
	})
}

func onEngine(name string) func(*testscript.Env) {
	return func(env *testscript.Env) { env.Setenv("ENGINE", name) }
}

// abandon FILE has the release start a run, and kills its supervisor once a task runs.
func abandon(ts *testscript.TestScript, _ bool, args []string) {
	release := ts.Getenv("RELEASE")
	start := []string{"run", args[0], "--engine", ts.Getenv("ENGINE"), "--yes", "--detach", "--format", "json"}
	ts.Check(ts.Exec(release, append(start, strings.Fields(ts.Getenv("FLAGS"))...)...))
	jsonField(ts, false, []string{"id>RUN", "supervisor_pid>PID"})
	eventually(ts, false, []string{`"running": [1-9]`, release, "status", ts.Getenv("RUN"), "--format", "json"})
	ts.Check(ts.Exec("kill", "-9", ts.Getenv("PID")))
	eventually(ts, false, []string{`"state": "interrupted"`, release, "status", ts.Getenv("RUN"), "--format", "json"})
}
