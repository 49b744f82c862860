package main

import (
	"go/build"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A package may import those before it, and its own subfolders. docs/architecture.md describes each.
var layers = strings.Fields("prose suggest unit mask source catalog job dsub field format account offer quota plan check fix convert explain forecast files gcp kube slurm engine environment ledger supervise launch app render server cli")

func TestImportsPointOneWay(t *testing.T) {
	const root, module = "../../internal", "github.com/gonogo-run/gonogo/internal/"
	layer := func(path string) int {
		top, _, _ := strings.Cut(path, "/")
		return slices.Index(layers, top)
	}
	err := filepath.WalkDir(root, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		pkg, _ := build.ImportDir(dir, 0) // a folder without Go files imports nothing
		name := strings.TrimPrefix(filepath.ToSlash(dir), root+"/")
		isPure := layer(name) < layer("files") && pkg.Name != "main"
		for _, imported := range pkg.Imports {
			own, isOwn := strings.CutPrefix(imported, module)
			if layer(name) < 0 || isOwn && layer(own) > layer(name) {
				t.Errorf("%s may not import %s", name, imported)
			}
			top, _, _ := strings.Cut(imported, "/")
			doesIO := slices.Contains([]string{"os", "net", "syscall", "database"}, top) && imported != "net/url"
			if isPure && doesIO {
				t.Errorf("%s does no I/O, but imports %s", name, imported)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
