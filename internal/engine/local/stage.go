package local

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/gcp"
	"github.com/gonogo-run/gonogo/internal/job"
)

// stage sets the variable of each input and output. It fetches inputs from buckets, and points outputs at drafts.
func (r *runner) stage(ctx context.Context) error {
	for i, f := range slices.Concat(r.Job.Files, r.Attempt.Files) {
		var err error
		switch folder, name := f.Place(); {
		case f.Path == "":
			r.Variables[f.Variable] = ""
		case f.Output:
			var d *Draft
			if d, err = r.draftFor(folder); err != nil {
				return fmt.Errorf("the output %s cannot be written: %w", f.Variable, err)
			}
			d.Named, r.Variables[f.Variable] = append(d.Named, name), filepath.Join(d.Dir, name)
		case job.IsURL(f.Path):
			dir := filepath.Join(r.scratch(), "in", strconv.Itoa(i))
			r.Variables[f.Variable], r.readable = filepath.Join(dir, name), append(r.readable, dir)
			if err = r.download(ctx, f, dir); err != nil {
				return fmt.Errorf("the input %s cannot be fetched: %w", f.Variable, err)
			}
		case strings.ContainsAny(name, "*?"):
			r.Variables[f.Variable], r.readable = f.Path, append(r.readable, folder)
		default:
			r.Variables[f.Variable], r.readable = f.Path, append(r.readable, f.Path)
		}
	}
	return r.makeDataDir()
}

// makeDataDir gives a dsub job's task the folder that its container sees as the data root.
func (r *runner) makeDataDir() error {
	if r.Job.Dsub == nil {
		return nil
	}
	dir := filepath.Join(r.scratch(), "data")
	r.leave(leftover{folder: r.scratch()})
	r.Variables[engine.DataDirVariable], r.writable = dir, append(r.writable, dir)
	return os.MkdirAll(dir, 0o777)
}

// dataMounts returns the options that show a container its data root, and the folders that are mounted in that.
func (r *runner) dataMounts() (args []string, err error) {
	d, dir := r.Job.Dsub, r.Variables[engine.DataDirVariable]
	if d == nil {
		return nil, nil
	}
	args = bind(dir, dsub.DataRoot, "")
	for _, m := range d.Mounts() {
		// One that the runtime made would belong to root.
		if point := filepath.Join(dir, m.Inside()); !exists(point) {
			args, err = append(args, bind(d.Locate(m.Value), dsub.DataRoot+"/"+m.Inside(), ",readonly")...), errors.Join(err, os.MkdirAll(point, 0o777))
		}
	}
	return args, err
}

func (r *runner) scratch() string { return r.engine.path(r.Handle, ".files") }

func (r *runner) download(ctx context.Context, f engine.File, dir string) error {
	r.leave(leftover{folder: r.scratch()})
	folder, name := f.Place()
	if name != "" && !strings.Contains(name, "*") {
		return r.storage().Download(ctx, f.Path, filepath.Join(dir, name))
	}
	count, err := r.storage().DownloadFolder(ctx, folder, name, dir)
	if count == 0 && err == nil {
		return fmt.Errorf("no objects matched %s", f.Path)
	}
	return err
}

// draftFor gives outputs that go to one folder one draft, on the same disk so that they can be renamed into place.
func (r *runner) draftFor(destination string) (*Draft, error) {
	if i := slices.IndexFunc(r.drafts, func(d *Draft) bool { return d.Destination == destination }); i >= 0 {
		return r.drafts[i], nil
	}
	top := r.scratch()
	if near, nearInfo := existingAbove(destination); !job.IsURL(destination) {
		if !nearInfo.IsDir() {
			return nil, fmt.Errorf("%s is not a folder", near)
		}
		if _, home := existingAbove(top); !sameDevice(nearInfo, home) {
			sum := sha256.Sum256([]byte(top))
			top = filepath.Join(near, ".gonogo-"+hex.EncodeToString(sum[:6]))
		}
	}
	r.leave(leftover{folder: top})
	d := &Draft{Dir: filepath.Join(top, "out", strconv.Itoa(len(r.drafts))), Destination: destination}
	r.drafts, r.writable = append(r.drafts, d), append(r.writable, d.Dir)
	return d, os.MkdirAll(d.Dir, 0o777)
}

func existingAbove(path string) (string, os.FileInfo) {
	for {
		info, err := os.Stat(path)
		if err == nil || filepath.Dir(path) == path {
			return path, info
		}
		path = filepath.Dir(path)
	}
}

// publish first records that the task's work is done, so that whoever observes the attempt can finish this if the runner is killed.
func (r *runner) publish(ctx context.Context, started time.Time) error {
	const coarseClock = 20 * time.Millisecond
	for _, f := range slices.Concat(r.Job.Files, r.Attempt.Files) {
		// A task may have spelt out the path itself.
		info, err := os.Stat(f.Path)
		direct := err == nil && (info.ModTime().After(started.Add(-coarseClock)) || !info.Mode().IsRegular())
		if r.Job.Owes(r.Attempt, f) && f.Path != "" && !exists(r.Variables[f.Variable]) && !direct {
			return fmt.Errorf("the task ended well without writing its output $%s (%s)", f.Variable, f.Path)
		}
	}
	if len(r.drafts) == 0 {
		return nil
	}
	text, err := json.Marshal(r.drafts)
	if err != nil {
		return err
	}
	r.note("publishing %s", text)
	if err := Publish(context.WithoutCancel(ctx), r.google, r.drafts); err != nil {
		r.leftovers = slices.DeleteFunc(r.leftovers, func(l leftover) bool { return l.folder != "" })
		return err
	}
	r.note("published all")
	return nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (r *runner) storage() gcp.Storage { return r.google.Storage() }
