package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// startOptions are the flags of the commands that set a run going.
type startOptions struct{ detach, yes, resumes bool }

func startFlags(cmd *cobra.Command) *startOptions {
	o := &startOptions{resumes: cmd.Name() == "resume"}
	cmd.Flags().BoolVar(&o.detach, "detach", false, "leave the run going in the background")
	cmd.Flags().BoolVarP(&o.yes, "yes", "y", false, "do not ask before a run that costs money")
	return o
}

func (c *cli) runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [FILE]",
		Short: "Check a job file, place it, and run it to its end",
		Long: `It starts nothing on a NO-GO. It checks against the project or the cluster as that is now.
For Batch, Vertex AI and Dataflow it then shows the most that the run can cost, and asks.
Elsewhere it asks only at a terminal, if a job has a rate.

Ctrl-C leaves the running tasks going, to be resumed or cancelled.
The exit status is 0 if the run or its pilot succeeded, and 1 if not. ` + fileHelp,
		Example: "  gonogo run sweep.yaml\n  gonogo run --engine batch --budget 20 --detach\n  gonogo run --engine slurm --dry-run",
		Args:    optionalArgument,
	}
	c.checkFlags(cmd)
	o := startFlags(cmd)
	var request backend.LaunchRequest
	budgetFlag(cmd, &request.Budget, "stop when the run has cost `USD`, instead of the file's budget (default $GONOGO_BUDGET or the config file's, if the run has a price)")
	parsedFlag(cmd, &request.Stall, "stall", "stop after `DURATION` without progress or new output", unit.Duration)
	parsedFlag(cmd, &request.Pilot, "pilot", "run only `N` tasks of each job, and project the whole run's time and cost", unit.Count)
	cmd.Flags().BoolVar(&request.Dry, "dry-run", false, "print what the engine would be sent, as JSON, and start nothing")
	cmd.Flags().StringVar(&request.Template, "template", "", "run the server's template of this `NAME`, instead of a file")
	cmd.Flags().StringArrayVar(&request.Parameters, "set", nil, "fill in a template's `NAME=VALUE`; a file's value is its path (repeatable)")
	cmd.Flags().StringVar(&request.Team, "team", "", "as a server's admin, the `TEAM` that pays")
	for _, ofFile := range []string{"budget", "stall", "pilot", "dry-run", "engine", "region"} {
		cmd.MarkFlagsMutuallyExclusive("template", ofFile)
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if request.Template != "" && len(args) > 0 || request.Template == "" && len(request.Parameters) > 0 {
			return errors.New("run takes a file, or else --template with any --set")
		}
		if request.Path, err = jobFile(args); err != nil && request.Template == "" {
			return err
		}
		proposal, err := c.backend.Prepare(cmd.Context(), request)
		return c.start(cmd.Context(), proposal, err, *o)
	}
	return cmd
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
		Example: "  gonogo resume sweep --budget 10\n  gonogo resume sweep --file more-memory.yaml",
	}
	c.checkFlags(cmd)
	o := startFlags(cmd)
	var request backend.ResumeRequest
	budgetFlag(cmd, &request.Budget, "the run's new total, in `USD`")
	cmd.Flags().StringVar(&request.File, "file", "", "run the unfinished tasks as this repaired `FILE` says")
	cmd.Flags().BoolVar(&request.CurrentEnv, "current-env", false, "give the unfinished tasks this shell's environment, instead of the run's")
	return c.onRun(cmd, func(ctx context.Context, runs backend.RunService, status run.Status) error {
		isRepair := request.File != "" && status.State != ledger.Succeeded
		request.Report = func(found run.Resumption) { c.printer(c.stderr).Resumption(found, isRepair) }
		proposal, err := runs.PrepareResume(ctx, status, request)
		return c.start(ctx, proposal, err, *o)
	})
}

func (c *cli) superviseCommand() *cobra.Command {
	cmd := &cobra.Command{Use: task.SuperviseCommand + " RUN", Hidden: true}
	return c.onRun(cmd, func(ctx context.Context, _ backend.RunService, status run.Status) error {
		runs, _ := c.local.Open(ctx) // they are open already
		return runs.Drive(ctx, status.ID)
	})
}

// start shows a proposal's verdict and what it may cost, asks if that is money, and carries the run on.
// A NO-GO ends the command, as does the error that came with the proposal.
func (c *cli) start(ctx context.Context, p backend.Proposal, err error, o startOptions) error {
	progress := c.printer(c.stderr)
	if p.Check != nil {
		if p.Check.Verdict != preflight.Go {
			return c.report(preflight.ReportOf(*p.Check))
		}
		progress.Result(*p.Check)
		progress.Skipped(p.Check.Skipped)
	}
	if err != nil {
		return c.refused(err)
	}
	question := c.present(p)
	if p.DryRun != nil {
		return render.JSON(c.stdout, p.DryRun)
	}
	if question != "" && !o.yes && !c.ask(question) {
		return exitNoGo
	}
	status, err := p.Start()
	if err != nil {
		return c.refused(err)
	}
	return c.carryOn(ctx, status, o)
}

// present shows what a proposal may cost, and returns the question to ask, if there is one.
func (c *cli) present(p backend.Proposal) (question string) {
	switch progress := c.printer(c.stderr); {
	case p.Launch != nil:
		progress.Launch(p.Launch)
		// A rate on this machine bills nobody, so without a terminal that one starts.
		isAttended := isTerminal(c.cfg.Stdin) && isTerminal(c.stderr)
		if p.Launch.Cost != nil || p.Launch.CostsMoney() && isAttended {
			return "Start?"
		}
	case p.Preview != nil:
		progress.Preview(*p.Preview)
		if p.Preview.Most == nil || *p.Preview.Most != 0 {
			return "Start?"
		}
	case p.Remainder != nil:
		progress.Remainder(p.Remainder)
		return "Resume?"
	}
	return ""
}

// ask takes silence for a no.
func (c *cli) ask(question string) bool {
	c.printer(c.stderr).Printf("%s [y/N] ", question)
	answer, err := bufio.NewReader(c.cfg.Stdin).ReadString('\n')
	if answer == "" && err != nil {
		c.printer(c.stderr).Printf("\nNobody answered, so nothing was done; --yes answers in advance.\n")
	}
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

// refused gives a launch that a server's verdict, the allowance or a pause has kept out the exit status of a NO-GO.
func (c *cli) refused(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case ok && refusal.Check != nil:
		return c.report(preflight.ReportOf(*refusal.Check))
	case ok && (refusal.Status == http.StatusPaymentRequired || refusal.Status == http.StatusConflict):
		c.printer(c.stderr).Printf("gonogo: %v\n", err)
		if c.format == jsonFormat {
			c.shown = render.JSON(c.stdout, refusal) == nil
		}
		return exitNoGo
	}
	return err
}

// carryOn takes a run to its end or into the background, and shows how it stands then.
func (c *cli) carryOn(ctx context.Context, status run.Status, o startOptions) error {
	runs, err := c.backend.Runs(ctx)
	if err != nil {
		return err
	}
	if o.detach {
		err = runs.Detach(ctx, status.ID)
	} else {
		err = c.attach(ctx, runs, status, o.resumes)
	}
	status, statusErr := runs.Status(ctx, status.ID, backend.Diagnosed)
	switch {
	case statusErr != nil:
		return cmp.Or(err, statusErr)
	case o.detach && status.State.Live():
		return cmp.Or(err, show(c, status, (*render.Printer).Summary))
	}
	return cmp.Or(err, c.conclude(status, (*render.Printer).Summary))
}

// attach shows a run's progress, until it ends or the user interrupts.
func (c *cli) attach(ctx context.Context, runs backend.RunService, status run.Status, resumed bool) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	logs := render.NewTextLogs(c.progressOutput(), status, run.Selection{})
	progress := render.NewProgress(logs, c.printer(c.stderr))
	err := runs.Attach(ctx, status, resumed, progress)
	if ctx.Err() != nil {
		return progress.Status(run.Status{State: ledger.Interrupted}) // which takes the bars away
	}
	return err
}

// conclude shows a run that is no longer followed, and returns its exit status.
func (c *cli) conclude(status run.Status, asText func(*render.Printer, run.Status)) error {
	if err := show(c, status, asText); err != nil && !errors.Is(err, syscall.EPIPE) {
		return err
	}
	if !status.WentWell() {
		return exitNoGo
	}
	return nil
}
