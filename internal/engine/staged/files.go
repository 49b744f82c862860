package staged

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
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
func (e *Engine) stage(ctx context.Context, u *ServiceUnit) error {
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
	bucket := launcher.BucketTransport{Folder: jobFolder(u.TaskSpec)}
	for number, part := range parts {
		url := fmt.Sprintf("%s/units/%s/%d.sh", bucket.Folder, u.ID, number)
		all.Go(func() error { return e.storage.Put(ctx, url, strings.NewReader(u.launcher.Rows(part))) })
	}
	var err error
	seen := map[string]bool{}
	for _, f := range u.files() {
		if f.Output || f.Path == "" || job.IsURL(f.Path) || seen[f.Path] {
			continue
		}
		seen[f.Path] = true
		err = errors.Join(err, files.Match(f.Path, func(path string) {
			url := bucket.InputURL(path)
			all.Go(func() error { return e.once(url, func() error { return e.storage.Upload(ctx, path, url) }) })
		}))
	}
	return errors.Join(err, all.Wait())
}

// Collect implements engine.Collector.
func (e *Engine) Collect(ctx context.Context, j *engine.TaskSpec, a engine.Attempt) ([]engine.Kept, error) {
	arrived := filepath.Join(e.root.JobDir(j), launcher.AttemptName(a.Key)+".outputs")
	drafts := slices.DeleteFunc(task.DraftsIn(arrived, j, a), func(d *task.Draft) bool { return job.IsURL(d.Destination) })
	bucket := launcher.BucketTransport{Folder: jobFolder(j)}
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

// piece is a part of an attempt's output. Its name is END-START, so a listing from an offset finds those that reach past it.
type piece struct {
	url        string
	start, end int64
}

// Logs implements engine.Engine. Where the launcher has written nothing and the service failed the task, the service's own log stands in.
func (e *Engine) Logs(ctx context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	p := parse(handle)
	if p.folder == "" {
		return e.serviceLog(ctx, p, offset)
	}
	r := &pieces{ctx: ctx, storage: e.storage, at: offset}
	size := offset
	err := e.storage.ListFrom(ctx, p.folder+"/logs/"+p.attempt+"/", fmt.Sprintf("%012d", offset+1), func(o blob.Object) error {
		next := piece{url: o.URL}
		_, err := fmt.Sscanf(path.Base(o.URL), "%12d-%12d", &next.end, &next.start)
		// A piece that is still being written is shorter than its name says.
		if err == nil && o.Size == next.end-next.start && next.start <= size {
			r.left = append(r.left, next)
			size = next.end
		}
		return nil
	})
	if size == 0 && err == nil && p.count == 1 {
		if log, err := e.serviceLog(ctx, p, offset); err == nil {
			return log, nil
		}
	}
	return engine.Log{ReadCloser: r, Size: size}, err
}

// serviceLog returns that of a job without a launcher, or of one that failed before its launcher said anything.
func (e *Engine) serviceLog(ctx context.Context, p place, offset int64) (log engine.Log, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	u := e.state(p.resource)
	if u.State == "" {
		if err := e.look(ctx, []place{p}); err != nil {
			return log, err
		}
	}
	if p.folder != "" && (u.State != engine.Failed || e.progress(p) != nil) {
		return log, errors.New("the output is the launcher's")
	}
	return e.platform.Log(ctx, p.resource, u.UnitStatus, offset)
}

// pieces reads each in turn, and passes over what two have in common.
type pieces struct {
	ctx     context.Context
	storage *blob.Client
	left    []piece
	at      int64
	open    io.ReadCloser
}

func (r *pieces) Read(buffer []byte) (n int, err error) {
	for n == 0 && err == nil {
		if r.open == nil {
			if len(r.left) == 0 {
				return 0, io.EOF
			}
			next := r.left[0]
			r.left = r.left[1:]
			if next.end <= r.at {
				continue
			}
			if r.open, err = r.storage.Open(r.ctx, next.url, r.at-next.start); err != nil {
				return 0, err
			}
		}
		if n, err = r.open.Read(buffer); errors.Is(err, io.EOF) {
			err = r.Close()
		}
		r.at += int64(n)
	}
	return n, err
}

func (r *pieces) Close() (err error) {
	if r.open != nil {
		r.open, err = nil, r.open.Close()
	}
	return err
}
