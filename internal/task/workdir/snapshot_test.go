package workdir_test

import (
	"archive/tar"
	"compress/gzip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/task/workdir"
)

func TestAnArchiveLeavesOutWhatIsIgnoredOrPrivate(t *testing.T) {
	dir, folder := t.TempDir(), t.TempDir()
	for name, text := range map[string]string{
		".gitignore": "*.log\n!.env\n", "train.py": "", "old.log": "", ".env": "", ".git/config": "", "state/ledger.db": "", "state/runs/a": "",
	} {
		if err := files.Install(filepath.Join(dir, name), strings.NewReader(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	name, err := workdir.Make(dir, folder)
	if again, _ := workdir.Make(dir, folder); err != nil || again != name {
		t.Fatalf("got %q, %v and then %q; want one name for one content", name, err, again)
	}
	file, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	unzipped, err := gzip.NewReader(file)
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	archive := tar.NewReader(unzipped)
	for header, err := archive.Next(); err == nil; header, err = archive.Next() {
		got = append(got, header.Name)
	}
	if want := []string{".gitignore", "train.py"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
