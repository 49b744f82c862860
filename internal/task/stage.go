package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
)

// stage sets the variable of each input and output. It fetches inputs from buckets, and points outputs at drafts.
func (r *runner) stage(ctx context.Context) error {
	for _, d := range DraftsIn("", &r.Job, r.Attempt) {
		variable := d.Dir
		if err := r.create(d); err != nil {
			return fmt.Errorf("the output %s cannot be written: %w", variable, err)
		}
	}
	for i, f := range r.files() {
		path := f.Path
		switch folder, name := f.Place(); {
		case f.Path == "":
		case f.Output:
			d := r.drafts[slices.IndexFunc(r.drafts, func(d *Draft) bool { return d.Destination == folder })]
			path = filepath.Join(d.Dir, name)
		case job.IsURL(f.Path):
			dir := filepath.Join(r.scratch(), "in", strconv.Itoa(i))
			path = filepath.Join(dir, name)
			r.readable = append(r.readable, dir)
			if err := r.download(ctx, f, dir); err != nil {
				return fmt.Errorf("the input %s cannot be fetched: %w", f.Variable, err)
			}
		case strings.ContainsAny(name, "*?"):
			r.readable = append(r.readable, folder)
		default:
			r.readable = append(r.readable, f.Path)
		}
		r.Variables[f.Variable] = path
	}
	return errors.Join(r.makeDataDir(), r.prepareDrafts(ctx))
}

func (r *runner) prepareDrafts(ctx context.Context) error {
	if len(r.drafts) == 0 {
		return nil
	}
	first, err := r.executor.openPublishLock(r.Handle)
	if err != nil {
		return err
	}
	defer first.Close()
	r.runBegan = changedAt(first.Name()) // by the clock that files have
	r.readEffects()
	if err := r.copyAppended(ctx); err != nil {
		return fmt.Errorf("an output cannot be appended to: %w", err)
	}
	return nil
}

// makeDataDir gives a task its data folder, if the job asks for one.
func (r *runner) makeDataDir() error {
	if r.Job.Data == nil {
		return nil
	}
	dir := filepath.Join(r.scratch(), "data")
	r.useScratch()
	r.Variables[engine.DataDirVariable] = dir
	r.writable = append(r.writable, dir)
	return os.MkdirAll(dir, 0o777)
}

// dataMounts returns the options that show a container its data folder, and the folders that are mounted in that.
func (r *runner) dataMounts() (args []string, err error) {
	data := r.Job.Data
	if data == nil {
		return nil, nil
	}
	dir := r.Variables[engine.DataDirVariable]
	args = bind(dir, data.At, "")
	for _, m := range data.Mounts {
		// One that the runtime made would belong to root.
		if point := filepath.Join(dir, m.Inside); !files.Exists(point) {
			args = append(args, bind(m.Source, data.At+"/"+m.Inside, ",readonly")...)
			err = errors.Join(err, os.MkdirAll(point, 0o777))
		}
	}
	return args, err
}

func (r *runner) scratch() string { return r.Root.path(r.Handle, scratchExtension) }

// useScratch has that folder removed at the end.
func (r *runner) useScratch() {
	if len(r.folders) == 0 {
		r.folders = []string{r.scratch()}
		r.note("folder", strconv.Quote(r.scratch()))
	}
}

func (r *runner) download(ctx context.Context, f engine.TaskFile, dir string) error {
	r.useScratch()
	folder, name := f.Place()
	if name != "" && !strings.Contains(name, "*") {
		return r.executor.storage.Download(ctx, f.Path, filepath.Join(dir, name))
	}
	count, err := r.executor.storage.DownloadFolder(ctx, folder, name, dir)
	if count == 0 && err == nil {
		return fmt.Errorf("no objects matched %s", f.Path)
	}
	return err
}

// checkOutputs returns an error for an output that is missing, or that a process was writing when it was ended.
func (r *runner) checkOutputs(started time.Time, interrupted []string) error {
	const coarseClock = 20 * time.Millisecond
	for _, f := range r.files() {
		if !f.Output || f.Path == "" {
			continue
		}
		// A task may have spelt out the path itself.
		info, err := os.Stat(f.Path)
		direct := err == nil && (info.ModTime().After(started.Add(-coarseClock)) || !info.Mode().IsRegular())
		switch draft := r.Variables[f.Variable]; {
		case r.Job.Owes(r.Attempt, f) && !files.Exists(draft) && !direct:
			return fmt.Errorf("the task ended well without writing its output $%s (%s)", f.Variable, f.Path)
		case slices.Contains(interrupted, files.FollowLinks(draft)):
			return fmt.Errorf("a background process had not finished writing the output $%s; wait for it, or end it, in the script", f.Variable)
		}
	}
	return nil
}

// publish first records that the task's work is done, so that whoever observes the attempt can finish this if the runner is killed.
func (r *runner) publish(ctx context.Context, ranToEnd bool) error {
	if len(r.drafts) == 0 {
		return nil
	}
	r.findRemoved(ranToEnd)
	r.noteDrafts("publishing")
	if err := r.executor.publish(context.WithoutCancel(ctx), r.Handle, r.drafts); err != nil {
		return err
	}
	r.note(publishedLine)
	r.published = true
	for _, path := range besideDrafts(r.drafts) {
		fmt.Fprintln(r.log, "gonogo: the task wrote this outside its outputs, and it is not published:", path)
	}
	return nil
}
