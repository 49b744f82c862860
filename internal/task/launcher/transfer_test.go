//go:build linux

package launcher

import (
	"os/exec"
	"strings"
	"testing"
)

// gonogo may find a pod new, and bring its files only once the task is at work.
func TestALateDeliveryLeavesARunningTasksFilesAlone(t *testing.T) {
	const story = `mkdir -p sent/shared sent/checkpoints/0 shared checkpoints/0
		echo tool | tee shared/tool > sent/shared/tool; echo news > sent/shared/news; echo old > sent/checkpoints/0/state; : > sent/whole
		sh -c "$0" transfer settle 0; : > started; echo saved > checkpoints/0/state; ln shared/tool running
		tar -czf - -C sent . | sh -c "$0" transfer bring 0
		[ running -ef shared/tool ] || echo "the tool was replaced"
		cat checkpoints/0/state shared/news`
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", story, strings.Replace(source("transfer.sh"), WorkMount, ".", 1))
	cmd.Dir = t.TempDir()
	if got, err := cmd.CombinedOutput(); err != nil || string(got) != "saved\nnews\n" {
		t.Errorf("got %q, want the task's own checkpoint and the new shared file: %v", got, err)
	}
}
