package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/render"
)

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
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name, err := c.backend.Adopt(cmd.Context(), args[0], budget)
		if err != nil {
			return err
		}
		return c.watch(cmd.Context(), name)
	}
	return cmd
}

func (c *cli) watch(ctx context.Context, name string) error {
	out := c.progressOutput()
	dashboard := render.NewDashboard(c.printer(out), columns(out))
	for {
		status, err := c.backend.Status(ctx, name, backend.Detailed)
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
