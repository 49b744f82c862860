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
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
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

// folder is a place where tasks write, so nothing in it may lead out of it.
type folder interface {
	// list visits at least the files that a pattern picks.
	list(ctx context.Context, pick pattern, visit func(Output) error) error
	open(ctx context.Context, name string) (io.ReadCloser, error)
}

// pattern is the name of files at the top of a folder, in which only * is special. The empty one picks every file at any depth.
type pattern string

func (p pattern) picks(name string) bool {
	matches, _ := path.Match(strings.NewReplacer(`\`, `\\`, "?", `\?`, "[", `\[`).Replace(string(p)), name) // it is well formed
	return fs.ValidPath(name) && (p == "" || matches)
}

// shelf is some of a folder's files, under the path that people see.
type shelf struct {
	folder
	pick  pattern
	shown string
}

func (r *Runs) shelves(ctx context.Context, run Status) (all []shelf, err error) {
	specs, err := r.ledger.Specs(ctx, run.ID)
	if err != nil {
		return nil, err
	} else if cluster := specs[0].Job.Cluster; cluster != nil && cluster.Claim != "" {
		return nil, fmt.Errorf("its files are on the claim %s, which only a pod can read; `gonogo fetch %s` on the server's machine starts one", cluster.Claim, run.ID)
	}
	mayShow, err := r.mayShow(ctx, run)
	if err != nil {
		return nil, err
	}
	add := func(kept, shown string) {
		switch cloud := specs[0].Job.Cloud; {
		case cloud == nil || run.Supports.StartsProcesses:
			all = append(all, shelf{diskFolder{filepath.Join(r.dir, run.ID), kept}, "", shown})
		case cloud.Staging != "":
			all = append(all, shelf{r.bucketFolder(strings.TrimSuffix(cloud.Staging, "/") + "/" + run.ID + "/" + kept), "", shown})
		}
	}
	jobs := jobFolders(specs)
	for i, name := range jobs {
		for _, f := range specs[i].Job.Files {
			// Until a task has succeeded, whatever is there is an earlier run's.
			if f.Output && f.Path != "" && run.Jobs[i].Tasks.Succeeded > 0 && mayShow(f.Path) {
				all = append(all, r.declared(f, path.Join(declaredFolder, name, f.Variable)))
			}
		}
	}
	add(sharedFolder, sharedFolder)
	for i, name := range jobs {
		add(path.Join(strconv.Itoa(i), checkpointsFolder), path.Join(checkpointsFolder, name))
	}
	err = r.eachKept(ctx, run, specs, func(k engine.Kept, shown string) error {
		switch {
		case k.Kind == engine.Replaced && run.Team != "": // they may be another team's
		case job.IsURL(k.Location):
			all = append(all, shelf{r.bucketFolder(strings.TrimSuffix(k.Location, "/")), "", shown})
		default:
			all = append(all, shelf{diskFolder{filepath.Dir(k.Location), filepath.Base(k.Location)}, "", shown})
		}
		return nil
	})
	return all, err
}

// mayShow keeps a team to the bucket that is its own now. A template's outputs elsewhere are written by every team.
func (r *Runs) mayShow(ctx context.Context, run Status) (func(path string) bool, error) {
	if run.Team == "" {
		return func(path string) bool { return !job.IsURL(path) || strings.HasPrefix(path, "gs://") }, nil
	}
	team, err := r.ledger.TeamNamed(ctx, run.Team)
	return func(path string) bool { return IsInBuckets(path, team.Bucket) }, err
}

func (r *Runs) declared(f engine.File, shown string) shelf {
	place, name := f.Place()
	if job.IsURL(place) {
		return shelf{r.bucketFolder(place), pattern(name), shown}
	}
	return shelf{diskFolder{place, "."}, pattern(name), shown}
}

// Outputs lists up to so many of a run's files, in any state: those that its jobs declare,
// those in its shared and checkpoint folders, and those that it keeps.
func (r *Runs) Outputs(ctx context.Context, run Status, most int) (Outputs, error) {
	all := Outputs{Outputs: []Output{}}
	shelves, err := r.shelves(ctx, run)
	for i := 0; i < len(shelves) && err == nil; i++ {
		s := shelves[i]
		err = s.list(ctx, s.pick, func(o Output) error {
			if !s.pick.picks(o.Path) {
				return nil
			} else if all.More = len(all.Outputs) == most; all.More {
				return io.EOF
			}
			all.Outputs = append(all.Outputs, Output{s.shown + "/" + o.Path, o.Bytes})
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
	shelves, err := r.shelves(ctx, run)
	if err != nil {
		return nil, err
	}
	for _, s := range shelves {
		if rest, ok := strings.CutPrefix(name, s.shown+"/"); ok && s.pick.picks(rest) {
			if content, err := s.open(ctx, rest); !errors.Is(err, fs.ErrNotExist) {
				return content, err
			}
		}
	}
	return nil, ledger.Refuse(ledger.ErrNotFound, "run %s has no output %q", run.ID, name)
}

// diskFolder is a path under a root on this machine. Only its regular files count, and no link leads out of the root.
type diskFolder struct{ root, path string }

func (d diskFolder) list(_ context.Context, pick pattern, visit func(Output) error) error {
	root, err := os.OpenRoot(d.root)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), d.path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && pick != "" && name != d.path {
			return fs.SkipDir
		} else if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				return visit(Output{strings.TrimPrefix(name, d.path+"/"), info.Size()})
			}
		}
		return nil // a task may remove its files at any moment
	})
}

func (d diskFolder) open(_ context.Context, name string) (io.ReadCloser, error) {
	root, err := os.OpenRoot(d.root)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	name = path.Join(d.path, name)
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return root.Open(name)
}

type bucketFolder struct {
	storage gcpapi.Storage
	prefix  string
}

func (r *Runs) bucketFolder(url string) bucketFolder {
	return bucketFolder{r.Config.Google().Storage(), url + "/"}
}

func (b bucketFolder) list(ctx context.Context, pick pattern, visit func(Output) error) error {
	start, _, _ := strings.Cut(string(pick), "*")
	return b.storage.List(ctx, b.prefix+start, func(o gcpapi.Object) error { return visit(Output{strings.TrimPrefix(o.URL, b.prefix), o.Size}) })
}

func (b bucketFolder) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return b.storage.Open(ctx, b.prefix+name, 0)
}

func IsInBuckets(url string, buckets ...string) bool {
	bucket, _ := gcpapi.Split(url)
	return strings.HasPrefix(url, "gs://") && bucket != "" && slices.Contains(buckets, bucket)
}
