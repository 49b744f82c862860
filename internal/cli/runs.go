package cli

import (
	"context"
	"errors"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

// newestRuns is how many runs are listed, unless all are asked for.
const newestRuns = 20

// withRuns is the body of a command about runs.
func (c *cli) withRuns(use func(context.Context, backend.Runs, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		runs, err := c.backend.Runs(cmd.Context())
		if err != nil {
			return err
		}
		return use(cmd.Context(), runs, args)
	}
}

// withRun is the body of a command whose first argument names a run.
func (c *cli) withRun(use func(context.Context, backend.Runs, run.Status) error) func(*cobra.Command, []string) error {
	return c.withRuns(func(ctx context.Context, runs backend.Runs, args []string) error {
		status, err := runs.Status(ctx, args[0], backend.Recorded)
		if err != nil {
			return err
		}
		return use(ctx, runs, status)
	})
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
	cmd.RunE = c.withRuns(func(ctx context.Context, runs backend.Runs, args []string) error {
		if len(args) > 0 {
			status, err := runs.Status(ctx, args[0], backend.Inspected)
			if err != nil {
				return err
			}
			return show(c, status, (*render.Printer).Status)
		}
		limit := newestRuns
		if *all {
			limit = -1
		}
		list, err := runs.List(ctx, limit)
		if err != nil {
			return err
		}
		return show(c, list, (*render.Printer).Runs)
	})
	return cmd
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
	cmd.RunE = c.withRun(func(ctx context.Context, runs backend.Runs, status run.Status) error {
		if err := sel.Validate(status); err != nil {
			return err
		}
		var out render.Logs = render.NewTextLogs(c.stdout, status, sel)
		if c.format == jsonFormat {
			out = render.NewJSONLogs(c.stdout)
		}
		c.shown = true
		err := errors.Join(runs.Logs(ctx, status, sel, *follow, out), out.Close())
		if err != nil || !*follow {
			return err
		}
		// Output that ends only because nobody supervises the run must not pass for all of it.
		if status, err = runs.Status(ctx, status.ID, backend.Recorded); status.State == ledger.Interrupted {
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
		return c.withRun(func(ctx context.Context, runs backend.Runs, status run.Status) error {
			fetched, err := runs.Fetch(ctx, status, run.FetchOptions{Folder: firstOr(args[1:], ""), Overwrite: *overwrite})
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
		RunE: c.withRun(func(ctx context.Context, runs backend.Runs, status run.Status) error {
			status, err := runs.Cancel(ctx, status.ID)
			if err != nil {
				return err
			}
			return show(c, status, (*render.Printer).Summary)
		}),
	}
}

// watchEvery is the time between two looks at a run.
const watchEvery = 500 * time.Millisecond

func (c *cli) watchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "watch RUN | JOB",
		Short: "Show a run live: tasks, time left, cost, metrics and events",
		Long: "It only looks: Ctrl-C leaves the run as it is. It ends with the run, and its exit status is that of run.\n" +
			"In a job's map, ■ is a task that succeeded, ▶ runs, x failed and · waits.\n" + runHelp + `

JOB is one that something else started on Batch, Vertex AI or Dataflow: its full name, or its id with --engine and --region.
It becomes a run that is supervised in the background, and so is cancelled at its --budget, or if its workers keep failing to start.`,
		Example:           "  gonogo watch sweep\n  gonogo watch --engine dataflow --region us-central1 2026-01-31_09_00_00-1234567890",
		Args:              oneArgument,
		ValidArgsFunction: c.completeRun,
	}
	var budget *float64
	c.engineFlag(cmd, &c.options.Engine, "the `ENGINE` of a JOB", func(kind engine.Kind) bool { return kind.Adopt != nil })
	cmd.Flags().StringVar(&c.options.Region, "region", "", "the `REGION` of a JOB")
	offer(cmd, "region", c.regionNames)
	cmd.Flags().StringVar(&c.options.Project, "project", "", projectHelp)
	budgetFlag(cmd, &budget, "cancel a JOB when it has cost `USD`")
	cmd.RunE = c.withRuns(func(ctx context.Context, runs backend.Runs, args []string) error {
		name, err := runs.Adopt(ctx, args[0], budget)
		if err != nil {
			return err
		}
		return c.watch(ctx, runs, name)
	})
	return cmd
}

func (c *cli) watch(ctx context.Context, runs backend.Runs, name string) error {
	out := c.progressOutput()
	dashboard := render.NewDashboard(c.printer(out), columns(out))
	for {
		status, err := runs.Status(ctx, name, backend.Detailed)
		if err == nil {
			err = dashboard.Show(status)
		}
		switch {
		case err != nil:
			return err
		case !status.State.Live():
			return c.conclude(status, (*render.Printer).Next)
		}
		name = status.ID // a newer run may take its name
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(watchEvery):
		}
	}
}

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
	c.accountFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := firstOr(args, config.Stdin)
		if name == config.Stdin && isTerminal(c.stdin) {
			c.printer(c.stderr).Sayf("Paste the text, then press Ctrl-D.")
		}
		// A log is read through a few buffers that are reused, so collecting sooner costs little.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(56 << 20))
		x, err := c.backend.Explain(cmd.Context(), name)
		if err != nil {
			return err
		}
		return show(c, x, (*render.Printer).Explanation)
	}
	return cmd
}
