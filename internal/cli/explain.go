package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

func (c *cli) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [FILE | - | RUN]",
		Short: "Say why something failed, and what to do next",
		Long: `It reads any text: one line, a traceback, an API error, an audit log entry, a Cloud Logging export, or a log of any size,
gzipped or not. It names the root cause first, says "unknown" where it does not know, and never repeats a token or a key.
Without an argument it reads standard input. ` + runHelp,
		Example: "  gonogo explain worker.log.gz --account account.yaml\n  kubectl describe pod train-0 | gonogo explain\n  gonogo explain sweep",
		Args:    optionalArgument,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if ids, _ := c.completeRun(cmd, args, typed); typed != "" {
				return ids, cobra.ShellCompDirectiveDefault // which offers files where no run matches
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	options := accountFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := firstOr(args, config.Stdin)
		if name == config.Stdin && isTerminal(c.stdin) {
			c.printer(c.stderr).Sayf("Paste the text, then press Ctrl-D.")
		}
		x, err := c.explain(cmd.Context(), *options, name)
		if err != nil {
			return err
		}
		return show(c, x, (*render.Printer).Explanation)
	}
	return cmd
}

func (c *cli) explain(ctx context.Context, o preflight.Options, name string) (preflight.Explanation, error) {
	if c.server != nil {
		return c.explainOnServer(ctx, name)
	}
	checker, err := preflight.NewChecker(c.app, o)
	if err != nil {
		return preflight.Explanation{}, err
	}
	// A log is read through a few buffers that are reused, so collecting sooner costs little.
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(56 << 20))
	x, err := checker.Explain(name)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, preflight.ErrFolder) {
		return c.explainRun(ctx, checker, name, err)
	}
	return x, err
}

// explainRun takes a name that is no file for a run's.
func (c *cli) explainRun(ctx context.Context, checker preflight.Checker, name string, fileErr error) (x preflight.Explanation, err error) {
	err = c.withRunsFor(ctx, checker, func(runs *run.Runs) error {
		run, err := runs.Status(ctx, name)
		switch {
		case err == nil:
			x, err = runs.Explain(ctx, run)
		case errors.Is(fileErr, preflight.ErrFolder):
			return fileErr
		case strings.Contains(name, " "):
			return errors.New("that is neither a file nor a run; to explain the text itself, pipe it in")
		default:
			return fmt.Errorf("there is no file %s, and %w", name, err)
		}
		return err
	})
	return x, err
}
