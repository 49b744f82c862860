package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/unit"
)

type runOptions struct {
	check *preflight.Options
	run.LaunchOptions
	detach, yes bool
	// These are for a server.
	template, team string
	parameters     []string
}

func (c *cli) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Check a job file, place it, and run it to its end",
		Long: `It starts nothing on a NO-GO. It checks against the project or the cluster as that is now.
For Batch, Vertex AI and Dataflow it then shows the most that the run can cost, and asks. Elsewhere it asks only at a terminal, if a job has a rate.

Ctrl-C leaves the running tasks going, to be resumed or cancelled. The exit status is 0 if the run or its pilot succeeded, and 1 if not. ` + fileHelp,
		Example: "  gonogo run sweep.yaml\n  gonogo run --engine batch --budget 20 --detach\n  gonogo run --engine slurm --dry-run",
		Args:    optionalArgument,
	}
	o := runOptions{check: c.checkFlags(cmd)}
	budgetFlag(cmd, &o.Budget, "stop when the run has cost `USD`, instead of the file's budget (default $GONOGO_BUDGET or the config file's, if the run has a price)")
	parsedFlag(cmd, &o.Stall, "stall", "stop after `DURATION` without progress or new output", unit.Duration)
	parsedFlag(cmd, &o.Pilot, "pilot", "run only `N` tasks of each job, and project the whole run's time and cost", unit.Count)
	cmd.Flags().BoolVar(&o.detach, "detach", false, detachHelp)
	cmd.Flags().BoolVar(&o.Dry, "dry-run", false, "print what the engine would be sent, as JSON, and start nothing")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, yesHelp)
	cmd.Flags().StringVar(&o.template, "template", "", "run the server's template of this `NAME`, instead of a file")
	cmd.Flags().StringArrayVar(&o.parameters, "set", nil, "fill in a template's `NAME=VALUE`; a file's value is its path (repeatable)")
	cmd.Flags().StringVar(&o.team, "team", "", "as a server's admin, the `TEAM` that pays")
	for _, ofFile := range []string{"budget", "stall", "pilot", "dry-run", "engine", "region"} {
		cmd.MarkFlagsMutuallyExclusive("template", ofFile)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case o.template != "" && len(args) > 0, o.template == "" && len(o.parameters) > 0:
			return errors.New("run takes a file, or else --template with any --set")
		case c.server == nil && (o.template != "" || o.team != ""):
			return errors.New("templates and teams are a server's; name one with --server")
		}
		path, err := jobFile(args)
		switch {
		case err != nil && o.template == "":
			return err
		case c.server != nil:
			return c.runOnServer(cmd.Context(), path, o)
		}
		return c.run(cmd.Context(), path, o)
	}
	return cmd
}

func (c *cli) run(ctx context.Context, path string, o runOptions) error {
	checker, err := preflight.NewChecker(c.app, *o.check)
	if err != nil {
		return err
	}
	launch, err := c.prepare(ctx, checker, path, o.LaunchOptions)
	if err != nil {
		return err
	}
	if o.Dry {
		dry, err := launch.DryRun()
		if err != nil {
			return err
		}
		return render.JSON(c.stdout, dry)
	}
	if !o.yes && !c.confirm(launch) {
		return exitNoGo
	}
	return c.withRunsFor(ctx, checker, func(runs *run.Runs) error {
		id, err := runs.Create(ctx, launch)
		if err != nil {
			return err
		}
		return c.carryOn(ctx, runs, id, o.detach)
	})
}

// prepare checks and places a file, and shows both. A NO-GO ends the command.
func (c *cli) prepare(ctx context.Context, checker preflight.Checker, path string, o run.LaunchOptions) (*run.Launch, error) {
	launch, err := run.Prepare(ctx, c.app, checker, path, o)
	if launch == nil {
		return nil, err
	}
	checked, progress := launch.Plan.Check, c.printer(c.stderr)
	if checked.Verdict != preflight.Go {
		return nil, c.report(preflight.ReportOf(checked))
	}
	progress.Result(checked)
	if progress.Skipped(checked.Skipped); err == nil {
		progress.Launch(launch)
	}
	return launch, err
}

// confirm asks before a launch that costs money. A rate on this machine bills nobody, so without a terminal that one starts.
func (c *cli) confirm(launch *run.Launch) bool {
	return !launch.CostsMoney() || launch.Outlay == nil && !c.attended() || c.ask("Start?")
}

// attended reports whether somebody is there to be asked.
func (c *cli) attended() bool { return isTerminal(c.stdin) && isTerminal(c.stderr) }

// ask takes silence for a no.
func (c *cli) ask(question string) bool {
	c.printer(c.stderr).Printf("%s [y/N] ", question)
	answer, err := bufio.NewReader(c.stdin).ReadString('\n')
	if answer == "" && err != nil {
		c.printer(c.stderr).Printf("\nNobody answered, so nothing was done; --yes answers in advance.\n")
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func (c *cli) superviseCommand() *cobra.Command {
	return &cobra.Command{
		Use: run.SuperviseCommand + " RUN", Hidden: true, Args: oneArgument,
		RunE: c.withRun(func(ctx context.Context, runs *run.Runs, run run.Status) error { return runs.Drive(ctx, run.ID) }),
	}
}

// carryOn takes a run to its end or into the background, and shows how it stands then.
func (c *cli) carryOn(ctx context.Context, runs *run.Runs, id string, detach bool) error {
	var err error
	if detach {
		err = runs.Detach(ctx, id)
	} else {
		err = c.attach(ctx, runs, id)
	}
	status, statusErr := runs.Status(ctx, id)
	if statusErr == nil && detach && status.State.Live() {
		statusErr = show(c, status, (*render.Printer).Summary)
	} else if statusErr == nil {
		statusErr = c.conclude(ctx, runs, status, (*render.Printer).Summary)
	}
	return cmp.Or(err, statusErr)
}

// conclude shows a run that is no longer supervised, a failed one with its diagnosis, and returns its exit status.
func (c *cli) conclude(ctx context.Context, runs *run.Runs, status run.Status, asText func(*render.Printer, run.Status)) error {
	if err := runs.Diagnose(ctx, &status); err != nil {
		c.printer(c.stderr).Error(fmt.Errorf("the logs cannot be read for a diagnosis: %w", err))
	}
	return c.concludeAs(status, asText)
}

func (c *cli) concludeAs(status run.Status, asText func(*render.Printer, run.Status)) error {
	if err := show(c, status, asText); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	if !status.WentWell() {
		return exitNoGo
	}
	return nil
}

// attach supervises a run and shows its progress, until it ends or the user interrupts.
func (c *cli) attach(ctx context.Context, runs *run.Runs, id string) error {
	status, err := runs.Status(ctx, id)
	if err != nil {
		return err
	}
	watcher := runs.Watch(status, run.Glimpse(status))
	if err := watcher.SkipPast(ctx); err != nil {
		return err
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
	progress := render.NewProgress(render.NewLogs(c.progressOutput(), status, run.Selection{}), c.printer(c.stderr), columns(c.stderr))
	if _, err = watcher.Follow(interruptible, progress, driven); interruptible.Err() != nil {
		err = progress.Status(run.Status{State: ledger.Interrupted})
	}
	<-driven
	return errors.Join(driveErr, err)
}
