package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

const sharedFolder, checkpointsFolder = "shared", "checkpoints"

// FetchOptions say where a run's files go.
type FetchOptions struct {
	// Folder is the run's id by default.
	Folder string
	// Overwrite lets them replace files that differ.
	Overwrite bool
}

// Fetched is where a run's files were copied to.
type Fetched struct {
	Run    string `json:"run"`
	Folder string `json:"folder"`
	Files  int    `json:"files"`
}

// Fetch copies the checkpoint folders of a run's tasks, its shared folder and the files that it keeps, whatever its state.
func (r *Runs) Fetch(ctx context.Context, run Status, o FetchOptions) (Fetched, error) {
	d, err := r.load(ctx, run.ID)
	if err != nil {
		return Fetched{}, err
	}
	return o.deliver(run.ID, func(dir string) error {
		shared := filepath.Join(dir, sharedFolder)
		for i, name := range d.jobFolders() {
			if _, err := d.Engine.Fetch(ctx, &d.Specs[i].Job, filepath.Join(dir, checkpointsFolder, name), shared); err != nil {
				return err
			}
			shared = ""
		}
		storage := r.Config.Adapters.Storage()
		return r.eachKept(ctx, d, func(k engine.Kept, shown string) error {
			return copyFolder(ctx, storage, k.Location, filepath.Join(dir, shown))
		})
	})
}

// eachKept visits the folders that a run keeps, with the path that people see: KIND/JOB/TASK.ATTEMPT.
func (r *Runs) eachKept(ctx context.Context, d *Definition, visit func(k engine.Kept, shown string) error) error {
	jobs := d.jobFolders()
	for _, kind := range keptKinds {
		all, err := r.ledger.Kept(ctx, d.Run.ID, kind, -1)
		if err != nil {
			return err
		}
		seen := map[engine.Key]int{}
		for _, k := range slices.Backward(all) {
			name := fmt.Sprintf("%d.%d", k.Key.Task, k.Key.Attempt)
			// An attempt has several where its engine started it again, or where its outputs go to several disks.
			seen[k.Key]++
			if seen[k.Key] > 1 {
				name += fmt.Sprint("-", seen[k.Key])
			}
			if err := visit(k.Kept, path.Join(string(kind), jobs[k.Key.Job], name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func copyFolder(ctx context.Context, storage *blob.Client, from, to string) error {
	if job.IsURL(from) {
		_, err := storage.DownloadFolder(ctx, from, "", to)
		return err
	}
	return files.Each(from, func(name string) error { return files.Copy(filepath.Join(from, name), filepath.Join(to, name)) })
}

// Copy writes a server's outputs into a folder, as Fetch would. No name that the server gives leads out of it.
func (o Outputs) Copy(run string, options FetchOptions, open func(path string) (io.ReadCloser, error)) (Fetched, error) {
	return options.deliver(run, func(dir string) error {
		for _, output := range o.Outputs {
			name, err := filepath.Localize(output.Path)
			if err != nil {
				return fmt.Errorf("the server lists %q, which no file in a folder can be called", output.Path)
			}
			content, err := open(output.Path)
			if err != nil {
				return err
			}
			if err := errors.Join(files.Install(filepath.Join(dir, name), content, 0o644), content.Close()); err != nil {
				return err
			}
		}
		return nil
	})
}

// deliver has all files gathered in a hidden folder first. So a conflict, or a fault on the way, changes nothing.
func (o FetchOptions) deliver(run string, gather func(dir string) error) (Fetched, error) {
	f := Fetched{Run: run, Folder: cmp.Or(o.Folder, filepath.Base(run))}
	if _, err := os.Stat(f.Folder); errors.Is(err, fs.ErrNotExist) {
		defer os.Remove(f.Folder) // if it has stayed empty
	}
	if err := os.MkdirAll(f.Folder, 0o777); err != nil {
		return f, err
	}
	gathered, err := os.MkdirTemp(f.Folder, ".gonogo-")
	if err != nil {
		return f, err
	}
	defer os.RemoveAll(gathered)
	if err := gather(gathered); err != nil {
		return f, err
	}
	gathered = filepath.Clean(gathered)
	var arriving, conflicts []string
	err = files.Each(gathered, func(name string) error {
		f.Files++
		to := filepath.Join(f.Folder, name)
		if _, err := os.Lstat(to); err != nil {
			arriving = append(arriving, name)
		} else if !files.Same(filepath.Join(gathered, name), to) {
			arriving = append(arriving, name)
			conflicts = append(conflicts, to)
		}
		return nil
	})
	if err != nil || len(conflicts) > 0 && !o.Overwrite {
		return f, cmp.Or(err, conflictError(conflicts))
	}
	return f, moveWithin(f.Folder, filepath.Base(gathered), arriving)
}

// moveWithin moves files up from a subfolder. It follows no link out of the folder, such as an earlier fetch may have brought.
func moveWithin(folder, subfolder string, names []string) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, name := range names {
		if err := root.MkdirAll(filepath.Dir(name), 0o777); err != nil {
			return err
		}
		if err := root.Rename(filepath.Join(subfolder, name), name); err != nil {
			return err
		}
	}
	return nil
}

func conflictError(paths []string) error {
	const shown = 5
	list := strings.Join(paths[:min(len(paths), shown)], "\n  ")
	if len(paths) > shown {
		list += fmt.Sprintf("\n  and %d more", len(paths)-shown)
	}
	return fmt.Errorf("nothing was copied, as that would replace %s with other content:\n  %s\nName another folder, or pass --overwrite",
		prose.Count(len(paths), "file"), list)
}

// jobFolders names the folder of each job's checkpoints.
func (d *Definition) jobFolders() (folders []string) {
	for i, spec := range d.Specs {
		name := prose.Slug(spec.Job.Name)
		if slices.Contains(folders, name) {
			name += fmt.Sprint("-", i)
		}
		folders = append(folders, name)
	}
	return folders
}
