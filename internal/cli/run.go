package cli

import (
	"bufio"
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
)

type runOptions struct {
	check               *app.Options
	budget              *float64
	detach, dryRun, yes bool
}

func (c *cli) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Check a job file, place it, and run it to its end",
		Long: `Run starts nothing on a NO-GO. Tasks run in parallel on this machine, and are recorded in the ledger under $GONOGO_HOME.
Ctrl-C leaves the running tasks going, to be resumed or cancelled. FILE is ` + app.JobFileName + ` by default.`,
		Example: "  gonogo run sweep.yaml\n  gonogo run --detach --budget 5",
		Args:    optionalArgument,
	}
	o := runOptions{check: checkFlags(cmd)}
	budgetFlag(cmd, &o.budget, "stop when the tasks' rates add up to `USD`, instead of the file's budget")
	cmd.Flags().BoolVar(&o.detach, "detach", false, "leave the run going in the background")
	cmd.Flags().BoolVar(&o.dryRun, "dry-run", false, "print what the engine would be sent, and start nothing")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask before a run that costs money")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return c.run(cmd.Context(), firstOr(args, app.JobFileName), o)
	}
	return cmd
}

func (c *cli) run(ctx context.Context, path string, o runOptions) error {
	checker, err := c.app.Checker(*o.check)
	if err != nil {
		return err
	}
	launch, err := checker.Prepare(path, o.budget)
	if launch == nil {
		return err
	}
	checked, progress := launch.Plan.Check, c.printer(c.stderr)
	if checked.Verdict != app.Go {
		return c.report(app.Report{Results: []app.Result{checked}})
	}
	if progress.Result(checked); err != nil {
		return err
	}
	if progress.Placed(launch.Plan); o.dryRun {
		dry, err := launch.DryRun()
		if err != nil {
			return err
		}
		return render.JSON(c.stdout, dry)
	}
	if *launch.Plan.Placements[0].HourlyUSD > 0 && !o.yes && !c.confirm(progress) {
		return exitNoGo
	}
	return withRuns(ctx, func(runs *app.Runs) error {
		id, err := runs.Create(ctx, launch)
		if err != nil {
			return err
		}
		return c.carryOn(ctx, runs, id, o.detach)
	})
}

// confirm asks only where someone can answer.
func (c *cli) confirm(p *render.Printer) bool {
	if columns(c.stdin) == nil || columns(c.stderr) == nil {
		return true
	}
	p.Printf("Start? [y/N] ")
	answer, _ := bufio.NewReader(c.stdin).ReadString('\n')
	return strings.HasPrefix(strings.ToLower(answer), "y")
}

func (c *cli) resumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "resume RUN",
		Short: "Carry on with a run's unfinished tasks",
		Long: `Resume adopts the tasks of an interrupted run, and runs again those that failed or were cancelled, with their checkpoints.
It attaches to a live run, and does nothing for one that succeeded.`,
		Example: "  gonogo resume sweep --budget 10",
		Args:    oneArgument,
	}
	var budget *float64
	budgetFlag(cmd, &budget, "the run's new total, in `USD`")
	detach := cmd.Flags().Bool("detach", false, "leave the run going in the background")
	cmd.RunE = withRun(func(ctx context.Context, runs *app.Runs, run app.Status) error {
		if err := runs.Reopen(ctx, run.ID, budget); err != nil {
			return err
		}
		return c.carryOn(ctx, runs, run.ID, *detach)
	})
	return cmd
}

func (c *cli) superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: app.SuperviseCommand + " RUN", Hidden: true, Args: oneArgument,
		RunE: withRun(func(ctx context.Context, runs *app.Runs, run app.Status) error { return runs.Drive(ctx, run.ID) }),
	}
}

// carryOn takes a run to its end or into the background, and shows how it stands then.
func (c *cli) carryOn(ctx context.Context, runs *app.Runs, id string, detach bool) error {
	var err error
	if detach {
		err = runs.Detach(ctx, id)
	} else {
		err = c.attach(ctx, runs, id)
	}
	status, statusErr := runs.Status(ctx, id)
	if statusErr == nil {
		statusErr = show(c, status, (*render.Printer).Summary)
	}
	if errors.Is(statusErr, syscall.EPIPE) {
		statusErr = nil
	}
	if err = errors.Join(err, statusErr); err == nil && status.State != ledger.Succeeded && (!detach || !status.State.Live()) {
		return exitNoGo
	}
	return err
}

// attach supervises a run and shows its progress, until it ends or the user interrupts.
func (c *cli) attach(ctx context.Context, runs *app.Runs, id string) error {
	status, err := runs.Status(ctx, id)
	if err != nil {
		return err
	}
	watcher := runs.Watch(status, app.Selection{})
	if err := watcher.SkipPast(ctx); err != nil {
		return err
	}
	output := c.stdout
	if c.format == jsonFormat {
		output = c.stderr
	}
	// `gonogo run | head` must not end the supervisor. Ignoring the signal instead would pass that on to the tasks.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	interruptible, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()

	// The signal also ends the display, which may be far behind the tasks.
	var driveErr error
	driven := make(chan struct{})
	go func() {
		defer close(driven)
		if driveErr = runs.Drive(interruptible, id); interruptible.Err() != nil {
			driveErr = nil
		}
	}()
	progress := render.NewProgress(render.NewLogs(output, status, app.Selection{}), c.printer(c.stderr), columns(c.stderr))
	if _, err = watcher.Follow(interruptible, progress, driven); interruptible.Err() != nil {
		err = progress.Status(app.Status{State: ledger.Interrupted})
	}
	<-driven
	return errors.Join(driveErr, err)
}
