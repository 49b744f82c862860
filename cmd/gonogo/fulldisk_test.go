//go:build unix

package main

import (
	"database/sql"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestASupervisorWithAFullDiskKnowsThatItsRunWasCancelled(t *testing.T) {
	dir := t.TempDir()
	const file = "{gonogo: 1, name: long, timeout: 2m, run: 'sleep 120'}"
	if err := os.WriteFile(filepath.Join(dir, "gonogo.yaml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	gonogo := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), "gonogo", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "GONOGO_HOME="+filepath.Join(dir, "state"), "GORACE=atexit_sleep_ms=0")
		return cmd
	}
	var said strings.Builder
	supervisor := gonogo("run")
	supervisor.Stderr = &said
	if err := supervisor.Start(); err != nil {
		t.Fatal(err)
	}
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if status, _ := gonogo("status", "long").Output(); strings.Contains(string(status), ": running") {
			break
		} else if time.Now().After(deadline) {
			t.Fatalf("the run should be running, and is\n%s", status)
		}
	}

	// The ledger refuses the order to stop, and the end of the task.
	db, err := sql.Open("sqlite", "file:"+filepath.Join(dir, "state", "ledger.db")+"?_pragma=busy_timeout(60000)")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	const refusals = `
		CREATE TRIGGER no_order BEFORE UPDATE OF stop_state ON runs WHEN new.stop_state != '' BEGIN SELECT RAISE(ABORT, 'the disk is full'); END;
		CREATE TRIGGER no_end BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'the disk is full'); END;`
	if _, err := db.ExecContext(t.Context(), refusals); err != nil {
		t.Fatal(err)
	}

	if out, err := gonogo("cancel", "long").CombinedOutput(); err == nil || !strings.Contains(string(out), "the disk is full") {
		t.Errorf("cancel should fail for the full disk, and said %v\n%s", err, out)
	}
	if err := supervisor.Wait(); err == nil || !strings.Contains(said.String(), "The run was cancelled") {
		t.Errorf("the supervisor should fail and say that the run was cancelled, and said %v\n%s", err, &said)
	}
}
