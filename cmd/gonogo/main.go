// Gonogo says whether an ML or batch job will run, where and at what price, and then runs it.
package main

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
)

func main() {
	if os.Getenv("GOGC") == "" {
		delayFirstCollection()
	}
	if len(os.Args) > 1 && os.Args[1] == slurm.AgentCommand {
		os.Exit(slurm.RunAgent(os.Args[2:]))
	}
	// Under a link's name, this is that command. Only a task's runner is still started by whatever name the file has.
	name := strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	if slices.Contains(cli.DropIns, name) && (len(os.Args) == 1 || os.Args[1] != local.RunnerCommand) {
		os.Args = append([]string{"gonogo", name}, os.Args[1:]...)
	}
	os.Exit(cli.Main())
}

// delayFirstCollection lets the heap start at 24 MiB, which most commands never reach.
// The first collection frees the marker, and so returns to a pace that suits large inputs.
func delayFirstCollection() {
	const starting, steady = 600, 150
	debug.SetGCPercent(starting)
	marker := new([32]byte)
	runtime.AddCleanup(marker, func(percent int) { debug.SetGCPercent(percent) }, steady)
}
