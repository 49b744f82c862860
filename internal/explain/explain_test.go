package explain

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
)

const progressLine = "2026-03-01 10:00:00 INFO step done, loss is falling\n"

// The message is slid across the place where one window ends and the next begins.
func TestAMessageAtAWindowsEdgeIsCountedOnce(t *testing.T) {
	const message = "ERROR: Quota 'CPUS' exceeded.\n  Limit: 24.0 in region us-east1.\n"
	edge := (windowBytes - marginBytes) / len(progressLine)
	for lines := edge - 2; lines <= edge+1; lines++ {
		d := explain(t, strings.Repeat(progressLine, lines)+message+strings.Repeat(progressLine, 2000)).Diagnoses[0]
		if d.Cause != Quota || d.Line != lines+1 || d.Count != 1 || d.Facts.Region != "us-east1" {
			t.Errorf("after %d lines: got %+v, want one quota error in us-east1 on the next line", lines, d)
		}
	}
}

func TestRepeatsAreCountedAcrossWindows(t *testing.T) {
	const repeats = 30_000
	var text strings.Builder
	for i := range repeats {
		fmt.Fprintf(&text, "2026-03-01 10:00:00 ERROR worker %x: ModuleNotFoundError: No module named 'lxml'\n", i)
	}
	if x := explain(t, gzipped(text.String())); len(x.Diagnoses) != 1 || x.Diagnoses[0].Count != repeats {
		t.Errorf("got %+v, want one diagnosis with a count of %d", x, repeats)
	}
}

func TestALineWithoutEndIsRead(t *testing.T) {
	filler := strings.Repeat("step done; ", 150_000)
	if d := explain(t, filler+"No space left on device; "+filler).Diagnoses[0]; d.Cause != Disk || d.Line != 1 || len(d.Text) > 600 {
		t.Errorf("got %+v, want a full disk on line 1, with a short excerpt", d)
	}
}

func TestAnArchiveThatBreaksOffIsReadAsFarAsItGoes(t *testing.T) {
	text := "No space left on device\n"
	for i := range 5000 {
		text += strconv.Itoa(i*i) + "\n"
	}
	whole := gzipped(text)
	if x := explain(t, whole[:len(whole)/2]); x.Diagnoses[0].Cause != Disk || len(x.Notes) != 1 {
		t.Errorf("got %+v, want a full disk, and a note that the input breaks off", x)
	}
}

func TestWhatIsNoTextIsRefused(t *testing.T) {
	for text, want := range map[string]string{"": ErrEmpty.Error(), "\n\n": ErrEmpty.Error(), "\x89PNG\r\n": "picture",
		"PK\x03\x04": "unzip", "\x1f\x8b\x00": "gzip"} {
		if _, err := newExplainer().Explain(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestAttempt(t *testing.T) {
	const whileHandling = "\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n"
	const noModule = "Traceback (most recent call last):\n  File \"a.py\", line 1, in <module>\n    import lxml\n" +
		"ModuleNotFoundError: No module named 'lxml'\n"
	for _, c := range []struct {
		reason, log, want string
		final, passing    bool
	}{
		{"exit status 1", "ModuleNotFoundError: No module named 'lxml'\n", "deps/module", true, false},
		{"exit status 1", noModule + strings.Repeat(progressLine, 1000), "unknown/no-error", false, false},
		{"exit status 1", progressLine + noModule, "deps/module", true, false},
		{"exit status 1", noModule + "make: *** [Makefile:2: all] Error 1\n", "deps/module", true, false},
		{"exit status 1", noModule + "Traceback (most recent call last):\nChildFailedError:\ntrain.py FAILED\n", "deps/module", false, false},
		{"exit status 1", noModule + "falling back to eager attention\nloss is NaN\n", "unknown/own-code", false, false},
		{"exit status 1", noModule + "ValueError: the batch is empty\n", "unknown/own-code", false, false},
		{"exit status 1", noModule + "RuntimeError: training diverged\n", "unknown/error", false, false},
		{"exit status 1", noModule + "ConnectionResetError: [Errno 104]\n", "network/connection", false, true},
		{"exit status 1", noModule + "epoch 1: 0.52\nepoch 2: 9e9\n", "unknown/no-error", false, false},
		{"exit status 1", noModule + "using the slow path\n", "deps/module", false, false},
		{"exit status 1", noModule + "using the slow path\nImportError: cannot import name 'x' from 'y'\n", "deps/version", true, false},
		{"exit status 1", noModule + whileHandling + "ValueError: loss is NaN\n", "unknown/own-code", false, false},
		{"exit status 1", noModule + whileHandling + "ValueError: please install lxml\n", "deps/module", false, false},
		{"exit status 1", noModule + "using the default\ntraining diverged\n", "unknown/no-error", false, false},
		{"exit status 1", noModule + "It is used for parsing.\nRun pip install lxml\n", "deps/module", false, false},
		{"exit status 3", noModule, "deps/module", false, false},
		{"exit status 137", noModule, "memory/killed", false, false},
		{"exit status 139", noModule, "unknown/crash", false, false},
		{"its pod was deleted", noModule, "deps/module", false, false},
		{"", noModule + "Error syncing pod 4f2a, skipping\n", "deps/module", true, false},
		{"exit status 1", "ERROR: No matching distribution found for x\n[notice] A new release of pip is available\n",
			"deps/no-distribution", true, false},
		{"exit status 1", "CommandException: No URLs matched: gs://b/last.ckpt\nstarting anew\nKeyError: 'x'\n", "input/object", false, false},
		{"exit status 1", "CommandException: No URLs matched: gs://b/last.ckpt\nstep 1\nKeyError: 'x'\n", "unknown/own-code", false, false},
		{"exit status 1", "OSError: [Errno 28] No space left on device\nRuntimeError: the writer failed\n", "disk/full", false, false},
		{"exit status 127", "run.sh: line 1: pytohn: command not found\n", "deps/command", true, false},
		{"exit status 7", "curl: (7) Failed to connect to data port 443\n", "network/connection", false, true},
		{"exit status 1", "WARNING: Connection reset by peer, retrying\n", "network/connection", false, false},
		{"exit status 1", "KeyError: 'label'\n", "unknown/own-code", false, false},
		{"exit status 1", "Refreshing due to a 401 (attempt 1/2)\n", "unknown/exit", false, false},
		{"exit status 137", progressLine, "memory/killed", false, false},
		{"exit status 3", "", "unknown/exit", false, false},
		{"it ran out of memory", "ImportError: x\n", "memory/host", false, false},
		{"the task reached its timeout of 2h", "Connection refused\n", "timeout/deadline", false, false},
	} {
		x, err := newExplainer().Attempt(c.reason, strings.NewReader(c.log))
		if err != nil {
			t.Fatal(err)
		}
		if d := x.Diagnoses[0]; d.Signature != c.want || d.IsFinal() != c.final || d.IsTransient() != c.passing {
			t.Errorf("%s after %.300q gives %s (%s, %s), want %s with final %t and passing %t",
				c.reason, c.log, d.Signature, d.Confidence, d.Action, c.want, c.final, c.passing)
		}
	}
}

func FuzzExplain(f *testing.F) {
	for _, s := range known().signatures {
		f.Add(s.Example)
	}
	f.Fuzz(func(t *testing.T, text string) {
		x, err := newExplainer().explainText(strings.NewReader(text))
		if errors.Is(err, ErrEmpty) {
			return
		}
		if _, jsonErr := json.Marshal(x); err != nil || jsonErr != nil || len(x.Diagnoses) == 0 {
			t.Fatalf("got %+v, %v, %v; want a diagnosis that can be written as JSON", x, err, jsonErr)
		}
	})
}
