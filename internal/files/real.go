package files

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
)

const (
	separator = string(filepath.Separator)
	// listAfter is how many names of a folder are looked up singly before it is listed.
	listAfter = 100
	// mostFolders bounds the folders that are remembered without a listing.
	mostFolders = 10_000
)

// Resolver gives every spelling of a path one name, with few system calls for many paths. It is for one goroutine.
type Resolver struct {
	folders  map[string]*folder // by their paths as they were spelt
	unlisted int
}

type folder struct {
	prefix string // its resolved path and a separator
	absent bool
	asked  int
	// listed has the types of its folders and links, once it has been asked about often.
	listed map[string]fs.FileMode
}

// NewResolver returns one that has looked at nothing yet.
func NewResolver() *Resolver { return &Resolver{folders: map[string]*folder{}} }

// Real returns the absolute path without links. What does not exist yet is kept as it is written, and ~/ is the home folder.
func (r *Resolver) Real(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, _ := os.UserHomeDir() // without one, ~ is the root
		path = home + "/" + rest
	}
	resolved, _ := r.resolve(filepath.Clean(path))
	return resolved
}

// IsFile reports whether a path leads to a regular file that is not empty.
func (r *Resolver) IsFile(path string) bool {
	if dir, _ := filepath.Split(path); r.folder(dir).absent {
		return false
	}
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

// HasMatch reports whether a folder has anything that a shell pattern matches.
func (*Resolver) HasMatch(folder, pattern string) bool {
	found, _ := fs.Glob(os.DirFS(folder), pattern) // a malformed pattern matches nothing
	return len(found) > 0
}

// ReadScript is the function of that name, for those who see the machine only through a Resolver.
func (*Resolver) ReadScript(path string) (text string, ok bool) { return ReadScript(path) }

func (r *Resolver) resolve(path string) (resolved string, mayBeFolder bool) {
	dir, name := filepath.Split(path)
	if name == "" || name == "." || name == ".." {
		absolute, _ := filepath.Abs(path) // without a working folder, no relative path can be written either
		return FollowLinks(absolute), true
	}
	parent := r.folder(dir)
	resolved = parent.prefix + name
	kind := parent.typeOf(name)
	if kind&fs.ModeSymlink != 0 {
		return FollowLinks(resolved), true
	}
	return resolved, kind.IsDir()
}

// FollowLinks returns a path without its links, or as it is if it leads nowhere.
func FollowLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func (r *Resolver) folder(path string) *folder {
	if f := r.folders[path]; f != nil {
		return f
	}
	resolved, mayBeFolder := r.resolve(filepath.Clean(path))
	r.unlisted++
	if r.unlisted > mostFolders {
		maps.DeleteFunc(r.folders, func(_ string, f *folder) bool { return f.listed == nil })
		r.unlisted = 0
	}
	f := &folder{prefix: strings.TrimSuffix(resolved, separator) + separator, absent: !mayBeFolder}
	r.folders[path] = f
	return f
}

// typeOf returns 0 for a regular file, and for a name that is not there.
func (f *folder) typeOf(name string) fs.FileMode {
	if f.absent {
		return 0
	}
	f.asked++
	if f.asked == listAfter {
		f.list()
	}
	if f.listed != nil {
		return f.listed[name]
	}
	info, err := os.Lstat(f.prefix + name)
	if err != nil {
		return 0
	}
	return info.Mode().Type()
}

// list leaves a folder that cannot be read to single look-ups.
func (f *folder) list() {
	dir, err := os.Open(f.prefix)
	if err != nil {
		return
	}
	defer dir.Close()
	f.listed = map[string]fs.FileMode{}
	for err == nil {
		var entries []fs.DirEntry
		entries, err = dir.ReadDir(1024)
		for _, entry := range entries {
			if !entry.Type().IsRegular() {
				f.listed[entry.Name()] = entry.Type()
			}
		}
	}
}
