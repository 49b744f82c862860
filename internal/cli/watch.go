package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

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
	var o preflight.Options
	var budget *float64
	cmd.Flags().StringVar(&o.Engine, "engine", "", "the `ENGINE` of a JOB")
	cmd.Flags().StringVar(&o.Region, "region", "", "the `REGION` of a JOB")
	offer(cmd, "engine", engines(job.Batch, job.Vertex, job.Dataflow))
	offer(cmd, "region", c.regionNames)
	cmd.Flags().StringVar(&o.Project, "project", "", projectHelp)
	budgetFlag(cmd, &budget, "cancel a JOB when it has cost `USD`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		if c.server != nil && (budget != nil || o.Engine != "") {
			return errors.New("a server adopts no jobs, so with --server watch takes only a run")
		} else if c.server != nil {
			return c.watchOnServer(ctx, name)
		}
		checker, err := preflight.NewChecker(c.app, o)
		if err != nil {
			return err
		}
		if budget != nil && !run.IsForeign(checker, name) {
			return errors.New("watch does not change a run; `gonogo resume --budget` does")
		}
		return c.withRunsFor(ctx, checker, func(runs *run.Runs) error {
			if run.IsForeign(checker, name) {
				if name, err = runs.Adopt(ctx, checker, name, budget); err == nil {
					err = runs.Detach(ctx, name)
				}
			}
			if err != nil {
				return err
			}
			return c.watch(ctx, runs, name)
		})
	}
	return cmd
}

func (c *cli) watch(ctx context.Context, runs *run.Runs, name string) error {
	run, err := runs.Status(ctx, name)
	if out := c.progressOutput(); err == nil {
		run, err = runs.Refresh(ctx, run.ID, render.NewDashboard(c.printer(out), columns(out)).Show)
	}
	if err != nil {
		return err
	}
	return c.conclude(ctx, runs, run, (*render.Printer).Next)
}
