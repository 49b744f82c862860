package cli

import (
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

// newestRuns is how many runs are listed, unless all are asked for.
const newestRuns = 20

// withRuns is for a command that works only on this machine's.
func (c *cli) withRuns(ctx context.Context, use func(*run.Runs) error) error {
	runs, err := c.local.Runs(ctx)
	if err != nil {
		return err
	}
	return use(runs)
}

// withRun is the body of a command whose first argument names a run.
func (c *cli) withRun(use func(context.Context, run.Status) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		status, err := c.backend.Status(cmd.Context(), args[0], backend.Recorded)
		if err != nil {
			return err
		}
		return use(cmd.Context(), status)
	}
}

func (c *cli) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "status [RUN]",
		Short:             "Show how a run stands, or list the runs",
		Long:              runHelp,
		Example:           "  gonogo status\n  gonogo status sweep --format json",
		Args:              optionalArgument,
		ValidArgsFunction: c.completeRun,
	}
	all := cmd.Flags().Bool("all", false, "list every run, not only the newest "+strconv.Itoa(newestRuns))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			status, err := c.backend.Status(cmd.Context(), args[0], backend.Inspected)
			if err != nil {
				return err
			}
			return show(c, status, (*render.Printer).Status)
		}
		limit := newestRuns
		if *all {
			limit = -1
		}
		list, err := c.backend.List(cmd.Context(), limit)
		if err != nil {
			return err
		}
		return show(c, list, (*render.Printer).Runs)
	}
	return cmd
}

type logWriter interface {
	run.Observer
	io.Closer
}

func (c *cli) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "logs RUN",
		Short:             "Print what a run's tasks wrote",
		Long:              "It prints one task's output as it is, and labels each line where there are several.\n" + runHelp,
		Example:           "  gonogo logs sweep --follow\n  gonogo logs sweep --job train --task 3",
		Args:              oneArgument,
		ValidArgsFunction: c.completeRun,
	}
	var sel run.Selection
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until the run ends")
	cmd.Flags().StringVar(&sel.Job, "job", "", "only the job of this `NAME`")
	cmd.Flags().Func("task", "only the task with this `INDEX`, from 0", func(text string) error {
		task, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("it must be a whole number")
		}
		sel.Task = &task
		return nil
	})
	cmd.RunE = c.withRun(func(ctx context.Context, status run.Status) error {
		if err := sel.Validate(status); err != nil {
			return err
		}
		var out logWriter = render.NewTextLogs(c.stdout, status, sel)
		if c.format == jsonFormat {
			out = render.NewJSONLogs(c.stdout)
		}
		c.shown = true
		err := errors.Join(c.backend.Logs(ctx, status, sel, *follow, out), out.Close())
		if err != nil || !*follow {
			return err
		}
		// Output that ends only because nobody supervises the run must not pass for all of it.
		if status, err = c.backend.Status(ctx, status.ID, backend.Recorded); status.State == ledger.Interrupted {
			c.printer(c.stderr).Summary(status)
		}
		return err
	})
	return cmd
}

func (c *cli) fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch RUN [FOLDER]",
		Short: "Copy a run's checkpoints, shared folder and kept files here",
		Long: "It works in any state. Under FOLDER, by default the run's id, it writes checkpoints/JOB/TASK, shared, unpublished/JOB/TASK.ATTEMPT\n" +
			"and replaced/JOB/TASK.ATTEMPT. If a file is there with other content, it copies nothing.\n" + runHelp,
		Example:           "  gonogo fetch sweep saved",
		Args:              arguments(1, 2),
		ValidArgsFunction: c.completeRun,
	}
	overwrite := cmd.Flags().Bool("overwrite", false, "replace the files in FOLDER that differ")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.withRun(func(ctx context.Context, status run.Status) error {
			fetched, err := c.backend.Fetch(ctx, status, run.FetchOptions{Folder: firstOr(args[1:], ""), Overwrite: *overwrite})
			if err != nil {
				return err
			}
			return show(c, fetched, (*render.Printer).Fetched)
		})(cmd, args)
	}
	return cmd
}

func (c *cli) cancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a run, and wait until its tasks are gone",
		Long: `A task gets SIGTERM, and time to save its work: 5 seconds on this machine, and 20 on a cloud or a cluster. Then it is killed.
Logs and checkpoints are kept, so the run can be resumed. A run that has ended is left as it is.

` + runHelp,
		Example:           "  gonogo cancel sweep",
		Args:              oneArgument,
		ValidArgsFunction: c.completeRun,
		RunE: c.withRun(func(ctx context.Context, status run.Status) error {
			status, err := c.backend.Cancel(ctx, status.ID)
			if err != nil {
				return err
			}
			return show(c, status, (*render.Printer).Summary)
		}),
	}
}
