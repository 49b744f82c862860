package dropin

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/reader"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
	"github.com/gonogo-run/gonogo/internal/task"
)

// submission is a command that was given to dsub.
type submission struct {
	Args flags
	// ID is minted at once, as dsub does before it waits for other jobs.
	ID string

	cfg *config.Config
	// files has the script and the table, which are read once: they may be pipes, or change during the wait.
	files   map[string]*source.File
	secrets preflight.FileSecrets
	// storage is billed to the command's project.
	storage *blob.Client
}

// newSubmission reads what a dsub command names. A local file that cannot be read is left for the check to report.
func newSubmission(ctx context.Context, cfg *config.Config, args flags) (*submission, error) {
	s := &submission{Args: maps.Clone(args), cfg: cfg, files: map[string]*source.File{}}
	for flag, values := range args {
		if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return nil, fmt.Errorf("the value of --%s is not UTF-8 text", flag)
		}
	}
	s.secrets = preflight.SecretsExpandedIn(args.Get("command"), args["env"])
	s.storage = cfg.Adapters.Storage().BilledTo(args.Get("user-project"))
	s.nameWithoutTokens()
	s.mint()
	if args.Provider() == dsub.Local && args.Get("image") == "" {
		if _, err := task.WorkingRuntime(ctx); err == nil {
			s.Args["image"] = []string{dsub.DefaultImage}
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

// nameWithoutTokens keeps a token out of the name that a job takes from its command, as from TOKEN=... python.
func (s *submission) nameWithoutTokens() {
	command := s.Args.Get("command")
	_, own := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), command)
	command = mask.String(command, slices.Collect(maps.Values(s.secrets.Tokens)))
	_, masked := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), command)
	if masked != own {
		s.Args["name"] = []string{masked}
	}
}

func (s *submission) mint() {
	name, _ := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), s.Args.Get("command"))
	s.ID = dsub.JobID(name, tasks.User(s.Args.Get("user")), time.Now())
	if s.Args.Has("unique-job-id") {
		s.ID = dsub.UniqueJobID(uuid.New())
	}
}

// prepare checks and places the command. Only a live check looks at the project and for the inputs.
func (s *submission) prepare(ctx context.Context, live bool) (*run.Launch, error) {
	var o preflight.Options
	for _, rules := range s.Args["ignore"] {
		o.Ignore = append(o.Ignore, strings.Split(rules, ",")...)
	}
	if !live && !s.Args.Has("dry-run") {
		o.Ignore = append(o.Ignore, "quota", "access") // a stored account must not overrule the live one
	}
	c, err := preflight.NewChecker(s.cfg, o)
	if err != nil {
		return nil, err
	}
	c.Facts.NoContainer = s.Args.Has("dry-run") // which needs no container runtime
	text := s.Args.line(dsub.Name, reader.Grammar()) + "\n"
	line := preflight.Sources{Main: &source.File{Name: dsub.Line, Text: text}, Edited: s.files}
	checked := withoutPlaceholders(run.ForLaunch(ctx, s.cfg, c, !live).Evaluate("dsub", line))
	checked = checked.WithSecrets(s.secrets) // a $NAME that is left in the line is for the task to expand
	l, err := run.Place(ctx, s.cfg, c, checked, run.LaunchOptions{Dry: !live})
	if err == nil && len(l.Specs) > 0 {
		l.Run.ID, l.Run.File = s.ID, dsub.Name
		l.Specs[0].Job.Run = s.ID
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

// tasksOf returns a job's tasks, as dsub knows them.
func tasksOf(spec *engine.JobSpec) ([]dsub.Task, error) {
	stored, err := supervise.ReadTasks(*spec)
	if err != nil {
		return nil, err
	}
	all := make([]dsub.Task, spec.Job.Tasks)
	for i := range all {
		all[i] = dsub.TaskOf(stored.Table, i)
	}
	return all, nil
}
