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

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/run"
)

// lookUpsAtOnce hides the delay of each.
const lookUpsAtOnce = 32

// Skip leaves out the tasks whose outputs all exist, from here on. It returns how many those are, and how many are left.
func (s *Submission) Skip(ctx context.Context, l *run.Launch) (skipped, left int, err error) {
	d, tasks, err := DsubTasks(l)
	if err != nil {
		return 0, 0, err
	}
	storage, wanted := s.storage(), make([]bool, len(tasks))
	all, ctx := errgroup.WithContext(ctx)
	all.SetLimit(lookUpsAtOnce)
	for i, task := range tasks {
		all.Go(func() error {
			for _, p := range slices.Concat(d.Parameters, task.Parameters) {
				if p.Kind.Area() != "output" || p.Value == "" {
					continue
				}
				found, err := hasOutput(ctx, storage, d.Locate(p.Value), p.Kind.IsFolder())
				if wanted[i] = !found; !found || err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err := all.Wait(); err != nil {
		return 0, 0, fmt.Errorf("--skip cannot tell whether an output exists: %w", err)
	}
	var rows dsub.Rows
	for i, task := range tasks {
		if number, _ := strconv.Atoi(task.ID); wanted[i] {
			rows, left = rows.With(number), left+1
		}
	}
	if left < len(tasks) && s.Args.Has("tasks") {
		s.Args["tasks"] = []string{s.Args.Get("tasks"), rows.String()}
	}
	return len(tasks) - left, left, nil
}

// hasOutput reports whether a file exists, or any that a wildcard matches or a folder holds.
func hasOutput(ctx context.Context, storage gcpapi.Storage, name string, isFolder bool) (found bool, err error) {
	if !job.IsURL(name) {
		err = files.Match(name, func(string) { found = true })
		return found, err
	}
	prefix, _, isWild := strings.Cut(name, "*")
	if isFolder {
		prefix = strings.TrimSuffix(name, "/") + "/"
	}
	if isFolder || isWild {
		err = storage.List(ctx, prefix, func(o gcpapi.Object) error {
			if matches, _ := path.Match(name, o.URL); matches || isFolder && !strings.HasSuffix(o.URL, "/") {
				return fs.SkipAll
			}
			return nil
		})
		found = errors.Is(err, fs.SkipAll)
	} else {
		_, err = storage.Stat(ctx, name)
		found = err == nil
	}
	if found || errors.Is(err, fs.ErrNotExist) {
		return found, nil
	}
	return false, err
}
