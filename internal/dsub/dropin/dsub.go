package dropin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/supervise"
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

// dsub checks a command, waits for the jobs before it, and submits the tasks that are still to do.
func (c session) dsub(ctx context.Context) error {
	s, err := newSubmission(ctx, c)
	if err != nil {
		return err
	}
	// What is wrong with the command itself shows at once. Its inputs may only exist after the wait.
	if err := s.prepare(ctx, false); err != nil {
		return err
	}
	if c.args.Get("image") == "" {
		s.warnOfNoImage()
	}
	if err := s.awaitPredecessors(ctx); err != nil {
		fmt.Fprintln(c.Stdout, dsub.NoJob)
		return err
	}
	skipped := 0
	if c.args.Has("skip") {
		if skipped, err = s.skip(ctx); err != nil {
			return err
		}
		if skipped == s.spec().Job.Tasks {
			fmt.Fprintln(c.Stderr, "The job's outputs exist already, so it is skipped.")
			_, err = fmt.Fprintln(c.Stdout, dsub.NoJob)
			return err
		}
		fmt.Fprintf(c.Stderr, "Skipping %s whose outputs exist already.\n", prose.Count(skipped, "task"))
	}
	if c.args.Provider() == dsub.TestFails {
		return errors.New("the provider test-fails refuses every job")
	}
	dry := c.args.Has("dry-run")
	if !dry || skipped > 0 {
		if err := s.prepare(ctx, !dry); err != nil {
			return err
		}
	}
	progress := c.Printer(c.Stderr)
	progress.Result(s.launch.Plan.Check)
	if s.launch.Site.Name != "" {
		progress.Launch(s.launch)
	}
	if dry {
		return s.dryRun()
	}
	return s.submit(ctx)
}

// warnOfNoImage starts as dsub's warning does, which scripts look for.
func (s *submission) warnOfNoImage() {
	const (
		warning = "***WARNING: No Docker image specified."
		onHost  = "run on the host, with its programs and files but without your shell's variables."
	)
	switch {
	case s.args.Provider() == dsub.Local && s.args.Get("image") == "":
		fmt.Fprintln(s.Stderr, warning, "Neither Podman nor Docker works here, so the tasks", onHost)
	case s.args.Provider() == dsub.Slurm:
		fmt.Fprintln(s.Stderr, warning, "The tasks", onHost)
	default:
		fmt.Fprintf(s.Stderr, "%s The default, `%s` will be used.\n", warning, dsub.DefaultImage)
	}
}

func (s *submission) submit(ctx context.Context) error {
	jobs, err := s.jobs(ctx)
	if err != nil {
		return err
	}
	d := tasks.JobOf(s.spec())
	if err := s.canLog(ctx, d.LogFolder()+"/"); err != nil {
		return fmt.Errorf("the logs cannot be written to %s: %w", d.Logging, err)
	}
	if err := s.start(ctx, jobs); err != nil {
		return err
	}
	scope := "--provider " + string(d.Provider)
	if d.Provider == dsub.Batch {
		scope += " --project " + shell.Join([]string{s.args.Get("project")})
	}
	scope += fmt.Sprintf(" --jobs '%s' --users '%s'", s.id, d.User)
	fmt.Fprintf(s.Stderr, "Job properties:\n  job-id: %s\n  job-name: %s\n  user-id: %s\nLaunched job-id: %[1]s\n", s.id, d.Name, d.User)
	if s.args.Has("tasks") {
		fmt.Fprintf(s.Stderr, "%d task(s)\n", s.spec().Job.Tasks)
	}
	fmt.Fprintf(s.Stderr, "Its status:\n  dstat %s --status '*'\nTo cancel it:\n  ddel %[1]s\n", scope)
	// The id comes before the wait, so that a script which gives up on that still has it.
	if _, err := fmt.Fprintln(s.Stdout, s.id); err != nil || !s.args.Has("wait") {
		return err
	}
	err = s.awaitJobs(ctx, []string{s.id}, d.Numbered)
	if err != nil {
		jobs.explainFailure(ctx, s.Printer(s.Stderr), s.id)
	}
	return err
}

// canLog finds a folder that cannot be made and a bucket that does not exist. What the caller may not read, the job's account still may.
func (s *submission) canLog(ctx context.Context, folder string) error {
	if !job.IsURL(folder) {
		return os.MkdirAll(folder, 0o777)
	}
	err := s.storage.List(ctx, folder+s.id, func(blob.Object) error { return fs.SkipAll })
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, gcpapi.ErrNoCredentials) {
		return err
	}
	return nil
}

// start records the run, and returns once a supervisor in the background has sent its first tasks.
func (s *submission) start(ctx context.Context, jobs jobs) error {
	err := jobs.CreateAs(ctx, s.launch, s.id, func(dir string) error { return tasks.SetUp(s.spec(), dir) })
	if errors.Is(err, fs.ErrExist) { // another dsub has started in the same hundredth of a second
		time.Sleep(run.Poll / 5)
		s.newID()
		return s.start(ctx, jobs)
	} else if err != nil {
		return err
	}
	if err := jobs.Detach(ctx, s.id); err != nil || s.args.Provider() == dsub.Local {
		return err
	}
	return jobs.awaitHandover(ctx, s.id)
}

// dryRun writes the request once, then what the first and the last tasks have of their own, and the id.
func (s *submission) dryRun() error {
	dry, err := s.launch.DryRun()
	if err != nil {
		return err
	}
	stored, err := supervise.ReadTasks(*s.spec())
	if err != nil {
		return err
	}
	p, d := s.Printer(s.Stderr), tasks.JobOf(s.spec())
	body, err := engine.ReadDocument(dry.Requests[0].Body)
	if err != nil {
		return err
	}
	if d.Provider == dsub.Local { // its request is the spec, in which these only repeat dsub's own part
		maps.DeleteFunc(body, func(key string, _ any) bool { return among("independent data billing_project", key) })
	}
	p.Heading("The request:")
	if d.Provider == dsub.Batch {
		writeProto(p, body, "")
	} else if err := render.JSON(s.Stderr, body); err != nil {
		return err
	}
	const first = 2
	count := s.spec().Job.Tasks
	p.Heading(prose.Count(count, "task") + ":")
	for i := range count {
		if i < first || i == count-1 {
			writeTask(p, s.id, d, dsub.TaskOf(stored.Table, i))
		} else if i == first {
			p.Printf("  ... %d more\n", count-first-1)
		}
	}
	if p.Err() != nil {
		return p.Err()
	}
	_, err = fmt.Fprintln(s.Stdout, s.id)
	return err
}

func writeTask(p *render.Printer, id string, d *dsub.JobOptions, task dsub.Task) {
	p.Printf("  %s logs to %s\n", strings.TrimSpace("task "+task.ID), render.Safe(d.LogPrefix(id, task, 1)+dsub.WholeLog))
	for _, v := range slices.Concat(d.Parameters, task.Parameters) {
		inside := ""
		if v.Kind.IsPath() && v.Value != "" {
			inside = " as " + dsub.DataRoot + "/" + v.Inside()
		}
		p.Printf("    --%s %s\n", v.Kind, render.Safe(v.Name+"="+v.Value+inside))
	}
}
