package files_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/gonogo-run/gonogo/internal/files"
)

func TestSpellingsOfAPathAgreeAfterAnyNumberOfLookUps(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	t.Chdir(dir)
	if err = errors.Join(err, os.MkdirAll("out/deep", 0o700), os.Symlink("deep", "out/link")); err != nil {
		t.Fatal(err)
	}
	r := files.NewResolver()
	// More than are looked up singly, and more folders than are remembered.
	for i := range 12_000 {
		r.Real(fmt.Sprintf("out/%d/result", i))
		if i%1000 != 0 {
			continue
		}
		want := filepath.Join(dir, "out", "deep", "new", "f")
		for _, spelling := range []string{want, "out/link/new/f", "./out//deep/new/f", "../" + filepath.Base(dir) + "/out/link/new/f"} {
			if got := r.Real(spelling); got != want {
				t.Fatalf("after %d look-ups, %s is %s, want %s", i, spelling, got, want)
			}
		}
	}
}
