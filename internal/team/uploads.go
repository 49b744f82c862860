package team

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
)

const (
	// A team may keep as much as so many of the largest upload, in so many files, each for so long after it was last sent or used.
	uploadsKept = 10
	filesKept   = 1000
	keptFor     = 7 * 24 * time.Hour
)

// ErrTooLarge marks the refusal of an upload for its size.
var ErrTooLarge = errors.New("too large")

// Uploads keeps each team's files in a folder of its own, named by their content.
type Uploads struct {
	Dir string
	// keeping is held once a file has arrived, so that uploads cannot together pass a team's limit, and a slow one holds up no other.
	keeping sync.Mutex
}

func (u *Uploads) folder(team ledger.TeamID) string {
	return filepath.Join(u.Dir, strconv.FormatInt(int64(team), 10))
}

// Add keeps a file of up to limit bytes.
func (u *Uploads) Add(team ledger.TeamID, name string, content io.Reader, limit int64) (Uploaded, error) {
	folder := u.folder(team)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return Uploaded{}, err
	}
	var size int64
	sum := sha256.New()
	// A container's user must be able to read it. The folder keeps others out.
	draft, err := files.Draft(folder, 0o644, func(file *os.File) (err error) {
		size, err = io.Copy(io.MultiWriter(file, sum), io.LimitReader(content, limit+1))
		return err
	})
	if err != nil {
		return Uploaded{}, err
	}
	defer os.Remove(draft)
	uploaded := Uploaded{ID: hex.EncodeToString(sum.Sum(nil)[:16]) + extension(name), Bytes: size}
	u.keeping.Lock()
	defer u.keeping.Unlock()
	count, kept := sweep(folder)
	switch _, _, err := u.Find(team, uploaded.ID); {
	case size > limit:
		return uploaded, ledger.Refuse(ErrTooLarge, "an upload may be %s at the most", prose.Size(limit))
	case err == nil:
		return uploaded, nil
	case kept+size > uploadsKept*limit || count >= filesKept:
		return uploaded, ledger.Refuse(ErrTooLarge, "the team keeps %s in %d uploads, and has no room for this one; "+
			"each is removed a week after its last use", prose.Size(kept), count)
	}
	return uploaded, os.Rename(draft, filepath.Join(folder, uploaded.ID))
}

// Find returns where an upload of a team's is, and keeps it for longer.
func (u *Uploads) Find(team ledger.TeamID, id string) (path string, size int64, err error) {
	path = filepath.Join(u.folder(team), id)
	if _, notHex := hex.DecodeString(strings.TrimSuffix(id, extension(id))); notHex == nil {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
			return path, info.Size(), os.Chtimes(path, time.Time{}, time.Now())
		}
	}
	return "", 0, fmt.Errorf("must be a file that the team has uploaded, and %q is none", id)
}

// extension returns a name's, if it is plain letters and digits, since programs tell formats by it.
func extension(name string) string {
	const longest = 10
	ext := strings.ToLower(filepath.Ext(name))
	if len(ext) < 2 || len(ext) > longest || strings.Trim(ext[1:], "abcdefghijklmnopqrstuvwxyz0123456789") != "" {
		return ""
	}
	return ext
}

// sweep removes what is old, and measures the rest.
func sweep(folder string) (count int, bytes int64) {
	entries, _ := os.ReadDir(folder) // writing there says what is wrong with it
	for _, entry := range entries {
		info, err := entry.Info()
		isGone := err != nil || time.Since(info.ModTime()) >= keptFor && os.Remove(filepath.Join(folder, entry.Name())) == nil
		if !isGone && !strings.HasPrefix(entry.Name(), files.DraftPrefix) {
			count++
			bytes += info.Size()
		}
	}
	return count, bytes
}

// Uploaded is a file that a team's launches can name.
type Uploaded struct {
	ID    string `json:"id"`
	Bytes int64  `json:"bytes"`
}
