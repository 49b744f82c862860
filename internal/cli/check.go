package cli

import (
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/shell"
)

func (c *cli) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH... | - | -- COMMAND...]",
		Short: "Say GO or NO-GO for files, scripts or a command, and fix them",
		Long: `It reads gonogo job files; jobs for Batch, Vertex AI, AI Platform, Dataflow, Kubernetes and SkyPilot; audit log entries;
and scripts that launch with dsub, sky, sbatch, gcloud or Beam.
It finds the format from the content, runs nothing, and without --live touches no network.
A folder stands for the job files under it. PATH is ` + preflight.JobFileName + ` by default.

Launches that it does not read, as in Python or a Makefile, are listed as skipped.

The exit status is 0 for GO, 1 for NO-GO, and 2 for a file that cannot be read.`,
		Example: "  gonogo check job.json --region us-central1 --account account.yaml\n  gonogo check --fix launch.sh\n  gonogo check -- sky launch --infra gcp --gpus A100:3",
	}
	c.checkFlags(cmd)
	fix := cmd.Flags().Bool("fix", false, "make the safe fixes that a second check proves")
	diff := cmd.Flags().Bool("diff", false, "print those fixes as a diff, and change nothing")
	c.unsafeFixesFlag(cmd)
	cmd.Flags().BoolVar(&c.options.Strict, "strict", false, "count a warning as a NO-GO, and fail if a launch is skipped or there is no job")
	cmd.Flags().BoolVar(&c.options.OnlyJobs, "only-jobs", false, "pass over named files that hold no job, as is done in a folder")
	live := cmd.Flags().Bool("live", false, "read the project or the cluster anew, and look for the inputs, buckets and images")
	cmd.MarkFlagsMutuallyExclusive("fix", "diff")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if _, err := jobFile(args); err != nil {
			return err
		}
		targets := preflight.Targets{Paths: args}
		if dash := cmd.ArgsLenAtDash(); len(args) == 0 {
			targets.Paths = []string{preflight.JobFileName}
		} else if dash >= 0 {
			targets.Paths, targets.Command = args[:dash], args[dash:]
		}
		if *fix {
			targets.Fixes = preflight.MakeFixes
		} else if *diff {
			targets.Fixes = preflight.ShowFixes
		}
		report, err := c.backend.Check(cmd.Context(), targets, *live)
		if err != nil {
			return err
		}
		return c.report(report)
	}
	return cmd
}

// report shows verdicts, and returns the exit status of the worst. As text, what cannot be read is an error message.
func (c *cli) report(report preflight.Report) error {
	var status exitStatus
	if report.StrictFault() != "" {
		status = exitNoGo
	}
	var product strings.Builder
	for _, result := range report.Results {
		product.WriteString(result.Fixed)
		if result.Fixed == "" && !result.Saved {
			product.WriteString(result.Diff)
		}
		switch result.Verdict {
		case preflight.Unreadable:
			if !report.Strict || !result.WhollySkipped() {
				status = exitUsage
			}
			c.unreadable(result)
		case preflight.NoGo:
			status = max(status, exitNoGo)
		case preflight.Go:
		}
	}
	var err error
	switch {
	case c.format == sarifFormat:
		err = render.SARIF(c.stdout, report, c.cfg.Adapters.Rules().Declared())
	case c.format == githubFormat:
		err = show(c, report, (*render.Printer).GitHub)
	case c.format == textFormat && product.Len() > 0:
		// A diff or a fixed text has standard output to itself, so that it can be piped.
		c.printer(c.stderr).Report(report)
		_, err = io.WriteString(c.stdout, product.String())
	default:
		err = show(c, report, (*render.Printer).Report)
	}
	if err != nil || status == 0 {
		return err
	}
	return status
}

func (c *cli) unreadable(result preflight.Result) {
	if c.format == textFormat {
		c.printer(c.stderr).Findings(result.Findings, false)
	}
}

func (c *cli) planCommand() *cobra.Command {
	const topAsText, topAsJSON = 10, 100
	cmd := &cobra.Command{
		Use:   "plan [FILE]",
		Short: "Rank the places where a job can run, by price",
		Long: `On Google Cloud it tries every machine type, custom shape and region that the file allows, for all its jobs together and within
the account's quota, and counts why the others lost. On a cluster or this machine it shows where the tasks fit, and how many at once.
The exit status is 1 if there is no placement. ` + fileHelp,
		Example: "  gonogo plan task.yaml --account account.yaml\n  gonogo plan --engine batch --top 3",
		Args:    optionalArgument,
	}
	c.checkFlags(cmd)
	top := cmd.Flags().Int("top", 0, "show the first `N` placements, or all for 0 (default 10 as text, 100 as JSON)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *top < 0 {
			return errors.New("--top must be 0 or more")
		} else if !cmd.Flags().Changed("top") {
			*top = map[string]int{textFormat: topAsText, jsonFormat: topAsJSON}[c.format]
		}
		path, err := jobFile(args)
		if err != nil {
			return err
		}
		plan, err := c.backend.Plan(cmd.Context(), path, *top)
		switch err := showUnless(c, err, plan, (*render.Printer).Plan); {
		case err != nil:
			return err
		case plan.Check.Verdict == preflight.Unreadable:
			c.unreadable(plan.Check)
			return exitUsage
		case len(plan.Placements) == 0:
			return exitNoGo
		}
		return nil
	}
	return cmd
}

func (c *cli) convertCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert FILE | - | -- COMMAND...",
		Short: "Print any job or launch command as a gonogo job file",
		Long: `The job file has the safe fixes that check can prove, such as a current GPU for a retired one.
It refers to the environment's variables, and never holds their values. What it could not carry over is listed on standard error.`,
		Example: "  gonogo convert config.yaml --region us-central1 > gonogo.yaml",
	}
	c.checkFlags(cmd)
	c.unsafeFixesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		checker := c.local.Checker
		var result preflight.Result
		if cmd.ArgsLenAtDash() == 0 && len(args) > 0 {
			result = checker.CheckCommand(args)
		} else if err := oneArgument(cmd, args); err != nil {
			return err
		} else {
			result = checker.Check(args[0])
		}
		conversion, err := checker.Convert(result)
		if err == nil && c.format == textFormat {
			c.printer(c.stderr).Conversion(conversion)
		}
		return showUnless(c, err, conversion, func(p *render.Printer, c preflight.Conversion) { p.Printf("%s", c.JobFile) })
	}
	return cmd
}

func (c *cli) unsafeFixesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&c.options.UnsafeFixes, "unsafe-fixes", false,
		"also make the fixes that change a job's country, shrink it, more than double its price, or reach other jobs")
}

func (c *cli) initCommand() *cobra.Command {
	type written struct {
		File string `json:"file"`
	}
	return &cobra.Command{
		Use:     "init [FOLDER]",
		Short:   "Write a " + preflight.JobFileName + " that runs on this machine as it is",
		Long:    "It asks nothing, and never overwrites a file. The file names the local engine, whatever your default is.",
		Example: "  gonogo init && gonogo run",
		Args:    optionalArgument,
		RunE: func(_ *cobra.Command, args []string) error {
			path, err := preflight.Init(firstOr(args, "."))
			return showUnless(c, err, written{path}, func(p *render.Printer, w written) {
				p.Sayf("Wrote %s. `gonogo run %s` runs it.", w.File, shell.Join([]string{w.File}))
			})
		},
	}
}
