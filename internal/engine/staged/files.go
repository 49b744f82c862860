package staged

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
	"github.com/gonogo-run/gonogo/internal/task/workdir"
)

// uploadsAtOnce hides the delay of each.
const uploadsAtOnce = 16

// Prepare implements engine.Engine. It puts the workdir in the staging bucket.
func (e *Engine) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	if err := e.platform.Prepare(ctx, j); err != nil || !IsLaunched(j) || j.Workdir == "" {
		return err
	}
	folder, err := os.MkdirTemp("", "gonogo-snapshot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	archive, err := workdir.Make(j.Workdir, folder)
	if err != nil {
		return err
	}
	if err := e.storage.Upload(ctx, filepath.Join(folder, archive), jobFolder(j)+"/"+archive); err != nil {
		return refusal(err)
	}
	j.Cloud.Snapshot = archive
	return nil
}

// stage uploads a unit's rows, and the local inputs that they name.
func (e *Engine) stage(ctx context.Context, u *Unit) error {
	if !IsLaunched(u.TaskSpec) {
		return nil
	}
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(uploadsAtOnce)
	parts := map[int][]engine.Attempt{}
	for _, a := range u.attempts {
		number := a.Index / launcher.RowsPerFile
		parts[number] = append(parts[number], a)
	}
	bucket := launcher.Bucket{Folder: jobFolder(u.TaskSpec)}
	for number, part := range parts {
		url := fmt.Sprintf("%s/units/%s/%d.sh", bucket.Folder, u.ID, number)
		all.Go(func() error { return e.storage.Put(ctx, url, strings.NewReader(u.launcher.Rows(part))) })
	}
	var err error
	seen := map[string]bool{}
	for _, a := range append([]engine.Attempt{{Files: u.Files}}, u.attempts...) {
		for _, f := range a.Files {
			if f.Output || f.Path == "" || job.IsURL(f.Path) || seen[f.Path] {
				continue
			}
			seen[f.Path] = true
			err = errors.Join(err, files.Match(f.Path, func(path string) {
				url := bucket.InputURL(path)
				all.Go(func() error { return e.once(url, func() error { return e.storage.Upload(ctx, path, url) }) })
			}))
		}
	}
	return errors.Join(err, all.Wait())
}

// Collect implements engine.Collector.
func (e *Engine) Collect(ctx context.Context, j *engine.TaskSpec, a engine.Attempt) ([]engine.Kept, error) {
	arrived := filepath.Join(e.root.JobDir(j), launcher.AttemptName(a.Key)+".outputs")
	drafts := slices.DeleteFunc(task.DraftsIn(arrived, j, a), func(d *task.Draft) bool { return job.IsURL(d.Destination) })
	bucket := launcher.Bucket{Folder: jobFolder(j)}
	for _, d := range drafts {
		if err := os.MkdirAll(arrived, 0o700); err != nil {
			return nil, err
		}
		if _, err := e.storage.DownloadFolder(ctx, bucket.OutputURL(a.Key, d.Destination), "", d.Dir); err != nil {
			return nil, err
		}
	}
	if err := task.Publish(ctx, e.storage, drafts); err != nil {
		return nil, err
	}
	return task.Keep(drafts, true), nil
}

// Fetch implements engine.Engine.
func (e *Engine) Fetch(ctx context.Context, j *engine.TaskSpec, checkpoints, shared string) (int, error) {
	if !IsLaunched(j) {
		return 0, nil
	}
	count, err := e.storage.DownloadFolder(ctx, jobFolder(j)+"/checkpoints", "", checkpoints)
	if shared == "" || err != nil {
		return count, err
	}
	more, err := e.storage.DownloadFolder(ctx, runFolder(j)+"/shared", "", shared)
	return count + more, err
}

// RunFolder implements engine.Locator.
func (*Engine) RunFolder(j *engine.TaskSpec) (string, error) {
	if j.Cloud.Staging == "" {
		return "", nil
	}
	return runFolder(j), nil
}

// Release implements engine.Releaser.
func (e *Engine) Release(ctx context.Context, j *engine.TaskSpec) (kept engine.Storage, err error) {
	err = e.platform.DeleteSecrets(ctx, j)
	if !IsLaunched(j) || j.Position > 0 {
		return kept, err
	}
	kept.URL = runFolder(j) + "/"
	return kept, errors.Join(err, e.storage.List(ctx, kept.URL, func(o blob.Object) error {
		kept.Objects, kept.Bytes = kept.Objects+1, kept.Bytes+o.Size
		return nil
	}))
}
