package slurm

import (
	"os"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/task"
)

// The test binary is the agent and the runner too, as gonogo is.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) > 2 && os.Args[1] == task.Command:
		os.Exit(task.Main(os.Args[2:], blob.NewClient()))
	case len(os.Args) > 2 && os.Args[1] == agentCommand:
		os.Exit(runAgent(os.Args[2:], blob.NewClient()))
	}
	m.Run()
}

func contract(t *testing.T, conf string, adapt func(*engine.TaskSpec)) {
	t.Setenv("SLURM_CONF", enginetest.Real(t, conf))
	enginetest.Run(t, func(t *testing.T) enginetest.Place {
		root := t.TempDir()
		connect := func() engine.Engine { return Open(root, 300*time.Millisecond, blob.NewClient()) }
		return enginetest.Place{Connect: connect, Storage: t.TempDir(), Adapt: adapt}
	})
}

func TestContractOnSlurm(t *testing.T) {
	contract(t, "GONOGO_TEST_SLURM", (&Settings{Array: 10}).Store)
}

func TestContractOnSlurmWithAccountingAndApptainer(t *testing.T) {
	t.Setenv("PATH", os.Getenv("PATH")+":"+enginetest.Real(t, "GONOGO_TEST_APPTAINER"))
	contract(t, "GONOGO_TEST_SLURM_ACCOUNTING", func(j *engine.TaskSpec) {
		(&Settings{Account: "lab"}).Store(j)
		j.Image = os.Getenv("GONOGO_TEST_SIF")
	})
}

func TestRanges(t *testing.T) {
	if got := ranges([]int{0, 1, 2, 4, 6, 7}); got != "0-2,4,6-7" {
		t.Errorf("got %s, want 0-2,4,6-7", got)
	}
}
