//go:build linux || darwin

package local_test

import (
	"os"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/task"
)

// The test binary is the runner too, as gonogo is.
func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == task.Command {
		os.Exit(task.Main(os.Args[2:], blob.NewClient()))
	}
	m.Run()
}

func TestContract(t *testing.T) {
	enginetest.Run(t, func(t *testing.T) enginetest.Place {
		root := t.TempDir()
		connect := func() engine.Engine { return local.Open(root, 200*time.Millisecond, blob.NewClient()) }
		return enginetest.Place{Connect: connect, Storage: t.TempDir()}
	})
}
