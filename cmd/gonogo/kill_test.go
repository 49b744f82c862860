//go:build linux || darwin

package main

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestEachTaskRunsOnceThoughItsSupervisorIsKilledAgainAndAgain(t *testing.T) {
	const tasks, kills = 300, 15
	dir, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	// Each life may start only so many more tasks, so the run cannot end before the last kill.
	const file = `{gonogo: 1, name: many, tasks: 300, parallelism: 4, timeout: 5m, outputs: {OUT: out/},
	  run: 'echo $GONOGO_TASK_INDEX >> ran; touch "$OUT/$GONOGO_TASK_INDEX"; ` +
		`until [ -e gate.$((GONOGO_TASK_INDEX / 19)) ]; do sleep 0.01; done'}`
	write := func(name, text string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	gonogo := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "gonogo", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GONOGO_HOME="+filepath.Join(dir, "state"), "GORACE=atexit_sleep_ms=0")
		return cmd
	}
	ran := func() []string {
		text, _ := os.ReadFile(filepath.Join(dir, "ran"))
		return strings.Fields(string(text))
	}
	write("gonogo.yaml", strings.ReplaceAll(file, "\t", ""))
	for life, args := 0, []string{"run"}; life < kills; life, args = life+1, []string{"resume", "many"} {
		write("gate."+strconv.Itoa(life), "")
		supervisor := gonogo(args...)
		if err := supervisor.Start(); err != nil {
			t.Fatal(err)
		}
		until, deadline := life*19+5+random.IntN(14), time.Now().Add(time.Minute)
		for len(ran()) < until && time.Now().Before(deadline) {
			time.Sleep(time.Duration(random.IntN(2000)) * time.Microsecond)
		}
		_, _ = supervisor.Process.Kill(), supervisor.Wait()
		if out, _ := gonogo("status", "many").Output(); !strings.Contains(string(out), "interrupted") {
			t.Errorf("after kill %d the status is\n%s", life, out)
		}
	}
	write("gate."+strconv.Itoa(kills), "")
	if out, err := gonogo("resume", "many").CombinedOutput(); err != nil {
		t.Fatalf("the last resume ends with %v, want success:\n%s", err, out)
	}
	all := ran()
	outputs, _ := os.ReadDir(filepath.Join(dir, "out"))
	if slices.Sort(all); len(all) != tasks || len(slices.Compact(all)) != tasks || len(outputs) != tasks {
		t.Errorf("%d starts of %d tasks gave %d outputs", len(ran()), len(slices.Compact(all)), len(outputs))
	}
}
