package supervise

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

const (
	copiesAtOnce = 16
	// mostUnstartedLogs bounds the logs that say no more than why the whole job could not start.
	mostUnstartedLogs = 100
)

// keepLogs puts a dsub job's logs where its command wants them: when an attempt has ended, and now and then before.
// It comes before the record, so they are there when the end is seen, and a crash repeats it.
func (s *supervisor) keepLogs(ctx context.Context, now time.Time, ending bool) {
	for position, j := range s.jobs {
		d := j.Job.Dsub
		if d == nil {
			continue
		}
		due := j.unlogged
		// On a cloud a task writes its own, and only a failure adds to them.
		if j.unlogged = nil; j.Job.Cloud != nil {
			due = slices.DeleteFunc(due, func(a ledger.Attempt) bool { return a.State == ledger.Succeeded || a.Handle == "" })
		} else if j.loggedAt = cmp.Or(j.loggedAt, now); now.Sub(j.loggedAt) >= d.LogEvery {
			j.loggedAt = now
			for _, a := range j.active {
				if a.State == ledger.Running {
					due = append(due, a.Attempt)
				}
			}
		}
		for task := 0; ending && j.refused && !j.Prepared && task < min(len(j.tasks), mostUnstartedLogs); task++ {
			due = append(due, ledger.Attempt{Key: engine.Key{Run: s.id, Job: position, Task: task, Attempt: 1}, State: ledger.Failed, Reason: s.Stop.Reason})
		}
		if err := errors.Join(s.copyLogs(ctx, j, due), s.keepTaskFolders(ctx, j, due)); err != nil && !s.warned["logs"] {
			s.warned["logs"] = true
			s.tell(ledger.WarningEvent, "the logs cannot be put in %s, and `gonogo logs %s` has them: %v", d.LogFolder(), s.id, err)
		}
	}
}

func (s *supervisor) copyLogs(ctx context.Context, j *jobState, attempts []ledger.Attempt) (err error) {
	if len(attempts) == 0 {
		return nil
	}
	// Elsewhere than on a cloud, dsub.sh leaves the two streams in the task's checkpoint folder.
	checkpoints := j.Job.Dsub.Checkpoints
	if j.Job.Cloud == nil && j.Prepared && checkpoints == "" {
		if checkpoints, err = os.MkdirTemp("", "gonogo-logs"); err != nil {
			return err
		}
		defer os.RemoveAll(checkpoints)
		_, err = s.Engine.Fetch(ctx, &j.Job, checkpoints, "")
	}
	if j.logStore == nil {
		j.logStore = &logStore{gcpapi.NewClient().BilledTo(j.Job.Dsub.UserProject).Storage()}
	}
	var all errgroup.Group
	all.SetLimit(copiesAtOnce)
	for _, a := range attempts {
		for number := a.Key.Attempt; number <= a.Key.Attempt+a.Restarts; number++ {
			prefix := j.Job.Dsub.LogPrefix(s.id, s.tables[a.Key.Job].Dsub(a.Key.Task), number)
			streams := streamsOf(checkpoints, a.Key.Task, number)
			all.Go(func() error {
				if j.Job.Cloud != nil && number < a.Key.Attempt+a.Restarts {
					return nil
				}
				return errors.Join(s.copyWhole(ctx, j, a, prefix+dsub.WholeLog),
					j.logStore.copy(ctx, streams+".stdout", prefix+dsub.StdoutLog), j.logStore.copy(ctx, streams+".stderr", prefix+dsub.StderrLog))
			})
		}
	}
	return errors.Join(err, all.Wait())
}

// copyWhole writes all that the engine has of an attempt, and how it ended.
func (s *supervisor) copyWhole(ctx context.Context, j *jobState, a ledger.Attempt, to string) error {
	var content io.Reader = strings.NewReader("")
	if !a.State.Live() {
		end := fmt.Sprint(ledger.Outcome{State: a.State, Reason: a.Reason})
		if a.State == ledger.Cancelled {
			end = "was " + end
		}
		content = strings.NewReader("gonogo: the task " + end + "\n")
	}
	if a.Handle != "" {
		log, err := s.Engine.Logs(ctx, a.Handle, 0)
		if err != nil {
			return err
		}
		defer log.Close()
		content = io.MultiReader(log, content)
	}
	return j.logStore.put(ctx, to, content)
}

// logStore writes to a path or a gs:// URL.
type logStore struct{ storage gcpapi.Storage }

func (l *logStore) put(ctx context.Context, to string, content io.Reader) error {
	if job.IsURL(to) {
		return l.storage.Put(ctx, to, content)
	}
	return files.Install(to, content, 0o644)
}

// copy leaves an empty log for a stream that was never opened, unless the task itself has written one.
func (l *logStore) copy(ctx context.Context, from, to string) error {
	if file, err := os.Open(from); err == nil && filepath.IsAbs(from) {
		defer file.Close()
		return l.put(ctx, to, file)
	}
	if job.IsURL(to) {
		if _, err := l.storage.Stat(ctx, to); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return l.put(ctx, to, strings.NewReader(""))
}
