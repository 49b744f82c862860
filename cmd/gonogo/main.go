// Gonogo says whether an ML or batch job will run, where and at what price, and then runs it.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
)

func main() {
	if os.Getenv("GOGC") == "" {
		delayFirstCollection()
	}
	if len(os.Args) > 1 && os.Args[1] == slurm.AgentCommand {
		os.Exit(slurm.RunAgent(os.Args[2:]))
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
