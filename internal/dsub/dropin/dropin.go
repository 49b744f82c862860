// Package dropin is the commands dsub, dstat and ddel.
package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/reader"
)

// Programs returns the three.
func Programs() (all []cli.DropIn) {
	for _, p := range []program{
		{"dsub", "Submit a job with dsub's flags, after checking it", dsubHelp, reader.Grammar, session.dsub},
		{"dstat", "Show the tasks of dsub's jobs", dstatHelp, dstatGrammar, session.dstat},
		{"ddel", "Cancel tasks of dsub's jobs", ddelHelp, ddelGrammar, session.ddel},
	} {
		all = append(all, cli.DropIn{Name: p.name, Summary: p.summary, Help: p.help, Run: p.main})
	}
	return all
}

type program struct {
	name, summary, help string
	grammar             func() command.Grammar
	run                 func(session, context.Context) error
}

// session is one call of a program.
type session struct {
	cli.Session
	args flags
}

// usageError is what argparse would refuse.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command whose failure has been printed.
var errReported = errors.New("failed")

// main has dsub's way with errors and exit statuses.
func (p program) main(ctx context.Context, s cli.Session, words []string) int {
	err := p.start(ctx, s, words)
	switch _, isUsage := errors.AsType[usageError](err); {
	case err == nil:
		return 0
	case isUsage:
		usage, _, _ := strings.Cut(p.help, "\n")
		fmt.Fprintf(s.Stderr, "%s\n%s: error: %v\n", usage, p.name, err)
		return 2
	case !errors.Is(err, errReported):
		fmt.Fprintln(s.Stderr, "ValueError:", err)
	}
	return 1
}

func (p program) start(ctx context.Context, s cli.Session, words []string) error {
	args, err := parseArgs(p.grammar(), words)
	switch {
	case args.Has("version") || slices.Contains(words, "--version") || slices.Contains(words, "-v"):
		_, err = fmt.Fprintln(s.Stdout, "dsub version:", dsub.Version)
		return err
	case args.Has("help"):
		fmt.Fprint(s.Stdout, p.help)
		return nil
	case err != nil:
		return usageError{err}
	}
	if err := p.checkProvider(args); err != nil {
		return err
	}
	c := session{s, args}
	if err := c.useCredentials(); err != nil {
		return err
	}
	return p.run(c, ctx)
}

// checkProvider refuses a provider that cannot be used as the flags stand.
func (p program) checkProvider(args flags) error {
	provider := args.Provider()
	var missing []string
	if p.name == "ddel" && len(args["jobs"]) == 0 {
		missing = append(missing, "--jobs")
	}
	if p.name == dsub.Name && provider != dsub.TestFails && args.Get("logging") == "" {
		missing = append(missing, "--logging")
	}
	if provider == dsub.Batch && args.Get("project") == "" {
		missing = append(missing, "--project")
	}
	switch {
	case provider.Retired():
		return usagef("argument --provider: %s is retired, as Cloud Life Sciences closed after 2025-07-08. This command replaces it:\n  %s",
			provider, args.onBatch().line(p.name, p.grammar()))
	case provider.Engine() == "":
		return usagef("argument --provider: invalid choice: '%s' (choose from google-batch, local, kubernetes, slurm)", provider)
	case len(missing) > 0:
		return usagef("the following arguments are required: %s", strings.Join(missing, ", "))
	}
	return nil
}

func (c session) useCredentials() error {
	name := c.args.Get("credentials-file")
	if name == "" {
		return nil
	}
	file, err := filepath.Abs(name)
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		// dsub never opens it, so a script may name one that is long gone.
		fmt.Fprintf(c.Stderr, "warning: %s does not exist, so your default credentials are used\n", file)
		return nil
	}
	return errors.Join(err, os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)) // the supervisor inherits it
}

func (c session) jobs(ctx context.Context) (jobs, error) {
	runs, err := c.Runs(ctx)
	return jobs{runs}, err
}
