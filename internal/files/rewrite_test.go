//go:build unix

package files

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// A shell that is running a script, like any reader, must go on seeing the whole old text.
func TestRewriteReplacesAFileWhole(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "launch.sh"), filepath.Join(dir, "link")
	if err := errors.Join(os.WriteFile(path, []byte("old text"), 0o600), os.Chmod(path, 0o751), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	owner := os.Getuid()
	if os.Chown(path, 1234, 1234) == nil {
		owner = 1234
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	if err := Rewrite(link, []byte("new")); err != nil {
		t.Fatal(err)
	}
	if seen, _ := io.ReadAll(reader); string(seen) != "old text" {
		t.Errorf("an earlier reader sees %q, want the old text", seen)
	}
	if text, _ := os.ReadFile(path); string(text) != "new" {
		t.Errorf("the file behind the link has %q, want the new text", text)
	}
	info, _ := os.Stat(path)
	if got := int(info.Sys().(*syscall.Stat_t).Uid); got != owner || info.Mode() != 0o751 {
		t.Errorf("got owner %d and mode %v, want %d and 0751", got, info.Mode(), owner)
	}
}

func TestRewriteKeepsHardLinks(t *testing.T) {
	dir := t.TempDir()
	path, other := filepath.Join(dir, "job.yaml"), filepath.Join(dir, "other.yaml")
	if err := errors.Join(os.WriteFile(path, []byte("old text"), 0o600), os.Link(path, other), Rewrite(path, []byte("new"))); err != nil {
		t.Fatal(err)
	}
	if text, _ := os.ReadFile(other); string(text) != "new" {
		t.Errorf("the other name has %q, want the new text", text)
	}
	if left, _ := os.ReadDir(dir); len(left) != 2 {
		t.Errorf("the folder has %v, want only the two names", left)
	}
}
