// Package dropin is what the commands dsub, dstat and ddel do.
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

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// Submission is a command that was given to dsub.
type Submission struct {
	Args command.Args
	// ID is minted at once, as dsub does before it waits for other jobs.
	ID string

	cfg *config.Config
	// files has the script and the table, which are read once: they may be pipes, or change during the wait.
	files   map[string]*source.File
	secrets preflight.Secrets
}

// NewSubmission reads what a dsub command names. A local file that cannot be read is left for the check to report.
func NewSubmission(ctx context.Context, cfg *config.Config, args command.Args) (*Submission, error) {
	s := &Submission{Args: maps.Clone(args), cfg: cfg, files: map[string]*source.File{}}
	for flag, values := range args {
		if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return nil, fmt.Errorf("the value of --%s is not UTF-8 text", flag)
		}
	}
	s.secrets = preflight.SecretsExpandedIn(args.Get("command"), args["env"])
	s.nameWithoutTokens()
	s.mint()
	if args.Provider() == dsub.Local && args.Get("image") == "" {
		if _, err := local.WorkingRuntime(ctx); err == nil {
			s.Args["image"] = []string{dsub.DefaultImage}
		}
	}
	for flag, limit := range map[string]int64{"script": source.MaxOtherBytes, "tasks": source.MaxTableBytes} {
		name := args.Get(flag)
		if !strings.HasPrefix(name, "gs://") {
			if file, err := (&field.Input{Files: config.Disk{}}).Open(dsub.LocalPath(name), limit); err == nil {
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

// nameWithoutTokens keeps a token out of the name that a job takes from its command, as from TOKEN=... python.
func (s *Submission) nameWithoutTokens() {
	command := s.Args.Get("command")
	_, own := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), command)
	_, masked := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), mask.String(command, slices.Collect(maps.Values(s.secrets.Tokens))))
	if masked != own {
		s.Args["name"] = []string{masked}
	}
}

// OnHost reports whether the tasks will run outside any container.
func (s *Submission) OnHost() bool {
	provider := s.Args.Provider()
	return s.Args.Get("image") == "" && (provider == dsub.Local || provider == dsub.Slurm)
}

func (s *Submission) storage() gcpapi.Storage {
	return s.cfg.Google().BilledTo(s.Args.Get("user-project")).Storage()
}

// DsubUser returns a user as ids and dstat show them. "" is the one who runs this.
func DsubUser(name string) string { return tasks.User(name) }

func (s *Submission) mint() {
	name, _ := dsub.Names(s.Args.Get("name"), s.Args.Get("script"), s.Args.Get("command"))
	if s.ID = dsub.JobID(name, DsubUser(s.Args.Get("user")), time.Now()); s.Args.Has("unique-job-id") {
		s.ID = dsub.UniqueJobID(uuid.New())
	}
}

// Prepare checks and places the command, as Checker.Prepare does a file. Only a live check looks at the project and for the inputs.
func (s *Submission) Prepare(ctx context.Context, live bool) (*run.Launch, error) {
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
	c.Facts.NoContainer = s.Args.Has("dry-run")
	line := preflight.Draft{Main: &source.File{Name: dsub.Line, Text: s.Args.Line("dsub") + "\n"}, Edited: s.files}
	checked := withoutPlaceholders(run.ForLaunch(ctx, s.cfg, c, !live).Evaluate("dsub", line))
	checked = checked.WithSecrets(s.secrets) // a $NAME that is left in the line is for the task to expand
	l, err := run.Place(ctx, s.cfg, c, checked, run.LaunchOptions{Dry: !live})
	if l != nil {
		l.Run.ID, l.Run.File = s.ID, "dsub"
	}
	if l != nil && len(l.Specs) > 0 {
		l.Specs[0].Job.Run = s.ID
		tasks.Restore(&l.Specs[0])
	}
	return l, err
}

// withoutPlaceholders refuses a name that looks as if something were still to fill it in, as nothing will.
func withoutPlaceholders(r preflight.Result) preflight.Result {
	for i, f := range r.Findings {
		if f.Rule == string(job.Placeholder) {
			f.Severity, f.Message, f.Remedy = check.Error, "this placeholder would be sent as it is", "write its value, or let the shell expand it"
			r.Verdict, r.Findings[i] = preflight.NoGo, f
		}
	}
	return r
}

// DsubTasks returns a launch's job as dsub knows it, with its tasks.
func DsubTasks(l *run.Launch) (*dsub.Job, []dsub.Task, error) {
	spec := l.Specs[0]
	table, err := supervise.ReadTasks(spec)
	all := make([]dsub.Task, spec.Job.Tasks)
	for i := 0; i < len(all) && err == nil; i++ {
		all[i] = dsub.TaskOf(table.Table, i)
	}
	return tasks.JobOf(&spec), all, err
}
