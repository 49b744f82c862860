package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
)

type resumeOptions struct {
	check                   *preflight.Options
	budget                  *float64
	file                    string
	detach, yes, currentEnv bool
}

func (c *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Carry on with a run's unfinished tasks",
		Long: `It adopts the tasks of an interrupted run, and runs again those that a restart has killed.
Of a run that has ended, it runs the tasks that failed, were stopped or were left by a pilot, with their checkpoints.
It attaches to a live run, and does nothing for one that succeeded.

The tasks get the environment that the run began with. For Batch, Vertex AI and Dataflow it checks the rest against the project
as that is now, shows the most that it can cost, and asks. Only --account, --as-of and --ignore apply to that check.

With --file it checks and asks as run does, with all the flags of check. ` + runHelp,
		Example:           "  gonogo resume sweep --budget 10\n  gonogo resume sweep --file more-memory.yaml",
		Args:              oneArgument,
		ValidArgsFunction: c.completeRun,
	}
	o := resumeOptions{check: c.checkFlags(cmd)}
	budgetFlag(cmd, &o.budget, "the run's new total, in `USD`")
	cmd.Flags().StringVar(&o.file, "file", "", "run the unfinished tasks as this repaired `FILE` says")
	cmd.Flags().BoolVar(&o.currentEnv, "current-env", false, "give the unfinished tasks this shell's environment, instead of the run's")
	cmd.Flags().BoolVar(&o.detach, "detach", false, detachHelp)
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, yesHelp)
	cmd.RunE = c.withRun(func(ctx context.Context, runs *run.Runs, status run.Status) error {
		if c.server != nil {
			return c.resumeOnServer(ctx, status, o)
		}
		var repaired *run.Launch
		var err error
		if o.file != "" {
			repaired, err = c.agreeToRepair(ctx, status, o)
		} else {
			err = c.checkRest(ctx, runs, status, o)
		}
		if err != nil {
			return err
		}
		said, err := runs.Reopen(ctx, status.ID, run.Resume{Budget: o.budget, Repaired: repaired, CurrentEnv: o.currentEnv})
		if err != nil {
			return err
		}
		c.printer(c.stderr).Resumption(said, repaired != nil && status.State != ledger.Succeeded)
		return c.carryOn(ctx, runs, status.ID, o.detach)
	})
	return cmd
}

func (c *cli) checkRest(ctx context.Context, runs *run.Runs, run run.Status, o resumeOptions) error {
	rest, err := runs.Remainder(ctx, run, o.budget, *o.check)
	if err != nil {
		return err
	}
	return c.agreeToRest(rest, o)
}

// agreeToRest shows the verdict on the rest of a run on a cloud and what it may cost, and asks as a new run does.
func (c *cli) agreeToRest(rest *run.Remainder, o resumeOptions) error {
	if rest == nil {
		return nil
	}
	if rest.Check.Verdict != preflight.Go {
		return c.report(preflight.Report{Results: []preflight.Result{rest.Check}})
	}
	progress := c.printer(c.stderr)
	progress.Result(rest.Check)
	progress.Remainder(rest)
	if !o.yes && !c.ask("Resume?") {
		return exitNoGo
	}
	return nil
}

// agreeToRepair checks and places the repaired file, and asks as a new run does.
func (c *cli) agreeToRepair(ctx context.Context, status run.Status, o resumeOptions) (*run.Launch, error) {
	o.check.Engine = cmp.Or(o.check.Engine, status.Engine)
	checker, err := preflight.NewChecker(c.app, *o.check)
	if err != nil {
		return nil, err
	}
	repaired, err := c.prepare(ctx, checker, o.file, run.LaunchOptions{Budget: o.budget})
	if err == nil && !o.yes && !c.confirm(repaired) {
		return nil, exitNoGo
	}
	return repaired, err
}
