package app

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/gcp"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Output is a file that a run has saved, by the path that Fetch would give it.
type Output struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Outputs is a run's files. More means that the list was cut short.
type Outputs struct {
	Outputs []Output `json:"outputs"`
	More    bool     `json:"more"`
}

// shelf is where an engine keeps a run's folders. Tasks write there, so nothing on it may lead off it.
type shelf interface {
	list(ctx context.Context, folder string, visit func(Output) error) error
	open(ctx context.Context, name string) (io.ReadCloser, error)
}

// shelved is a folder of a run, by the path that people see and by its place on the shelf.
type shelved struct{ shown, kept string }

func (r *Runs) shelf(ctx context.Context, run Status) (shelf, []shelved, error) {
	specs, err := r.ledger.Specs(ctx, run.ID)
	if err != nil {
		return nil, nil, err
	}
	folders := []shelved{{sharedFolder, sharedFolder}}
	for i, name := range jobFolders(specs) {
		folders = append(folders, shelved{path.Join(checkpointsFolder, name), path.Join(strconv.Itoa(i), checkpointsFolder)})
	}
	switch cloud := specs[0].Job.Cloud; job.Engine(run.Engine) {
	case job.Local:
		return folderShelf(filepath.Join(r.dir, run.ID)), folders, nil
	case job.Batch, job.Vertex:
		if cloud.Staging == "" {
			return nil, nil, nil
		}
		return bucketShelf{r.app.Google().Storage(), strings.TrimSuffix(cloud.Staging, "/") + "/" + run.ID + "/"}, folders, nil
	default:
		return nil, nil, fmt.Errorf("a server does not hand out the files of the %s engine; `gonogo fetch %s` on its machine copies them", run.Engine, run.ID)
	}
}

// Outputs lists up to so many of the files in a run's shared folder and checkpoint folders, in any state.
func (r *Runs) Outputs(ctx context.Context, run Status, most int) (Outputs, error) {
	all := Outputs{Outputs: []Output{}}
	kept, folders, err := r.shelf(ctx, run)
	for i := 0; i < len(folders) && err == nil; i++ {
		err = kept.list(ctx, folders[i].kept, func(o Output) error {
			if all.More = len(all.Outputs) == most; all.More {
				return io.EOF
			}
			all.Outputs = append(all.Outputs, Output{folders[i].shown + strings.TrimPrefix(o.Path, folders[i].kept), o.Bytes})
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
	kept, folders, err := r.shelf(ctx, run)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if rest, ok := strings.CutPrefix(name, folder.shown+"/"); ok && fs.ValidPath(rest) {
			if content, err := kept.open(ctx, folder.kept+"/"+rest); !errors.Is(err, fs.ErrNotExist) {
				return content, err
			}
		}
	}
	return nil, ledger.Refuse(ledger.ErrNotFound, "run %s has no output %q", run.ID, name)
}

// folderShelf is a run's folder on this machine. Only its regular files count, and no link leads out of it.
type folderShelf string

func (s folderShelf) list(_ context.Context, folder string, visit func(Output) error) error {
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				return visit(Output{name, info.Size()})
			}
		}
		return nil // a task may remove its files at any moment
	})
}

func (s folderShelf) open(_ context.Context, name string) (io.ReadCloser, error) {
	root, err := os.OpenRoot(string(s))
	if err != nil {
		return nil, err
	}
	defer root.Close()
	if info, err := root.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil, fs.ErrNotExist
	}
	return root.Open(name)
}

// bucketShelf is a run's folder in its staging bucket.
type bucketShelf struct {
	storage gcp.Storage
	prefix  string
}

func (s bucketShelf) list(ctx context.Context, folder string, visit func(Output) error) error {
	return s.storage.List(ctx, s.prefix+folder+"/", func(o gcp.Object) error {
		if name := strings.TrimPrefix(o.URL, s.prefix); fs.ValidPath(name) {
			return visit(Output{name, o.Size})
		}
		return nil
	})
}

func (s bucketShelf) open(ctx context.Context, name string) (io.ReadCloser, error) {
	return s.storage.Open(ctx, s.prefix+name, 0)
}
