// Gonogo says whether an ML or batch job will run, where and at what price, and then runs it.
package main

import (
	"os"

	"github.com/gonogo-run/gonogo/internal/cli"
)

func main() { os.Exit(cli.Main()) }
