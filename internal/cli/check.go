package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/render"
)

func (c *cli) checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [FILE... | -]",
		Short: "Say GO or NO-GO for job files",
		Long: `Check reads gonogo job files, Batch jobs, Vertex AI custom jobs, AI Platform requests and SkyPilot tasks.
It finds the format from the content, touches no network and runs nothing. FILE is ` + app.JobFileName + ` by default.`,
		Example: "  gonogo check job.json --region us-central1 --account account.yaml",
	}
	options := checkFlags(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		checker, err := c.app.Checker(*options)
		if err != nil {
			return err
		}
		if len(paths) == 0 {
			paths = []string{app.JobFileName}
		}
		var report app.Report
		for _, path := range paths {
			report.Results = append(report.Results, checker.Check(path))
		}
		return c.report(report)
	}
	return cmd
}

// report shows verdicts, and returns the exit status of the worst. As text, what cannot be read is an error message.
func (c *cli) report(report app.Report) error {
	var status exitStatus
	for _, result := range report.Results {
		switch result.Verdict {
		case app.Unreadable:
			status = exitUsage
			c.unreadable(result)
		case app.NoGo:
			status = max(status, exitNoGo)
		case app.Go:
		}
	}
	if err := show(c, report, (*render.Printer).Report); err != nil || status == 0 {
		return err
	}
	return status
}

func (c *cli) unreadable(result app.Result) {
	if c.format == textFormat {
		c.printer(c.stderr).Findings(result.Findings, false)
	}
}

func (c *cli) planCommand() *cobra.Command {
	const topAsText, topAsJSON = 10, 100
	cmd := &cobra.Command{
		Use:   "plan [FILE]",
		Short: "Rank the places where a job can run, by price",
		Long: `Plan tries every machine type, custom shape and region that the file allows, for all its jobs together and within
the account's quota, and counts why the others lost. FILE is ` + app.JobFileName + ` by default.`,
		Example: "  gonogo plan task.yaml --account account.yaml\n  gonogo plan --engine batch --top 3",
		Args:    optionalArgument,
	}
	options := checkFlags(cmd)
	top := cmd.Flags().Int("top", 0, "show the first `N` placements, or all for 0 (default 10 as text, 100 as JSON)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *top < 0 {
			return errors.New("--top must be 0 or more")
		} else if !cmd.Flags().Changed("top") {
			*top = map[outputFormat]int{textFormat: topAsText, jsonFormat: topAsJSON}[c.format]
		}
		checker, err := c.app.Checker(*options)
		if err != nil {
			return err
		}
		plan := checker.Plan(firstOr(args, app.JobFileName), *top)
		switch err := show(c, plan, (*render.Printer).Plan); {
		case err != nil:
			return err
		case plan.Check.Verdict == app.Unreadable:
			c.unreadable(plan.Check)
			return exitUsage
		case len(plan.Placements) == 0:
			return exitNoGo
		}
		return nil
	}
	return cmd
}
