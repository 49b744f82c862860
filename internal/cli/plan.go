package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
)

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
			*top = map[outputFormat]int{textFormat: topAsText, jsonFormat: topAsJSON}[c.format]
		}
		path, err := jobFile(args)
		if err != nil {
			return err
		}
		plan, err := c.backend.Plan(cmd.Context(), path, *top)
		if err != nil {
			return err
		}
		switch err := show(c, plan, (*render.Printer).Plan); {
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
