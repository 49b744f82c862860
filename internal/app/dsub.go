package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/gcp"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/launch"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// lookUpsAtOnce hides the delay of each.
const lookUpsAtOnce = 32

// Submission is a command that was given to dsub.
type Submission struct {
	Args command.Args
	// ID is minted at once, as dsub does before it waits for other jobs.
	ID string

	app *App
	// files has the script and the table, which are read once: they may be pipes, or change during the wait.
	files map[string]*source.File
}

// Submission reads what a dsub command names. A local file that cannot be read is left for the check to report.
func (a *App) Submission(ctx context.Context, args command.Args) (*Submission, error) {
	s := &Submission{Args: maps.Clone(args), app: a, files: map[string]*source.File{}}
	for flag, values := range args {
		if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return nil, fmt.Errorf("the value of --%s is not UTF-8 text", flag)
		}
	}
	s.mint()
	for flag, limit := range map[string]int64{"script": source.MaxOtherBytes, "tasks": source.MaxTableBytes} {
		name := args.Get(flag)
		if !strings.HasPrefix(name, "gs://") {
			if file, err := (&field.Input{Files: disk{}}).Open(strings.TrimPrefix(name, "file://"), limit); err == nil {
				s.files[name] = file
			}
			continue
		}
		content, err := s.storage().Open(ctx, name, 0)
		if err == nil {
			s.files[name], err = source.Read(name, content, limit)
			_ = content.Close() // it was only read
		}
		if err != nil {
			return nil, fmt.Errorf("--%s cannot be read: %w", flag, err)
		}
	}
	return s, nil
}

func (s *Submission) storage() gcp.Storage {
	return s.app.Google().BilledTo(s.Args.Get("user-project")).Storage()
}

// DsubUser returns a user as ids and dstat show them. "" is the one who runs this.
func DsubUser(name string) string { return dsub.AsLabel(cmp.Or(name, launch.DsubUser())) }

func (s *Submission) mint() {
	name, _ := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), s.Args.Get("command"))
	if s.ID = dsub.JobID(name, DsubUser(s.Args.Get("user")), time.Now()); s.Args.Has("unique-job-id") {
		s.ID = dsub.UniqueJobID(uuid.New())
	}
}

// Prepare checks and places the command, as Checker.Prepare does a file. Only a live check looks at the project and for the inputs.
func (s *Submission) Prepare(ctx context.Context, live bool) (*Launch, error) {
	var o Options
	for _, rules := range s.Args["ignore"] {
		o.Ignore = append(o.Ignore, strings.Split(rules, ",")...)
	}
	if !live && !s.Args.Has("dry-run") {
		o.Ignore = append(o.Ignore, "quota", "access") // a stored account must not overrule the live one
	}
	c, err := s.app.Checker(o)
	if err != nil {
		return nil, err
	}
	c.facts.NoContainer = s.Args.Has("dry-run")
	line := draft{main: &source.File{Name: dsub.Line, Text: s.Args.Line("dsub") + "\n"}, edited: s.files}
	l, err := c.prepare(ctx, func() Result { return withoutPlaceholders(c.judge("dsub", line)) }, RunOptions{Dry: !live})
	if l != nil {
		l.run.ID, l.run.File = s.ID, "dsub"
	}
	return l, err
}

// withoutPlaceholders refuses a name that looks as if something were still to fill it in, as nothing will.
func withoutPlaceholders(r Result) Result {
	for i, f := range r.Findings {
		if f.Rule == string(job.Placeholder) {
			f.Severity, f.Message, f.Remedy = check.Error, "this placeholder would be sent as it is", "write its value, or let the shell expand it"
			r.Verdict, r.Findings[i] = NoGo, f
		}
	}
	return r
}

// DsubTasks returns a launch's job as dsub knows it, with its tasks.
func (l *Launch) DsubTasks() (*dsub.Job, []dsub.Task, error) {
	spec := l.specs[0]
	table, err := supervise.ReadTasks(spec)
	tasks := make([]dsub.Task, spec.Job.Tasks)
	for i := 0; i < len(tasks) && err == nil; i++ {
		tasks[i] = table.Dsub(i)
	}
	return spec.Job.Dsub, tasks, err
}

// Skip leaves out the tasks whose outputs all exist, from here on. It returns how many those are, and how many are left.
func (s *Submission) Skip(ctx context.Context, l *Launch) (skipped, left int, err error) {
	d, tasks, err := l.DsubTasks()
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
func hasOutput(ctx context.Context, storage gcp.Storage, name string, isFolder bool) (found bool, err error) {
	if !job.IsURL(name) {
		err = files.Match(name, func(string) { found = true })
		return found, err
	}
	prefix, _, isWild := strings.Cut(name, "*")
	if isFolder {
		prefix = strings.TrimSuffix(name, "/") + "/"
	}
	if isFolder || isWild {
		err = storage.List(ctx, prefix, func(o gcp.Object) error {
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

// Submit records a launch under the submission's id, and returns once a supervisor in the background has sent its first tasks.
func (r *Runs) Submit(ctx context.Context, s *Submission, l *Launch) error {
	if err := s.canLog(ctx, l.specs[0].Job.Dsub); err != nil {
		return fmt.Errorf("the logs cannot be written to %s: %w", s.Args.Get("logging"), err)
	}
	// Another dsub may have started in the same hundredth of a second.
	err := os.Mkdir(filepath.Join(r.dir, s.ID), 0o700)
	for ; errors.Is(err, fs.ErrExist); err = os.Mkdir(filepath.Join(r.dir, s.ID), 0o700) {
		time.Sleep(poll / 5)
		s.mint()
	}
	if err != nil {
		return err
	}
	run, lock := l.run, r.lock(s.ID)
	run.ID, run.Created = s.ID, time.Now()
	if j := l.specs[0].Job; j.Cloud == nil && (j.Cluster == nil || j.Cluster.Claim == "") {
		j.Run = s.ID
		j.Dsub.Checkpoints = local.New(r.dir, 0).CheckpointsDir(&j)
	}
	if r.held.Store(s.ID, lock); lock.Lock() != nil {
		return fmt.Errorf("%s cannot be locked; set GONOGO_HOME to a folder on a local disk", lock.Path())
	}
	if err := r.ledger.Create(ctx, run, l.specs); err != nil {
		return err
	}
	if err := r.Detach(ctx, s.ID); err != nil || run.Engine == string(job.Local) {
		return err
	}
	return r.awaitHandover(ctx, s.ID)
}

// canLog finds a folder that cannot be made and a bucket that does not exist. What the caller may not read, the job's account still may.
func (s *Submission) canLog(ctx context.Context, d *dsub.Job) error {
	folder := d.LogFolder() + "/"
	if !job.IsURL(folder) {
		return os.MkdirAll(folder, 0o777)
	}
	err := s.storage().List(ctx, folder+s.ID, func(gcp.Object) error { return fs.SkipAll })
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, gcp.ErrNoCredentials) {
		return err
	}
	return nil
}

// awaitHandover returns an engine's refusal of the whole job. If the engine is slow to answer, the supervisor keeps at it.
func (r *Runs) awaitHandover(ctx context.Context, id string) error {
	for until := time.Now().Add(time.Minute); time.Now().Before(until); time.Sleep(poll) {
		run, err := r.ledger.Find(ctx, id)
		if err != nil {
			return err
		}
		sent := r.ledger.Attempts(ctx, id, 0, func(a ledger.Attempt) error { return map[bool]error{true: fs.SkipAll}[a.Handle != ""] })
		switch {
		case errors.Is(sent, fs.SkipAll):
			return nil
		case run.State == ledger.Failed:
			return errors.New(run.Reason)
		case sent != nil || !run.State.Live():
			return sent
		}
	}
	return nil
}

// JobOutcome returns how a job stands for those who wait for it. Unless whole is set, its first task to fail or be cancelled decides.
func (r *Runs) JobOutcome(ctx context.Context, id string, whole bool) (dsub.Status, error) {
	run, err := r.ledger.Find(ctx, id)
	if errors.Is(err, ledger.ErrNotFound) || err == nil && run.ID != id {
		return "", fmt.Errorf("%s: not found", id)
	} else if err != nil {
		return "", err
	}
	switch {
	case run.State == ledger.Succeeded:
		return dsub.Success, nil
	case run.State == ledger.Failed, !whole && run.Jobs[0].Failed > 0:
		return dsub.Failure, nil
	case !run.State.Live():
		return dsub.Canceled, nil
	}
	withdrawn, err := r.ledger.Withdrawals(ctx, id, 0)
	if err == nil && len(withdrawn) > 0 && !whole {
		var rows []TaskRow
		if rows, err = r.TaskRows(ctx, TaskFilter{Jobs: []string{id}, Statuses: []string{string(dsub.Canceled)}}); len(rows) > 0 {
			return dsub.Canceled, nil
		}
	}
	return dsub.Running, errors.Join(err, r.revive(ctx, run))
}

// revive gives a new supervisor to a run whose own has died, as in a restart of this machine. One that is only just starting is left alone.
func (r *Runs) revive(ctx context.Context, run ledger.Run) error {
	hadOne := run.SupervisorPID != 0 || run.Round == 0 && time.Since(run.Created) > time.Minute
	if !run.State.Live() || !hadOne || run.Served || r.supervised(run.ID) {
		return nil
	}
	// Another process may be doing the same, and its supervisor would keep ours waiting.
	brief, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := r.Detach(brief, run.ID); brief.Err() == nil {
		return err
	}
	return nil
}
