package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/run"
)

// lookUpsAtOnce hides the delay of each.
const lookUpsAtOnce = 32

// skip leaves out the tasks whose outputs all exist, from here on. It returns how many those are, and how many are left.
func (s *submission) skip(ctx context.Context, l *run.Launch) (skipped, left int, err error) {
	d := tasks.JobOf(&l.Specs[0])
	all, err := tasksOf(&l.Specs[0])
	if err != nil {
		return 0, 0, err
	}
	wanted := make([]bool, len(all))
	lookUps, ctx := errgroup.WithContext(ctx)
	lookUps.SetLimit(lookUpsAtOnce)
	for i, task := range all {
		lookUps.Go(func() error {
			for _, p := range slices.Concat(d.Parameters, task.Parameters) {
				if !p.Kind.IsOutput() || p.Value == "" {
					continue
				}
				found, err := hasOutput(ctx, s.storage, d.Locate(p.Value), p.Kind.IsFolder())
				if !found || err != nil {
					wanted[i] = true
					return err
				}
			}
			return nil
		})
	}
	if err := lookUps.Wait(); err != nil {
		return 0, 0, fmt.Errorf("--skip cannot tell whether an output exists: %w", err)
	}
	var rows dsub.Rows
	for i, task := range all {
		if wanted[i] {
			number, _ := strconv.Atoi(task.ID) // there is none without a table
			rows = rows.With(number)
			left++
		}
	}
	if left < len(all) && s.Args.Has("tasks") {
		s.Args["tasks"] = []string{s.Args.Get("tasks"), rows.String()}
	}
	return len(all) - left, left, nil
}

// hasOutput reports whether a file exists, or any that a wildcard matches or a folder holds.
func hasOutput(ctx context.Context, storage *blob.Client, name string, isFolder bool) (found bool, err error) {
	if !job.IsURL(name) {
		err = files.Match(name, func(string) { found = true })
		return found, err
	}
	folder, pattern := path.Split(name)
	stop := func(string, blob.Object) error { return fs.SkipAll }
	switch {
	case isFolder:
		err = storage.Walk(ctx, name, "", stop)
	case strings.Contains(pattern, "*"):
		err = storage.Walk(ctx, folder, pattern, stop)
	default:
		_, err = storage.Stat(ctx, name)
		found = err == nil
	}
	if errors.Is(err, fs.SkipAll) || errors.Is(err, fs.ErrNotExist) {
		return errors.Is(err, fs.SkipAll), nil
	}
	return found, err
}
