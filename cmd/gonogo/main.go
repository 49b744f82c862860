// Gonogo says whether an ML or batch job will run, where and at what price, and then runs it.
package main

import (
	"os"
	"runtime/debug"

	"github.com/gonogo-run/gonogo/internal/cli"
)

func main() {
	// Most commands end before the heap reaches the 6 MiB that this lets it start with, and so never collect.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(150)
	}
	os.Exit(cli.Main())
}
