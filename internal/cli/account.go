package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/render"
)

const projectHelp = "the Google Cloud `PROJECT` (default gcloud's)"

// subjectFlags adds the flags that say which project or cluster is meant.
func subjectFlags(cmd *cobra.Command, engineHelp string) *app.Options {
	o := &app.Options{}
	cmd.Flags().StringVar(&o.Project, "project", "", projectHelp)
	cmd.Flags().StringVar(&o.Engine, "engine", "", engineHelp)
	clusterFlags(cmd, o)
	return o
}

func (c *cli) showCluster(s app.ClusterSnapshot, err error) error {
	if err != nil {
		return err
	}
	return show(c, s, (*render.Printer).Cluster)
}

func (c *cli) accountCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "account",
		Short:   "Read a project's or a cluster's limits, show them, or ask for more quota",
		Example: "  gonogo account pull --project demo-project",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(c.pullCommand(), c.showCommand(), c.requestCommand())
	return cmd
}

func (c *cli) pullCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pull",
		Short:   "Read a project's quota, APIs, billing, permissions, policies and subnets, or a cluster",
		Long:    "Later checks use the snapshot by themselves. A part that you may not read stays unknown.\nWith no project to be found, it reads the cluster that this machine is set up for.",
		Example: "  gonogo account pull --project demo-project\n  gonogo account pull --engine kubernetes --namespace ml",
		Args:    arguments(0, 0),
	}
	o := subjectFlags(cmd, "read the cluster of this `ENGINE`, kubernetes or slurm")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checker, err := c.app.Checker(*o)
		if err != nil {
			return err
		}
		if engine := checker.Cluster(); engine != "" {
			return c.showCluster(checker.PullCluster(cmd.Context(), engine))
		}
		s, err := c.app.Pull(cmd.Context(), o.Project)
		if err != nil {
			return err
		}
		return show(c, s, (*render.Printer).Pulled)
	}
	return cmd
}

func (c *cli) showCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "show", Short: "Show what was last read of a project or a cluster", Example: "  gonogo account show --format json", Args: arguments(0, 0)}
	o := subjectFlags(cmd, "show the cluster of this `ENGINE`, kubernetes or slurm")
	cmd.RunE = func(*cobra.Command, []string) error {
		checker, err := c.app.Checker(*o)
		if err != nil {
			return err
		}
		if engine := checker.Cluster(); engine != "" {
			return c.showCluster(checker.PulledCluster(engine))
		}
		s, err := c.app.Pulled(o.Project)
		if err != nil {
			return err
		}
		return show(c, s, (*render.Printer).Account)
	}
	return cmd
}

func (c *cli) requestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "request [FILE]",
		Short: "Ask Google for the quota that a job file lacks",
		Long: "Request checks the file live, shows each increase, and files them once you agree. The exit status is 1 if one is not eligible, is refused or is left unfiled.\n" +
			"FILE is " + app.JobFileName + " by default.",
		Example: "  gonogo account request train.yaml --email me@example.com",
		Args:    optionalArgument,
	}
	options := checkFlags(cmd)
	email := cmd.Flags().String("email", "", "the `ADDRESS` that Google answers to, which it requires")
	reason := cmd.Flags().String("reason", "", "the `TEXT` that tells Google's reviewers what the quota is for")
	yes := cmd.Flags().BoolP("yes", "y", false, "file them without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		checker, err := c.app.Checker(*options)
		if err != nil {
			return err
		}
		all, err := checker.Increases(cmd.Context(), firstOr(args, app.JobFileName))
		if err != nil {
			return err
		}
		if all.Has(app.Proposed) {
			if c.printer(c.stderr).Increases(all); *email == "" {
				return errors.New("pass --email, as Google files no request without an address")
			}
			if *yes || c.ask("File with Google?") {
				err = c.app.FileIncreases(cmd.Context(), all, *email, *reason)
			}
		}
		if err = errors.Join(err, show(c, all, (*render.Printer).Increases)); err == nil && all.Has(app.Proposed, app.Ineligible, app.Refused) {
			return exitNoGo
		}
		return err
	}
	return cmd
}

func (c *cli) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Show what is ready for each engine, and the command for each gap",
		Long:    "With --engine, the exit status is 1 if that engine is not ready.",
		Example: "  gonogo doctor\n  gonogo doctor --engine batch --project demo-project",
		Args:    arguments(0, 0),
	}
	o := subjectFlags(cmd, "only this `ENGINE`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		checker, err := c.app.Checker(*o)
		if err != nil {
			return err
		}
		up, err := checker.Doctor(cmd.Context())
		if err != nil {
			return err
		}
		if err = show(c, up, (*render.Printer).Checkup); err == nil && o.Engine != "" && up.Engines[0].State == app.Missing {
			return exitNoGo
		}
		return err
	}
	return cmd
}
