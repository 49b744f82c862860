package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/reader"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
	"github.com/gonogo-run/gonogo/internal/task"
)

// submission is a command that was given to dsub. Its flags are completed as it goes.
type submission struct {
	session
	// id is chosen at once, as dsub does before it waits for other jobs.
	id string
	// files has the script and the table, which are read once: they may be pipes, or change during the wait.
	files   map[string]*source.File
	secrets preflight.FileSecrets
	// storage is billed to the command's project.
	storage *blob.Client
	launch  *run.Prepared
}

// newSubmission reads what a dsub command names. A local file that cannot be read is left for the check to report.
func newSubmission(ctx context.Context, c session) (*submission, error) {
	args := withDefaults(c.args)
	for flag, values := range args {
		if !utf8.ValidString(strings.Join(values, " ")) {
			return nil, fmt.Errorf("the value of --%s is not UTF-8 text", flag)
		}
	}
	s := &submission{
		session: session{c.Session, args},
		files:   map[string]*source.File{},
		secrets: preflight.SecretsExpandedIn(args.Get("command"), args["env"]),
		storage: c.Config.Adapters.Storage().BilledTo(args.Get("user-project")),
	}
	s.nameWithoutTokens()
	s.newID()
	if args.Provider() == dsub.Local && args.Get("image") == "" {
		if _, err := task.WorkingRuntime(ctx); err == nil {
			args["image"] = []string{dsub.DefaultImage}
		}
	}
	for flag, limit := range map[string]int64{"script": source.MaxOtherBytes, "tasks": source.MaxTableBytes} {
		name := args.Get(flag)
		if !strings.HasPrefix(name, "gs://") {
			if file, err := (&field.Input{Files: config.LocalFiles{}}).Open(job.LocalPath(name), limit); err == nil {
				s.files[name] = file
			}
			continue
		}
		content, err := s.storage.Open(ctx, name, 0)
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

// withDefaults lets the environment set gonogo's own flags, so that no script has to change. The budget's is read as in any command.
func withDefaults(given flags) flags {
	args := maps.Clone(given)
	if rules := os.Getenv("GONOGO_IGNORE"); rules != "" && !args.Has("ignore") {
		args["ignore"] = []string{rules}
	}
	url, meantFor := os.Getenv("GONOGO_STAGING"), dsub.Batch
	if strings.HasPrefix(url, "pvc://") {
		meantFor = dsub.Kubernetes
	}
	if url != "" && !args.Has("staging") && args.Provider() == meantFor {
		args["staging"] = []string{url}
	}
	return args
}

// nameWithoutTokens keeps a token out of the name that a job takes from its command, as from TOKEN=... python.
func (s *submission) nameWithoutTokens() {
	command := s.args.Get("command")
	_, own := dsub.Names(s.args.Get("name"), s.args.Get("script"), command)
	command = mask.String(command, slices.Collect(maps.Values(s.secrets.Tokens)))
	_, masked := dsub.Names(s.args.Get("name"), s.args.Get("script"), command)
	if masked != own {
		s.args["name"] = []string{masked}
	}
}

func (s *submission) newID() {
	name, _ := dsub.Names(s.args.Get("name"), s.args.Get("script"), s.args.Get("command"))
	s.id = dsub.JobID(name, tasks.User(s.args.Get("user")), time.Now())
	if s.args.Has("unique-job-id") {
		s.id = dsub.UniqueJobID(uuid.New())
	}
}

// prepare ends the command at a NO-GO, with the last lines that scripts look for.
func (s *submission) prepare(ctx context.Context, live bool) (err error) {
	s.launch, err = s.place(ctx, live)
	if s.launch == nil || s.launch.Plan.Check.Verdict == preflight.Go {
		return err
	}
	checked := s.launch.Plan.Check
	if checked.Verdict == preflight.NoGo {
		s.Printer(s.Stderr).Result(checked)
	}
	for _, f := range checked.Findings {
		if f.Severity == check.Error {
			fmt.Fprintln(s.Stderr, "ValueError:", f.Message)
		}
	}
	return errReported
}

// place checks the command and finds its machines. Only a live check looks at the project and for the inputs.
func (s *submission) place(ctx context.Context, live bool) (*run.Prepared, error) {
	var o preflight.Options
	for _, rules := range s.args["ignore"] {
		o.Ignore = append(o.Ignore, strings.Split(rules, ",")...)
	}
	if !live && !s.args.Has("dry-run") {
		o.Ignore = append(o.Ignore, "quota", "access") // a stored account must not overrule the live one
	}
	c, err := preflight.NewChecker(s.Config, o)
	if err != nil {
		return nil, err
	}
	c.Facts.NoContainer = s.args.Has("dry-run") // which needs no container runtime
	text := s.args.line(dsub.Name, reader.Grammar()) + "\n"
	line := preflight.Sources{Main: &source.File{Name: dsub.Line, Text: text}, Edited: s.files}
	checked := withoutPlaceholders(run.ForLaunch(ctx, s.Config, c, !live).Evaluate("dsub", line))
	checked.Secrets = s.secrets // a $NAME that is left in the line is for the task to expand
	l, err := run.Place(ctx, s.Config, c, checked, run.LaunchOptions{Dry: !live})
	if err == nil && len(l.Specs) > 0 {
		l.Run.ID, l.Run.File = s.id, dsub.Name
		l.Specs[0].Job.Run = s.id
		tasks.Restore(&l.Specs[0]) // its labels hold the id
	}
	return l, err
}

// withoutPlaceholders refuses a name that looks as if something were still to fill it in, as nothing will.
func withoutPlaceholders(r preflight.Result) preflight.Result {
	for i, f := range r.Findings {
		if f.Rule == string(job.Placeholder) {
			f.Severity = check.Error
			f.Message, f.Remedy = "this placeholder would be sent as it is", "write its value, or let the shell expand it"
			r.Verdict, r.Findings[i] = preflight.NoGo, f
		}
	}
	return r
}

func (s *submission) spec() *engine.JobSpec { return &s.launch.Specs[0] }

// skip leaves out the tasks whose outputs all exist, from here on, and returns how many those are.
func (s *submission) skip(ctx context.Context) (int, error) {
	const atOnce = 32 // which hides the delay of each look-up
	stored, err := supervise.ReadTasks(*s.spec())
	if err != nil {
		return 0, err
	}
	isDone := make([]bool, s.spec().Job.Tasks)
	lookUps, ctx := errgroup.WithContext(ctx)
	lookUps.SetLimit(atOnce)
	for i := range isDone {
		lookUps.Go(func() (err error) {
			isDone[i], err = s.hasOutputs(ctx, dsub.TaskOf(stored.Table, i))
			return err
		})
	}
	if err := lookUps.Wait(); err != nil {
		return 0, fmt.Errorf("--skip cannot tell whether an output exists: %w", err)
	}
	var rows dsub.Rows
	skipped := 0
	for i, done := range isDone {
		if done {
			skipped++
		} else if number, err := strconv.Atoi(dsub.TaskOf(stored.Table, i).ID); err == nil { // there is none without a table
			rows = rows.With(number)
		}
	}
	if skipped > 0 && rows != nil {
		s.args["tasks"] = []string{s.args.Get("tasks"), rows.String()}
	}
	return skipped, nil
}

func (s *submission) hasOutputs(ctx context.Context, t dsub.Task) (bool, error) {
	d := tasks.JobOf(s.spec())
	for _, p := range slices.Concat(d.Parameters, t.Parameters) {
		if !p.Kind.IsOutput() || p.Value == "" {
			continue
		}
		if found, err := s.exists(ctx, d.Locate(p.Value), p.Kind.IsFolder()); !found || err != nil {
			return false, err
		}
	}
	return true, nil
}

// exists reports whether a file does, or any that a wildcard matches or a folder holds.
func (s *submission) exists(ctx context.Context, name string, isFolder bool) (found bool, err error) {
	stop := func(string, blob.Object) error { return fs.SkipAll }
	switch folder, pattern := path.Split(name); {
	case !job.IsURL(name):
		err = files.Match(name, func(string) { found = true })
		return found, err
	case isFolder:
		err = s.storage.Walk(ctx, name, "", stop)
	case strings.Contains(pattern, "*"):
		err = s.storage.Walk(ctx, folder, pattern, stop)
	default:
		_, err = s.storage.Stat(ctx, name)
		found = err == nil
	}
	if errors.Is(err, fs.SkipAll) || errors.Is(err, fs.ErrNotExist) {
		return errors.Is(err, fs.SkipAll), nil
	}
	return found, err
}
