package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Output is a file that a run has saved: by the path that Fetch would give it, or as outputs/JOB/VARIABLE/NAME if a job declares it.
type Output struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Outputs is a run's files. More means that the list was cut short.
type Outputs struct {
	Outputs []Output `json:"outputs"`
	More    bool     `json:"more"`
}

const declaredFolder = "outputs"

// fileSet is some files of a folder that tasks write to, so nothing in it may lead out of it.
type fileSet struct {
	// root is a URL or a path, and folder is under that. On this machine only regular files count, and no link leads out of the root.
	root, folder string
	// pattern names files at the top of the folder, and only * is special in it. The empty one picks every file at any depth.
	pattern string
	// shown is the path that people see.
	shown string
}

func (r *Runs) fileSets(ctx context.Context, run Status) (all []fileSet, err error) {
	d, err := r.load(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	// The run's shared and checkpoint folders are in this one. It is "" if it has none.
	root := filepath.Join(r.dir, run.ID)
	if locator, ok := d.Engine.(engine.Locator); ok {
		if root, err = locator.RunFolder(&d.Specs[0].Job); err != nil {
			return nil, err
		}
	}
	mayShow, err := r.mayShow(ctx, run)
	if err != nil {
		return nil, err
	}
	jobs := d.jobFolders()
	for i, name := range jobs {
		for _, f := range d.Specs[i].Job.Files {
			// Until a task has succeeded, whatever is there is an earlier run's.
			if f.Output && f.Path != "" && run.Jobs[i].Tasks.Succeeded > 0 && mayShow(f.Path) {
				place, pattern := f.Place()
				all = append(all, fileSet{root: place, folder: ".", pattern: pattern, shown: path.Join(declaredFolder, name, f.Variable)})
			}
		}
	}
	if root != "" {
		all = append(all, fileSet{root: root, folder: sharedFolder, shown: sharedFolder})
		for i, name := range jobs {
			all = append(all, fileSet{root: root, folder: fmt.Sprint(i, "/", checkpointsFolder), shown: path.Join(checkpointsFolder, name)})
		}
	}
	err = r.eachKept(ctx, d, func(k engine.Kept, shown string) error {
		switch {
		case k.Kind == engine.Replaced && run.Team != "": // they may be another team's
		case job.IsURL(k.Location):
			all = append(all, fileSet{root: k.Location, folder: ".", shown: shown})
		default:
			all = append(all, fileSet{root: filepath.Dir(k.Location), folder: filepath.Base(k.Location), shown: shown})
		}
		return nil
	})
	return all, err
}

// mayShow keeps a team to the bucket that is its own now. A template's outputs elsewhere are written by every team.
func (r *Runs) mayShow(ctx context.Context, run Status) (func(path string) bool, error) {
	if run.Team == "" {
		return func(path string) bool { return !job.IsURL(path) || r.Config.Adapters.Storage().Serves(path) }, nil
	}
	team, err := r.ledger.TeamNamed(ctx, run.Team)
	return func(path string) bool { return ledger.IsInBuckets(path, team.Bucket) }, err
}

// Outputs lists up to so many of a run's files, in any state: those that its jobs declare,
// those in its shared and checkpoint folders, and those that it keeps.
func (r *Runs) Outputs(ctx context.Context, run Status, most int) (Outputs, error) {
	all := Outputs{Outputs: []Output{}}
	sets, err := r.fileSets(ctx, run)
	storage := r.Config.Adapters.Storage()
	for i := 0; i < len(sets) && err == nil; i++ {
		err = sets[i].list(ctx, storage, func(name string, size int64) error {
			if !sets[i].picks(name) {
				return nil
			}
			all.More = len(all.Outputs) == most
			if all.More {
				return io.EOF
			}
			all.Outputs = append(all.Outputs, Output{sets[i].shown + "/" + name, size})
			return nil
		})
		if errors.Is(err, fs.ErrNotExist) {
			err = nil // nothing has been saved there yet
		}
	}
	if all.More {
		return all, nil
	}
	return all, err
}

// OpenOutput reads one of them.
func (r *Runs) OpenOutput(ctx context.Context, run Status, name string) (io.ReadCloser, error) {
	sets, err := r.fileSets(ctx, run)
	if err != nil {
		return nil, err
	}
	storage := r.Config.Adapters.Storage()
	for _, s := range sets {
		if rest, ok := strings.CutPrefix(name, s.shown+"/"); ok && s.picks(rest) {
			if content, err := s.open(ctx, storage, rest); !errors.Is(err, fs.ErrNotExist) {
				return content, err
			}
		}
	}
	return nil, ledger.Refuse(ledger.ErrNotFound, "run %s has no output %q", run.ID, name)
}

func (s fileSet) picks(name string) bool {
	pattern := strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`).Replace(s.pattern)
	matches, _ := path.Match(pattern, name) // it is well formed
	return fs.ValidPath(name) && (pattern == "" || matches)
}

// prefix is what the URLs of the files start with, in a bucket.
func (s fileSet) prefix() string {
	return strings.TrimSuffix(s.root, "/") + "/" + strings.TrimPrefix(s.folder+"/", "./")
}

// list visits at least the files that the set picks.
func (s fileSet) list(ctx context.Context, storage *blob.Client, visit func(name string, size int64) error) error {
	if job.IsURL(s.root) {
		start, _, _ := strings.Cut(s.pattern, "*")
		return storage.List(ctx, s.prefix()+start, func(o blob.Object) error { return visit(strings.TrimPrefix(o.URL, s.prefix()), o.Size) })
	}
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), s.folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && s.pattern != "" && name != s.folder {
			return fs.SkipDir
		} else if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				return visit(strings.TrimPrefix(name, s.folder+"/"), info.Size())
			}
		}
		return nil // a task may remove its files at any moment
	})
}

func (s fileSet) open(ctx context.Context, storage *blob.Client, name string) (io.ReadCloser, error) {
	if job.IsURL(s.root) {
		return storage.Open(ctx, s.prefix()+name, 0)
	}
	root, err := os.OpenRoot(s.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name = path.Join(s.folder, name)
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return root.Open(name)
}
