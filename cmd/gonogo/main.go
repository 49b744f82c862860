// Gonogo says whether an ML or batch job will run, where and at what price, and then runs it.
package main

import (
	"os"
	"runtime"
	"runtime/debug"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
)

func main() {
	if os.Getenv("GOGC") == "" {
		delayFirstCollection()
	}
	os.Exit(cli.Main(builtin.Adapters(), dropin.Programs()...))
}

// delayFirstCollection lets the heap start at 24 MiB, which most commands never reach.
// The first collection frees the marker, and so returns to a pace that suits large inputs.
func delayFirstCollection() {
	const starting, steady = 600, 150
	debug.SetGCPercent(starting)
	marker := new([32]byte)
	runtime.AddCleanup(marker, func(percent int) { debug.SetGCPercent(percent) }, steady)
}
