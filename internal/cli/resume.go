package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

type resumeOptions struct {
	check  *app.Options
	budget *float64
	file   string
	detach bool
}

func (c *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Carry on with a run's unfinished tasks",
		Long: `Resume adopts the tasks of an interrupted run, and runs those that failed, were stopped or were left by a pilot, with their checkpoints.
It attaches to a live run, and does nothing for one that succeeded. The flags of check apply to --file.`,
		Example: "  gonogo resume sweep --budget 10\n  gonogo resume sweep --file more-memory.yaml",
		Args:    oneArgument,
	}
	o := resumeOptions{check: checkFlags(cmd)}
	budgetFlag(cmd, &o.budget, "the run's new total, in `USD`")
	cmd.Flags().StringVar(&o.file, "file", "", "run the unfinished tasks as this repaired `FILE` says")
	cmd.Flags().BoolVar(&o.detach, "detach", false, "leave the run going in the background")
	cmd.Flags().BoolP("yes", "y", false, "do not ask before a repaired run that costs money")
	cmd.RunE = c.withRun(func(ctx context.Context, runs *app.Runs, run app.Status) error {
		if c.server != nil {
			return c.resumeOnServer(ctx, run, o)
		}
		repaired, err := c.repaired(ctx, run, o)
		if yes, _ := cmd.Flags().GetBool("yes"); err == nil && repaired != nil && !yes && !c.confirm(repaired) {
			err = exitNoGo
		}
		if err != nil {
			return err
		}
		said, err := runs.Reopen(ctx, run.ID, o.budget, repaired)
		if err != nil {
			return err
		}
		c.printer(c.stderr).Resumption(said, repaired != nil && run.State != ledger.Succeeded)
		return c.carryOn(ctx, runs, run.ID, o.detach)
	})
	return cmd
}

// repaired returns nil without --file.
func (c *cli) repaired(ctx context.Context, run app.Status, o resumeOptions) (*app.Launch, error) {
	if o.file == "" {
		return nil, nil
	}
	o.check.Engine = cmp.Or(o.check.Engine, run.Engine)
	checker, err := c.app.Checker(*o.check)
	if err != nil {
		return nil, err
	}
	return c.prepare(ctx, checker, o.file, app.RunOptions{Budget: o.budget})
}
