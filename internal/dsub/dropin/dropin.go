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
func Programs() []cli.DropIn {
	return []cli.DropIn{
		program{"dsub", dsubHelp, reader.Grammar, session.dsub}.dropIn("Submit a job with dsub's flags, after checking it"),
		program{"dstat", dstatHelp, dstatGrammar, session.dstat}.dropIn("Show the tasks of dsub's jobs"),
		program{"ddel", ddelHelp, ddelGrammar, session.ddel}.dropIn("Cancel tasks of dsub's jobs"),
	}
}

type program struct {
	name, help string
	grammar    func() command.Grammar
	run        func(session, context.Context, flags) error
}

type session struct{ cli.Session }

// usageError is what argparse would refuse.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errReported ends a command whose failure has been printed.
var errReported = errors.New("failed")

// dropIn gives the program dsub's way with errors and exit statuses.
func (p program) dropIn(summary string) cli.DropIn {
	run := func(ctx context.Context, s cli.Session, words []string) int {
		err := p.start(ctx, session{s}, words)
		if _, isUsage := errors.AsType[usageError](err); isUsage {
			usage, _, _ := strings.Cut(p.help, "\n")
			fmt.Fprintf(s.Stderr, "%s\n%s: error: %v\n", usage, p.name, err)
			return 2
		}
		if err == nil {
			return 0
		}
		if !errors.Is(err, errReported) {
			fmt.Fprintln(s.Stderr, "ValueError:", err)
		}
		return 1
	}
	return cli.DropIn{Name: p.name, Summary: summary, Help: p.help, Run: run}
}

func (p program) start(ctx context.Context, c session, words []string) error {
	if slices.Contains(words, "--version") || slices.Contains(words, "-v") {
		words = []string{"--version"}
	}
	args, err := parseArgs(p.grammar(), words)
	switch {
	case args.Has("version"):
		_, err = fmt.Fprintln(c.Stdout, "dsub version:", dsub.Version)
		return err
	case args.Has("help"):
		fmt.Fprint(c.Stdout, p.help)
		return nil
	case err != nil:
		return usageError{err}
	}
	if err := p.checkProvider(args); err != nil {
		return err
	}
	if err := c.useCredentials(args.Get("credentials-file")); err != nil {
		return err
	}
	return p.run(c, ctx, args)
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
	case !provider.TakesJobs():
		return usagef("argument --provider: invalid choice: '%s' (choose from google-batch, local, kubernetes, slurm)", provider)
	case len(missing) > 0:
		return usagef("the following arguments are required: %s", strings.Join(missing, ", "))
	}
	return nil
}

func (c session) useCredentials(name string) error {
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
