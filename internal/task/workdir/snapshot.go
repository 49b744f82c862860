// Package workdir packs a workdir for machines that cannot see it.
package workdir

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
)

// maxBytes keeps data out of the snapshot, which every task unpacks.
const maxBytes = 256 << 20

// ignoreFiles are read in every folder, in this order. All have git's syntax.
var ignoreFiles = []string{".gitignore", ".gcloudignore", ".skyignore", ".gonogoignore"}

// Make writes an archive into a folder, and returns its name, which follows from its content.
func Make(workdir, folder string) (name string, err error) {
	sum := sha256.New()
	draft, err := files.Draft(folder, 0o600, func(archive *os.File) error { return pack(workdir, io.MultiWriter(archive, sum)) })
	if err != nil {
		return "", &engine.Refusal{Reason: "the workdir cannot be sent: " + err.Error()}
	}
	defer os.Remove(draft)
	name = "code-" + hex.EncodeToString(sum.Sum(nil)[:8]) + ".tar.gz"
	return name, os.Rename(draft, filepath.Join(folder, name))
}

type entry struct {
	name string
	info fs.FileInfo
}

// neverSent is true whatever the ignore files say.
func neverSent(name string) bool {
	isKept := strings.HasPrefix(name, ".gonogo-") // an earlier run's drafts and replaced files
	return isKept || name == ".git" || name == ".env" || strings.HasPrefix(name, ".env.") || strings.HasSuffix(name, ".env")
}

func list(root string) (entries []entry, err error) {
	var patterns []gitignore.Pattern
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %w", root, err)
		}
		var path []string
		if name != "." {
			path = strings.Split(name, "/")
		}
		switch ignored := path != nil && (neverSent(d.Name()) || gitignore.NewMatcher(patterns).Match(path, d.IsDir())); {
		case d.IsDir() && (ignored || files.IsState(filepath.Join(root, name))):
			return fs.SkipDir
		case ignored || d.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0:
			return nil
		case d.IsDir():
			patterns = append(patterns, readIgnoreFiles(filepath.Join(root, name), path)...)
		}
		info, err := d.Info()
		entries = append(entries, entry{name, info})
		return err
	})
	return entries, err
}

func readIgnoreFiles(dir string, path []string) (patterns []gitignore.Pattern) {
	for _, name := range ignoreFiles {
		text, _ := os.ReadFile(filepath.Join(dir, name))
		for line := range strings.Lines(strings.TrimPrefix(string(text), "\uFEFF")) {
			if line = strings.TrimRight(line, "\r\n"); strings.TrimSpace(line) != "" && line[0] != '#' {
				patterns = append(patterns, gitignore.ParsePattern(line, path))
			}
		}
	}
	return patterns
}

func pack(root string, to io.Writer) error {
	entries, err := list(root)
	if err != nil {
		return err
	}
	var total int64
	for _, e := range entries {
		total += e.info.Size()
	}
	if total > maxBytes {
		largest := slices.MaxFunc(entries, func(a, b entry) int { return cmp.Compare(a.info.Size(), b.info.Size()) })
		return fmt.Errorf("its size of %d MiB exceeds the limit of %d MiB, and its largest file is %s; list data in .gonogoignore, and name it under inputs",
			total>>20, maxBytes>>20, largest.name)
	}
	zipped := gzip.NewWriter(to)
	archive := tar.NewWriter(zipped)
	for _, e := range entries[min(1, len(entries)):] {
		if err := packEntry(archive, root, e); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), zipped.Close())
}

// packEntry stores a link as a link, so that nothing outside the folder is sent.
func packEntry(archive *tar.Writer, root string, e entry) error {
	path := filepath.Join(root, e.name)
	target, _ := os.Readlink(path)
	header, err := tar.FileInfoHeader(e.info, target)
	if err != nil {
		return err
	}
	header.Name, header.Uid, header.Gid, header.Uname, header.Gname = e.name, 0, 0, "", ""
	header.ModTime = header.ModTime.Truncate(time.Second) // rounded up, it might lie in the future, and tar would warn
	if err := archive.WriteHeader(header); err != nil || !e.info.Mode().IsRegular() {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = io.CopyN(archive, file, header.Size)
	return err
}
