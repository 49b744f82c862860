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

// onRuns completes a command whose first argument is a run's name. It takes only that, unless it has Args of its own.
func (c *cli) onRuns(cmd *cobra.Command, use func(ctx context.Context, runs backend.RunService, name string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = oneArgument
	}
	cmd.ValidArgsFunction = c.completeRun
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		runs, err := c.backend.Runs(cmd.Context())
		if err != nil {
			return err
		}
		return use(cmd.Context(), runs, firstOr(args, ""))
	}
	return cmd
}

// onRun is onRuns for a body that needs the run itself.
func (c *cli) onRun(cmd *cobra.Command, use func(context.Context, backend.RunService, run.Status) error) *cobra.Command {
	return c.onRuns(cmd, func(ctx context.Context, runs backend.RunService, name string) error {
		status, err := runs.Status(ctx, name, backend.Recorded)
		if err != nil {
			return err
		}
		return use(ctx, runs, status)
	})
}

func (c *cli) statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status [RUN]",
		Short:   "Show how a run stands, or list the runs",
		Long:    runHelp,
		Example: "  gonogo status\n  gonogo status sweep --format json",
		Args:    optionalArgument,
	}
	all := cmd.Flags().Bool("all", false, "list every run, not only the newest "+strconv.Itoa(newestRuns))
	return c.onRuns(cmd, func(ctx context.Context, runs backend.RunService, name string) error {
		if cmd.Flags().NArg() > 0 {
			status, err := runs.Status(ctx, name, backend.Inspected)
			return showUnless(c, err, status, (*render.Printer).Status)
		}
		limit := newestRuns
		if *all {
			limit = -1
		}
		list, err := runs.List(ctx, limit)
		return showUnless(c, err, list, (*render.Printer).Runs)
	})
}

func (c *cli) logsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "logs RUN",
		Short:   "Print what a run's tasks wrote",
		Long:    "It prints one task's output as it is, and labels each line where there are several.\n" + runHelp,
		Example: "  gonogo logs sweep --follow\n  gonogo logs sweep --job train --task 3",
	}
	var sel run.Selection
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing until the run ends")
	cmd.Flags().StringVar(&sel.Job, "job", "", "only the job of this `NAME`")
	parsedFlag(cmd, &sel.Task, "task", "only the task with this `INDEX`, from 0", func(text string) (*int, error) {
		if task, err := strconv.Atoi(text); err == nil {
			return &task, nil
		}
		return nil, errors.New("a whole number")
	})
	return c.onRun(cmd, func(ctx context.Context, runs backend.RunService, status run.Status) error {
		if err := sel.Validate(status); err != nil {
			return err
		}
		var out render.LogWriter = render.NewTextLogs(c.stdout, status, sel)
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
}

func (c *cli) fetchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch RUN [FOLDER]",
		Short: "Copy a run's checkpoints, shared folder and kept files here",
		Long: "It works in any state. Under FOLDER, by default the run's id, it writes checkpoints/JOB/TASK, shared, unpublished/JOB/TASK.ATTEMPT\n" +
			"and replaced/JOB/TASK.ATTEMPT. If a file is there with other content, it copies nothing.\n" + runHelp,
		Example: "  gonogo fetch sweep saved",
		Args:    arguments(1, 2),
	}
	overwrite := cmd.Flags().Bool("overwrite", false, "replace the files in FOLDER that differ")
	return c.onRun(cmd, func(ctx context.Context, runs backend.RunService, status run.Status) error {
		fetched, err := runs.Fetch(ctx, status, run.FetchOptions{Folder: cmd.Flags().Arg(1), Overwrite: *overwrite})
		return showUnless(c, err, fetched, (*render.Printer).Fetched)
	})
}

func (c *cli) cancelCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cancel RUN",
		Short: "Stop a run, and wait until its tasks are gone",
		Long: `A task gets SIGTERM, and time to save its work: 5 seconds on this machine, and 20 on a cloud or a cluster. Then it is killed.
Logs and checkpoints are kept, so the run can be resumed. A run that has ended is left as it is.

` + runHelp,
		Example: "  gonogo cancel sweep",
	}
	return c.onRun(cmd, func(ctx context.Context, runs backend.RunService, status run.Status) error {
		if err := runs.Cancel(ctx, status.ID); err != nil {
			return err
		}
		status, err := runs.Status(ctx, status.ID, backend.Recorded)
		return showUnless(c, err, status, (*render.Printer).Summary)
	})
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
		Example: "  gonogo watch sweep\n  gonogo watch --engine dataflow --region us-central1 2026-01-31_09_00_00-1234567890",
	}
	var budget *float64
	c.engineFlag(cmd, &c.options.Engine, "the `ENGINE` of a JOB", func(kind engine.Kind) bool { return kind.Adopt != nil })
	cmd.Flags().StringVar(&c.options.Region, "region", "", "the `REGION` of a JOB")
	offer(cmd, "region", c.regionNames)
	cmd.Flags().StringVar(&c.options.Project, "project", "", projectHelp)
	budgetFlag(cmd, &budget, "cancel a JOB when it has cost `USD`")
	return c.onRuns(cmd, func(ctx context.Context, runs backend.RunService, name string) error {
		name, err := runs.Adopt(ctx, name, budget)
		if err != nil {
			return err
		}
		return c.watch(ctx, runs, name)
	})
}

func (c *cli) watch(ctx context.Context, runs backend.RunService, name string) error {
	dashboard := render.NewDashboard(c.printer(c.progressOutput()))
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
		if name == config.Stdin && isTerminal(c.cfg.Stdin) {
			c.printer(c.stderr).Sayf("Paste the text, then press Ctrl-D.")
		}
		// A log is read through a few buffers that are reused, so collecting sooner costs little.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(56 << 20))
		x, err := c.backend.Explain(cmd.Context(), name)
		return showUnless(c, err, x, (*render.Printer).Explanation)
	}
	return cmd
}
