package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/shell"
)

const dsubHelp = `usage: dsub --provider PROVIDER --logging PATH (--command TEXT | --script FILE) [FLAG ...]

Checks a job, submits it, and prints its id. This is gonogo's dsub, with the flags of dsub ` + dsub.Version + `.

  --provider google-batch|local|kubernetes|slurm    --project ID    --location REGION
  --name NAME    --image IMAGE    --user NAME    --unique-job-id
  --user-project ID    --credentials-file FILE
  --env, --label NAME=VALUE ...    --mount NAME=gs://BUCKET|file://FOLDER ...
  --input, --input-recursive, --output, --output-recursive [NAME=]PATH ...
  --tasks FILE [M|M-|M-N]    --log-interval TIME    --timeout TIME
  --dry-run    --skip    --after JOB ...    --wait    --summary
  --poll-interval SECONDS    --retries N    --preemptible [N]
  --min-cores N    --min-ram GB    --machine-type TYPE    --cpu-platform NAME
  --regions, --zones NAME ...
  --disk-size GB    --disk-type TYPE    --boot-disk-size GB    --boot-disk-image IMAGE
  --accelerator-type TYPE    --accelerator-count N    --install-gpu-drivers true|false
  --network, --subnetwork NAME    --use-private-address    --block-external-network
  --service-account EMAIL    --scopes SCOPE ...    --enable-stackdriver-monitoring

gonogo adds these, which are written in full:
  --budget USD         stop the job at this cost (default $GONOGO_BUDGET, or the config file's)
  --rate USD           what an hour of a task costs, where there is no list price
  --ignore RULE        switch off a rule of the check, or an area (default $GONOGO_IGNORE)
  --parallelism N      the most tasks at once
  --staging URL        gonogo's own files (default $GONOGO_STAGING, or the logs' bucket)
  --context, --namespace, --queue NAME        for kubernetes
  --partition, --slurm-account, --qos NAME    for slurm

Examples:
  dsub --provider local --logging logs --command 'echo hello' --wait
`

// takeDefaults lets the environment set gonogo's own flags, so that no script has to change. The budget has its default as in any command.
func takeDefaults(args command.Args) {
	if rules := os.Getenv("GONOGO_IGNORE"); rules != "" && !args.Has("ignore") {
		args["ignore"] = []string{rules}
	}
	url, meantFor := os.Getenv("GONOGO_STAGING"), dsub.Batch
	if strings.HasPrefix(url, "pvc://") {
		meantFor = dsub.Kubernetes
	}
	if url != "" && !args.Has("staging") && args.Provider() == meantFor {
		args["staging"] = []string{url}
	}
}

func (c *cli) dsub(ctx context.Context, args command.Args) error {
	takeDefaults(args)
	s, err := dropin.NewSubmission(ctx, c.app, args)
	if err != nil {
		return err
	}
	// What is wrong with the command itself shows at once. Its inputs may only exist after the wait.
	launch, err := c.prepareDsub(ctx, s, false)
	if err != nil {
		return err
	}
	if args.Get("image") == "" {
		c.warnOfNoImage(s)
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
	if args.Provider() == dsub.TestFails {
		return errors.New("the provider test-fails refuses every job")
	}
	dry := args.Has("dry-run")
	if !dry || skipped > 0 {
		if launch, err = c.prepareDsub(ctx, s, !dry); err != nil {
			return err
		}
	}
	progress := c.printer(c.stderr)
	if progress.Result(launch.Plan.Check); launch.Site.Name != "" || launch.Seating != nil {
		progress.Launch(launch)
	}
	if dry {
		return c.dsubDryRun(s, launch)
	}
	return c.withRuns(ctx, func(runs *run.Runs) error { return c.submit(ctx, runs, s, launch) })
}

// warnOfNoImage starts as dsub's warning does, which scripts look for.
func (c *cli) warnOfNoImage(s *dropin.Submission) {
	const (
		warning = "***WARNING: No Docker image specified."
		onHost  = "run on the host, with its programs and files but without your shell's variables."
	)
	switch {
	case !s.OnHost():
		fmt.Fprintf(c.stderr, "%s The default, `%s` will be used.\n", warning, dsub.DefaultImage)
	case s.Args.Provider() == dsub.Local:
		fmt.Fprintln(c.stderr, warning, "Neither Podman nor Docker works here, so the tasks", onHost)
	default:
		fmt.Fprintln(c.stderr, warning, "The tasks", onHost)
	}
}

// prepareDsub ends the command at a NO-GO, with the last lines that scripts look for.
func (c *cli) prepareDsub(ctx context.Context, s *dropin.Submission, live bool) (*run.Launch, error) {
	launch, err := s.Prepare(ctx, live)
	if launch == nil || launch.Plan.Check.Verdict == preflight.Go {
		return launch, err
	}
	if checked := launch.Plan.Check; checked.Verdict == preflight.NoGo {
		c.printer(c.stderr).Result(checked)
	}
	for _, f := range launch.Plan.Check.Findings {
		if f.Severity == check.Error {
			fmt.Fprintln(c.stderr, "ValueError:", f.Message)
		}
	}
	return nil, exitNoGo
}

func (c *cli) dsubDryRun(s *dropin.Submission, launch *run.Launch) error {
	dry, err := launch.DryRun()
	if err != nil {
		return err
	}
	d, tasks, err := dropin.DsubTasks(launch)
	if err == nil {
		err = c.printer(c.stderr).DsubDryRun(dry.Requests[0], s.ID, d, tasks)
	}
	if err == nil {
		_, err = fmt.Fprintln(c.stdout, s.ID)
	}
	return err
}

func (c *cli) submit(ctx context.Context, runs *run.Runs, s *dropin.Submission, launch *run.Launch) error {
	if err := (dropin.Jobs{Runs: runs}).Submit(ctx, s, launch); err != nil {
		return err
	}
	d, tasks, err := dropin.DsubTasks(launch)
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
