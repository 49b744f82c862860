// Package configtest gives a test a machine of its own: an empty state folder, no settings and no credentials.
package configtest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/adapter"
)

// Isolate also makes an empty folder the current one.
func Isolate(t *testing.T) {
	t.Helper()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		prefix, _, _ := strings.Cut(name, "_")
		if slices.Contains([]string{"GONOGO", "CLOUDSDK", "GOOGLE", "XDG", "SLURM", "KUBECONFIG", "KUBERNETES"}, prefix) {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("GONOGO_HOME", filepath.Join(home, "state"))
	t.Setenv("GONOGO_CONTAINER_RUNTIME", "none")
	t.Setenv("GONOGO_REGISTRY_MIRROR", "not a registry")
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", filepath.Join(home, "none.json")) // or Google's client would ask the network
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	t.Chdir(t.TempDir())
}

// Write makes a file, with its folders, and returns its path.
func Write(t *testing.T, path, text string) string {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
		t.Fatal(err)
	}
	return path
}

// Main is the TestMain of tests that run tasks, for which an engine starts the test's own program.
func Main(m *testing.M, adapters *adapter.Set) {
	for _, kind := range adapters.Engines {
		if len(os.Args) > 1 && kind.Commands[os.Args[1]] != nil {
			os.Exit(kind.Commands[os.Args[1]](os.Args[2:], adapters.Storage()))
		}
	}
	m.Run()
}
