package staged

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// uploadsAtOnce hides the delay of each.
const uploadsAtOnce = 16

// inputURL returns where a task finds an input. A local one is mirrored, by its whole path, in the job's folder.
func inputURL(j *engine.TaskSpec, path string) string {
	if job.IsURL(path) {
		return path
	}
	return jobFolder(j) + "/inputs/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
}

// outputFolder returns where an attempt publishes to. Each has its own stand-in for a local folder, which Collect copies.
func outputFolder(j *engine.TaskSpec, key engine.Key, folder string) string {
	if job.IsURL(folder) {
		return folder
	}
	return jobFolder(j) + "/outputs/" + name(key) + "/" + strings.TrimPrefix(folder, "/")
}

// stage uploads a unit's rows, and the local inputs that they name.
func (e *Engine) stage(ctx context.Context, u *Unit) error {
	if !IsLaunched(u.TaskSpec) {
		return nil
	}
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(uploadsAtOnce)
	for attempts := u.attempts; len(attempts) > 0; {
		number := 0
		if u.Count > 1 {
			number = attempts[0].Index / rowsPerFile
		}
		end := slices.IndexFunc(attempts, func(a engine.Attempt) bool { return u.Count > 1 && a.Index/rowsPerFile != number })
		if end < 0 {
			end = len(attempts)
		}
		part, url := attempts[:end], jobFolder(u.TaskSpec)+"/units/"+u.ID+"/"+strconv.Itoa(number)+".sh"
		all.Go(func() error { return e.storage.Put(ctx, url, strings.NewReader(u.rows(part))) })
		attempts = attempts[end:]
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
				url := inputURL(u.TaskSpec, path)
				all.Go(func() error { return e.once(url, func() error { return e.storage.Upload(ctx, path, url) }) })
			}))
		}
	}
	return errors.Join(err, all.Wait())
}

// Collect implements engine.Collector.
func (e *Engine) Collect(ctx context.Context, j *engine.TaskSpec, a engine.Attempt) ([]engine.Kept, error) {
	arrived := filepath.Join(e.root, j.Run, strconv.Itoa(j.Position), name(a.Key)+".outputs")
	var drafts []*task.Draft
	for _, d := range launcher.Drafts(j, a) {
		if job.IsURL(d.Destination) {
			continue
		}
		draft := &task.Draft{Dir: filepath.Join(arrived, d.Variable), Destination: d.Destination, Named: d.Named}
		if err := os.MkdirAll(arrived, 0o700); err != nil {
			return nil, err
		}
		if _, err := e.storage.DownloadFolder(ctx, outputFolder(j, a.Key, d.Destination), "", draft.Dir); err != nil {
			return nil, err
		}
		drafts = append(drafts, draft)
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

// Release implements engine.Releaser.
func (e *Engine) Release(ctx context.Context, j *engine.TaskSpec) (kept engine.Storage, err error) {
	for variable, reference := range j.Secrets {
		if id := secretID(j, variable); strings.HasPrefix(reference, job.SecretFromEnv) && !j.Cloud.SecretsInRequest {
			e.done.Delete(id)
			err = errors.Join(err, e.google.DeleteSecret(ctx, j.Cloud.Project, id))
		}
	}
	if !IsLaunched(j) || j.Position > 0 {
		return kept, err
	}
	kept.URL = runFolder(j) + "/"
	return kept, errors.Join(err, e.storage.List(ctx, kept.URL, func(o blob.Object) error {
		kept.Objects, kept.Bytes = kept.Objects+1, kept.Bytes+o.Size
		return nil
	}))
}
