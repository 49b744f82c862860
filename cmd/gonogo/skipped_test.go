//go:build linux || darwin

package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAServersCheckListsWhatIsSkipped(t *testing.T) {
	s, folder := serve(t, nil), t.TempDir()
	for name, text := range map[string]string{
		"launch.sh": "sky launch --infra gcp --cpus 2 date\nqsub job.pbs\n",
		"train.py":  "import sky\nsky.launch(task)\n",
	} {
		must(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	out, status := s.gonogo(nil, "check", folder, "--strict", "--server", s.URL)
	wantIn(t, out, filepath.Join(folder, "launch.sh")+":2: qsub", "train.py:2: SkyPilot launch", "1 launch read, 2 skipped")
	if status != 1 {
		t.Errorf("a strict check that skips launches gives %d, want 1", status)
	}
}
