package cli

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

// newestRuns is how many runs are listed, unless all are asked for.
const newestRuns = 20

func (c *cli) withRunsFor(ctx context.Context, checker preflight.Checker, use func(*run.Runs) error) error {
	runs, err := run.Open(ctx, c.app, checker)
	if err != nil {
		return err
	}
	return errors.Join(use(runs), runs.Close())
}

// withRuns opens the runs for a command that has no options of a check.
func (c *cli) withRuns(ctx context.Context, use func(*run.Runs) error) error {
	checker, err := preflight.NewChecker(c.app, preflight.Options{})
	if err != nil {
		return err
	}
	return c.withRunsFor(ctx, checker, use)
}

// withRun is the body of a command whose argument names a run. For one on a server, there are no Runs.
func (c *cli) withRun(use func(context.Context, *run.Runs, run.Status) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if c.server != nil {
			run, err := c.statusOnServer(ctx, args[0], false)
			if err != nil {
				return err
			}
			return use(ctx, nil, run)
		}
		return c.withRuns(ctx, func(runs *run.Runs) error {
			run, err := runs.Status(ctx, args[0])
			if err != nil {
				return err
			}
			return use(ctx, runs, run)
		})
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
	one := c.withRun(func(ctx context.Context, runs *run.Runs, run run.Status) error {
		if c.server == nil {
			run = runs.Inspect(ctx, run)
		}
		return show(c, run, (*render.Printer).Status)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return one(cmd, args)
		}
		limit := newestRuns
		if *all {
			limit = -1
		}
		list, err := c.list(cmd.Context(), limit)
		if err != nil {
			return err
		}
		return show(c, list, (*render.Printer).Runs)
	}
	return cmd
}

func (c *cli) list(ctx context.Context, limit int) (list run.RunList, err error) {
	if c.server != nil {
		return c.listOnServer(ctx, limit)
	}
	err = c.withRuns(ctx, func(runs *run.Runs) error {
		list, err = runs.List(ctx, limit)
		return err
	})
	return list, err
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
		if sel.Task = &task; err != nil {
			return errors.New("it must be a whole number")
		}
		return nil
	})
	cmd.RunE = c.withRun(func(ctx context.Context, runs *run.Runs, status run.Status) error {
		if err := sel.Validate(status); err != nil {
			return err
		}
		var out interface {
			run.Observer
			io.Closer
		} = render.NewLogs(c.stdout, status, sel)
		if c.shown = true; c.format == jsonFormat {
			out = render.NewJSONLogs(c.stdout)
		}
		if c.server != nil {
			feed := api.Feed{Tasks: api.Tasks{Job: sel.Job, Task: sel.Task}, Follow: *follow}
			return errors.Join(c.server.Follow(ctx, status.ID, feed, out), out.Close())
		} else if !*follow {
			return errors.Join(runs.Logs(ctx, status, sel, out.Line), out.Close())
		}
		status, err := runs.Watch(status, sel).Follow(ctx, out, nil)
		if status.State == ledger.Interrupted {
			c.printer(c.stderr).Summary(status)
		}
		return errors.Join(err, out.Close())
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
		return c.withRun(func(ctx context.Context, runs *run.Runs, status run.Status) error {
			fetch := runs.Fetch
			if c.server != nil {
				fetch = c.fetchFromServer
			}
			fetched, err := fetch(ctx, status, run.FetchOptions{Folder: firstOr(args[1:], ""), Overwrite: *overwrite})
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
		RunE: c.withRun(func(ctx context.Context, runs *run.Runs, run run.Status) error {
			run, err := c.cancel(ctx, runs, run)
			if err != nil {
				return err
			}
			return show(c, run, (*render.Printer).Summary)
		}),
	}
}

func (c *cli) cancel(ctx context.Context, runs *run.Runs, status run.Status) (run.Status, error) {
	if c.server != nil {
		return api.Send[run.Status](ctx, c.server, http.MethodPost, api.Path("runs", status.ID, "cancel"), api.Nothing{})
	}
	if err := runs.Cancel(ctx, status.ID); err != nil {
		return status, err
	}
	return runs.Status(ctx, status.ID)
}
