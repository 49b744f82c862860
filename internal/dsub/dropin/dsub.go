package dropin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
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

// takeDefaults lets the environment set gonogo's own flags, so that no script has to change. The budget's is read as in any command.
func takeDefaults(args flags) {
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

func (c session) dsub(ctx context.Context, args flags) error {
	takeDefaults(args)
	s, err := newSubmission(ctx, c.Config, args)
	if err != nil {
		return err
	}
	// What is wrong with the command itself shows at once. Its inputs may only exist after the wait.
	launch, err := c.prepare(ctx, s, false)
	if err != nil {
		return err
	}
	if args.Get("image") == "" {
		c.warnOfNoImage(s.Args)
	}
	if err := c.awaitPredecessors(ctx, args); err != nil {
		fmt.Fprintln(c.Stdout, dsub.NoJob)
		return err
	}
	skipped := 0
	if args.Has("skip") {
		var left int
		if skipped, left, err = s.skip(ctx, launch); err != nil {
			return err
		}
		if left == 0 {
			fmt.Fprintln(c.Stderr, "The job's outputs exist already, so it is skipped.")
			_, err = fmt.Fprintln(c.Stdout, dsub.NoJob)
			return err
		}
		fmt.Fprintf(c.Stderr, "Skipping %s whose outputs exist already.\n", prose.Count(skipped, "task"))
	}
	if args.Provider() == dsub.TestFails {
		return errors.New("the provider test-fails refuses every job")
	}
	dry := args.Has("dry-run")
	if !dry || skipped > 0 {
		if launch, err = c.prepare(ctx, s, !dry); err != nil {
			return err
		}
	}
	progress := c.Printer(c.Stderr)
	progress.Result(launch.Plan.Check)
	if launch.Site.Name != "" {
		progress.Launch(launch)
	}
	if dry {
		return c.dryRun(launch)
	}
	return c.submit(ctx, s, launch)
}

// warnOfNoImage starts as dsub's warning does, which scripts look for.
func (c session) warnOfNoImage(args flags) {
	const (
		warning = "***WARNING: No Docker image specified."
		onHost  = "run on the host, with its programs and files but without your shell's variables."
	)
	switch {
	case args.Provider() == dsub.Local && args.Get("image") == "":
		fmt.Fprintln(c.Stderr, warning, "Neither Podman nor Docker works here, so the tasks", onHost)
	case args.Provider() == dsub.Slurm:
		fmt.Fprintln(c.Stderr, warning, "The tasks", onHost)
	default:
		fmt.Fprintf(c.Stderr, "%s The default, `%s` will be used.\n", warning, dsub.DefaultImage)
	}
}

// prepare ends the command at a NO-GO, with the last lines that scripts look for.
func (c session) prepare(ctx context.Context, s *submission, live bool) (*run.Launch, error) {
	launch, err := s.prepare(ctx, live)
	if launch == nil || launch.Plan.Check.Verdict == preflight.Go {
		return launch, err
	}
	if checked := launch.Plan.Check; checked.Verdict == preflight.NoGo {
		c.Printer(c.Stderr).Result(checked)
	}
	for _, f := range launch.Plan.Check.Findings {
		if f.Severity == check.Error {
			fmt.Fprintln(c.Stderr, "ValueError:", f.Message)
		}
	}
	return nil, errReported
}

func (c session) submit(ctx context.Context, s *submission, launch *run.Launch) error {
	jobs, err := c.jobs(ctx)
	if err != nil {
		return err
	}
	if err := jobs.submit(ctx, s, launch); err != nil {
		return err
	}
	d := tasks.JobOf(&launch.Specs[0])
	scope := "--provider " + string(d.Provider)
	if d.Provider == dsub.Batch {
		scope += " --project " + shell.Join([]string{s.Args.Get("project")})
	}
	scope += fmt.Sprintf(" --jobs '%s' --users '%s'", s.ID, d.User)
	fmt.Fprintf(c.Stderr, "Job properties:\n  job-id: %s\n  job-name: %s\n  user-id: %s\nLaunched job-id: %[1]s\n", s.ID, d.Name, d.User)
	if s.Args.Has("tasks") {
		fmt.Fprintf(c.Stderr, "%d task(s)\n", launch.Specs[0].Job.Tasks)
	}
	fmt.Fprintf(c.Stderr, "Its status:\n  dstat %s --status '*'\nTo cancel it:\n  ddel %[1]s\n", scope)
	// The id comes before the wait, so that a script which gives up on that still has it.
	if _, err := fmt.Fprintln(c.Stdout, s.ID); err != nil || !s.Args.Has("wait") {
		return err
	}
	err = c.awaitJobs(ctx, []string{s.ID}, s.Args, d.Numbered)
	if err != nil {
		c.explainFailure(ctx, jobs, s.ID)
	}
	return err
}
