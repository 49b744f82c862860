package main

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

// The links that a script makes lead to this test's own program.
func init() {
	if slices.Contains([]string{"dsub", "dstat", "ddel"}, filepath.Base(os.Args[0])) {
		main()
	}
}

func TestDsub(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the scripts need a shell")
	}
	runScripts(t, "testdata/dsub", nil)
}
