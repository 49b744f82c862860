package preflight

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/scan"
)

// target is a file to check, which was named or else found in a folder.
type target struct {
	path  string
	named bool
	// isLink means that it was found, and leads to what the check does not otherwise reach. It may be a folder.
	isLink bool
}

func (c Checker) targets(paths []string) (all []target, ofFolder bool) {
	for _, path := range paths {
		if !isFolder(path) {
			all = append(all, target{path: path, named: true})
			continue
		}
		all, ofFolder = append(all, c.candidates(path, paths)...), true
	}
	return all, ofFolder
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

var (
	// foreignFolders hold dependencies, or what tools keep for themselves.
	foreignFolders = strings.Fields(`.git .hg .venv venv .tox node_modules vendor site-packages
		.ipynb_checkpoints .terraform .snakemake .nextflow`)
	// scriptExtensions are used for scripts and for other things, so the first line decides.
	scriptExtensions = append(strings.Fields(".sb .sbat .slrm .srun .job .batch .sub .submit .script"), "")
)

// candidates lists the files under one of the named paths that may launch jobs.
// A folder that cannot be read is listed, so that it is reported.
func (c Checker) candidates(root string, named []string) (found []target) {
	root += string(filepath.Separator) // so that a named link is followed
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		isForeign := err == nil && path != root && slices.Contains(foreignFolders, entry.Name())
		switch {
		case isForeign && entry.IsDir():
			return fs.SkipDir
		case isForeign:
		case err != nil || entry.Type().IsRegular() && c.mayLaunch(path):
			found = append(found, target{path: filepath.Clean(path)})
		case entry.Type() == fs.ModeSymlink && c.leadsElsewhere(path, named):
			found = append(found, target{path: path, isLink: true})
		}
		return nil
	})
	return found
}

// leadsElsewhere reports whether a link leads to a folder or a possible launch that is not checked under another name.
func (c Checker) leadsElsewhere(link string, named []string) bool {
	info, err := os.Stat(link)
	if err != nil || !info.IsDir() && (!info.Mode().IsRegular() || !c.mayLaunch(link)) {
		return false
	}
	end := resolved(link)
	return !slices.ContainsFunc(named, func(path string) bool {
		within, err := filepath.Rel(resolved(path), end)
		return err == nil && filepath.IsLocal(within) && (within == "." || info.IsDir() || c.mayLaunch(end))
	})
}

// resolved returns a path without links, or "" if it leads nowhere.
func resolved(path string) string {
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func (c Checker) mayLaunch(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return c.Adapters.MayRead(path) || scan.Named(path) != nil || scan.IsTemplateName(path) ||
		slices.Contains(scriptExtensions, extension) && hasShebang(path)
}

func hasShebang(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var start [2]byte
	n, _ := file.Read(start[:])
	return string(start[:n]) == "#!"
}
