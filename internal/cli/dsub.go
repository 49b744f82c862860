package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
)

const dsubHelp = `usage: dsub --provider PROVIDER --logging PATH (--command TEXT | --script FILE) [FLAG ...]

Checks a job and submits it, and prints its id. This is gonogo's dsub: it takes the flags of dsub ` + dsub.Version + `.

  --provider google-batch|local|kubernetes|slurm    --project ID    --location REGION
  --name NAME    --image IMAGE    --user NAME    --unique-job-id    --user-project ID    --credentials-file FILE
  --env, --label NAME=VALUE ...    --mount NAME=gs://BUCKET|file://FOLDER ...
  --input, --input-recursive, --output, --output-recursive [NAME=]PATH ...
  --tasks FILE [M|M-|M-N]    --log-interval TIME    --timeout TIME
  --dry-run    --skip    --after JOB ...    --wait    --summary    --poll-interval SECONDS    --retries N    --preemptible [N]
  --min-cores N    --min-ram GB    --machine-type TYPE    --cpu-platform NAME    --regions, --zones NAME ...
  --disk-size GB    --disk-type TYPE    --boot-disk-size GB    --boot-disk-image IMAGE
  --accelerator-type TYPE    --accelerator-count N    --install-gpu-drivers true|false
  --network, --subnetwork NAME    --use-private-address    --block-external-network
  --service-account EMAIL    --scopes SCOPE ...    --enable-stackdriver-monitoring

gonogo adds these, which are written in full:
  --budget USD         stop the job when it has cost this much (default $GONOGO_BUDGET)
  --rate USD           what an hour of a task costs, where there is no list price
  --ignore RULE        switch off a rule of the check, or an area (default $GONOGO_IGNORE)
  --parallelism N      the most tasks at once
  --staging URL        where gonogo keeps its own files (default $GONOGO_STAGING, else in the bucket of the logs)
  --context, --namespace, --queue NAME    for kubernetes
  --partition, --account, --qos NAME      for slurm
`

// waitPoll is how often a wait looks at the ledger. That costs nothing, so --poll-interval only spaces what is printed.
const waitPoll = 100 * time.Millisecond

// dropIns are the programs whose names gonogo answers to.
var dropIns = []string{"dsub", "dstat", "ddel"}

// usageError is what argparse would refuse, with status 2.
type usageError struct{ error }

func (c *cli) dsubCommands() []*cobra.Command {
	return []*cobra.Command{
		c.dropIn("dsub", "Submit a job with dsub's flags, after checking it", dsubHelp, c.dsub),
		c.dropIn("dstat", "Show the tasks of dsub's jobs", dstatHelp, c.dstat),
		c.dropIn("ddel", "Cancel tasks of dsub's jobs", ddelHelp, c.ddel),
		c.linksCommand(),
	}
}

// dropIn gives a command dsub's way with flags, errors and exit statuses.
func (c *cli) dropIn(name, short, help string, run func(context.Context, command.Args) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " [FLAG...]", Short: short, DisableFlagParsing: true,
		// Its jobs are always this machine's, whatever server other commands go to.
		PersistentPreRunE: func(*cobra.Command, []string) error { return nil },
	}
	cmd.SetHelpFunc(func(*cobra.Command, []string) { fmt.Fprint(c.stdout, help) })
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if slices.Contains(words, "--version") || slices.Contains(words, "-v") {
			words = []string{"--version"}
		}
		args, err := command.ParseArgs(name, words)
		switch {
		case args.Has("version"):
			_, err = fmt.Fprintln(c.stdout, "dsub version:", dsub.Version)
			return err
		case args.Has("help"):
			return cmd.Help()
		case err != nil:
			err = usageError{err}
		default:
			if err = settleProvider(name, args); err == nil {
				err = run(cmd.Context(), args)
			}
		}
		if _, isUsage := errors.AsType[usageError](err); isUsage {
			fmt.Fprintf(c.stderr, "%s\n%s: error: %v\n", strings.SplitN(help, "\n", 2)[0], name, err)
			return exitUsage
		} else if _, isStatus := errors.AsType[exitStatus](err); err != nil && !isStatus {
			fmt.Fprintln(c.stderr, "ValueError:", err)
			return exitNoGo
		}
		return err
	}
	return cmd
}

func providerOf(args command.Args) dsub.Provider {
	return dsub.Provider(cmp.Or(args.Get("provider"), string(dsub.Batch)))
}

// settleProvider refuses a provider that cannot be used as the flags stand, and takes on its credentials.
func settleProvider(program string, args command.Args) error {
	var missing []string
	provider := providerOf(args)
	for flag, needed := range map[string]bool{"project": provider == dsub.Batch, "logging": program == "dsub" && provider != dsub.TestFails, "jobs": program == "ddel"} {
		if needed && args.Get(flag) == "" {
			missing = append(missing, "--"+flag)
		}
	}
	switch slices.Sort(missing); {
	case provider.Retired():
		return usageError{fmt.Errorf("argument --provider: %s is retired, as Cloud Life Sciences closed after 2025-07-08. This command replaces it:\n  %s", provider, args.OnBatch().Line(program))}
	case !slices.Contains(dsub.Providers(), provider):
		return usageError{fmt.Errorf("argument --provider: invalid choice: '%s' (choose from google-batch, local, kubernetes, slurm)", provider)}
	case len(missing) > 0:
		return usageError{fmt.Errorf("the following arguments are required: %s", strings.Join(missing, ", "))}
	case args.Get("credentials-file") == "":
		return nil
	}
	// The supervisor inherits it.
	file, err := filepath.Abs(args.Get("credentials-file"))
	return errors.Join(err, os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file))
}

// takeDefaults lets the environment set gonogo's own flags, so that no script has to change. A price and a bucket are only Batch's.
func takeDefaults(args command.Args) {
	for _, flag := range []string{"budget", "staging", "ignore"} {
		if value := os.Getenv("GONOGO_" + strings.ToUpper(flag)); value != "" && !args.Has(flag) && (flag == "ignore" || providerOf(args) == dsub.Batch || flag == "budget" && args.Has("rate")) {
			args[flag] = []string{value}
		}
	}
}

func (c *cli) dsub(ctx context.Context, args command.Args) error {
	takeDefaults(args)
	s, err := c.app.Submission(ctx, args)
	if err != nil {
		return err
	}
	// What is wrong with the command itself shows at once. Its inputs may only exist after the wait.
	launch, err := c.prepareDsub(ctx, s, false)
	if err != nil {
		return err
	}
	if err := c.awaitPredecessors(ctx, args); err != nil {
		fmt.Fprintln(c.stdout, dsub.NoJob)
		return err
	}
	skipped := 0
	if args.Has("skip") {
		var left int
		if skipped, left, err = s.Skip(ctx, launch); err != nil {
			return err
		} else if left == 0 {
			fmt.Fprintln(c.stderr, "The job's outputs exist already, so it is skipped.")
			_, err = fmt.Fprintln(c.stdout, dsub.NoJob)
			return err
		}
		fmt.Fprintf(c.stderr, "Skipping %s whose outputs exist already.\n", prose.Count(skipped, "task"))
	}
	if providerOf(args) == dsub.TestFails {
		return errors.New("the provider test-fails refuses every job")
	}
	dry := args.Has("dry-run")
	if !dry || skipped > 0 {
		if launch, err = c.prepareDsub(ctx, s, !dry); err != nil {
			return err
		}
	}
	progress := c.printer(c.stderr)
	if progress.Result(launch.Plan.Check); launch.Outlay != nil || launch.Seating != nil {
		progress.Launch(launch)
	}
	if provider := providerOf(args); args.Get("image") == "" && (provider == dsub.Batch || provider == dsub.Kubernetes) {
		progress.Printf("warning: there is no --image, so the tasks run in %s\n", dsub.DefaultImage)
	}
	if dry {
		return c.dsubDryRun(s, launch)
	}
	return c.withRuns(ctx, func(runs *app.Runs) error { return c.submit(ctx, runs, s, launch) })
}

// prepareDsub ends the command at a NO-GO, with the last lines that scripts look for.
func (c *cli) prepareDsub(ctx context.Context, s *app.Submission, live bool) (*app.Launch, error) {
	launch, err := s.Prepare(ctx, live)
	if launch == nil || launch.Plan.Check.Verdict == app.Go {
		return launch, err
	}
	if checked := launch.Plan.Check; checked.Verdict == app.NoGo {
		c.printer(c.stderr).Result(checked)
	}
	for _, f := range launch.Plan.Check.Findings {
		if f.Severity == check.Error {
			fmt.Fprintln(c.stderr, "ValueError:", f.Message)
		}
	}
	return nil, exitNoGo
}

func (c *cli) dsubDryRun(s *app.Submission, launch *app.Launch) error {
	dry, err := launch.DryRun()
	if err != nil {
		return err
	}
	d, tasks, err := launch.DsubTasks()
	if err == nil {
		err = c.printer(c.stderr).DsubDryRun(dry.Requests[0], s.ID, d, tasks)
	}
	if err == nil {
		_, err = fmt.Fprintln(c.stdout, s.ID)
	}
	return err
}

func (c *cli) submit(ctx context.Context, runs *app.Runs, s *app.Submission, launch *app.Launch) error {
	if err := runs.Submit(ctx, s, launch); err != nil {
		return err
	}
	d, tasks, err := launch.DsubTasks()
	if err != nil {
		return err
	}
	scope := "--provider " + string(d.Provider)
	if d.Provider == dsub.Batch {
		scope += " --project " + shell.Join([]string{s.Args.Get("project")})
	}
	scope += fmt.Sprintf(" --jobs '%s' --users '%s'", s.ID, d.User)
	fmt.Fprintf(c.stderr, "Job properties:\n  job-id: %s\n  job-name: %s\n  user-id: %s\nLaunched job-id: %[1]s\n", s.ID, d.Name, d.User)
	if s.Args.Has("tasks") {
		fmt.Fprintf(c.stderr, "%d task(s)\n", len(tasks))
	}
	fmt.Fprintf(c.stderr, "Its status:\n  dstat %s --status '*'\nTo cancel it:\n  ddel %[1]s\n", scope)
	// The id comes before the wait, so that a script which gives up on that still has it.
	if _, err := fmt.Fprintln(c.stdout, s.ID); err != nil || !s.Args.Has("wait") {
		return err
	}
	err = c.awaitJobs(ctx, runs, []string{s.ID}, s.Args, d.Numbered)
	if status, statusErr := runs.Status(ctx, s.ID); err != nil && statusErr == nil {
		c.explainFailure(ctx, runs, status)
	}
	return err
}

func (c *cli) explainFailure(ctx context.Context, runs *app.Runs, status app.Status) {
	p := c.printer(c.stderr)
	const most = 5
	rows, _ := runs.TaskRows(ctx, app.TaskFilter{Jobs: []string{status.ID}, Statuses: []string{string(dsub.Failure)}, Limit: most}) // the failure is what to report
	if p.FailedAttempts(rows); status.State.Live() {
		p.Printf("Its other tasks go on.\n")
	} else if status.Reason != "" && len(rows) == 0 {
		p.Printf("%s: %s\n", status.State, status.Reason)
	}
	if status.State == ledger.Failed || status.Jobs[0].Tasks.Failed > 0 {
		if x, err := runs.Explain(ctx, status); err == nil {
			p.Explanation(x)
		}
	}
	p.Printf("`gonogo resume %s` runs only the tasks that have not succeeded.\n", status.ID)
}

func (c *cli) awaitPredecessors(ctx context.Context, args command.Args) error {
	ids := slices.DeleteFunc(slices.Clone(args["after"]), func(id string) bool { return id == dsub.NoJob })
	if len(ids) == 0 {
		return nil
	} else if args.Has("dry-run") {
		fmt.Fprintf(c.stderr, "A real run would wait for: %s.\n", strings.Join(ids, ", "))
		return nil
	}
	err := c.withRuns(ctx, func(runs *app.Runs) error { return c.awaitJobs(ctx, runs, ids, args, false) })
	if err != nil {
		fmt.Fprintln(c.stderr, "A job named by --after did not succeed, so nothing was submitted.")
	}
	return err
}

// awaitJobs returns when all have succeeded, or one has not.
func (c *cli) awaitJobs(ctx context.Context, runs *app.Runs, ids []string, args command.Args, whole bool) error {
	fmt.Fprintf(c.stderr, "Waiting for: %s.\n", strings.Join(ids, ", "))
	var shown time.Time
	for left := ids; len(left) > 0; {
		var running, ended []string
		var failure error
		for _, id := range left {
			switch status, err := runs.JobOutcome(ctx, id, whole); {
			case err != nil:
				return err
			case status == dsub.Running:
				running = append(running, id)
			case status != dsub.Success:
				failure = exitNoGo
				fallthrough
			default:
				ended = append(ended, fmt.Sprintf("  %s: %s\n", id, status))
			}
		}
		if args.Has("summary") && (len(ended) > 0 || time.Since(shown) >= pollInterval(args)) {
			rows, err := runs.TaskRows(ctx, app.TaskFilter{Jobs: ids})
			if shown = time.Now(); err != nil {
				return err
			}
			_ = render.Dstat(c.stderr, rows, render.SummaryView, "text") // it is only progress
		}
		if fmt.Fprint(c.stderr, strings.Join(ended, "")); failure != nil {
			return failure
		}
		if left = running; len(left) > 0 {
			time.Sleep(waitPoll)
		}
	}
	return nil
}

func pollInterval(args command.Args) time.Duration {
	return time.Duration(args.Int("poll-interval", 10)) * time.Second
}
