package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

func isCluster(kind engine.Kind) bool { return kind.Supports.OnCluster() }

// subjectFlags adds the flags that say which project or cluster is meant.
func (c *cli) subjectFlags(cmd *cobra.Command, engineHelp string, wanted func(engine.Kind) bool) {
	o := &c.options
	cmd.Flags().StringVar(&o.Project, "project", "", projectHelp)
	c.engineFlag(cmd, &o.Engine, engineHelp, wanted)
	c.clusterFlags(cmd)
}

func (c *cli) showCluster(s snapshot.ClusterSnapshot, err error) error {
	if err != nil {
		return err
	}
	return show(c, s, (*render.Printer).Cluster)
}

func (c *cli) accountCommand() *cobra.Command {
	return parent(&cobra.Command{
		Use:     "account",
		Short:   "Read or show a project's or a cluster's limits, or ask for more",
		Example: "  gonogo account pull --project demo-project",
	}, c.pullCommand(), c.showCommand(), c.requestCommand())
}

func (c *cli) pullCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pull",
		Short: "Read a project or a cluster, for later checks",
		Long: `Of a project it reads quota, APIs, billing, permissions, policies and subnets; of a cluster, nodes, limits and rights.
Later checks use the snapshot by themselves. A part that you may not read stays unknown.
With no project to be found, it reads the cluster that this machine is set up for.`,
		Example: "  gonogo account pull --project demo-project\n  gonogo account pull --engine kubernetes --namespace ml",
		Args:    noArguments,
	}
	c.subjectFlags(cmd, "read the cluster of this `ENGINE`: %s", isCluster)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		subject, err := c.subject()
		if err != nil {
			return err
		}
		if kind, ok := subject.Cluster(); ok {
			return c.showCluster(subject.PullCluster(cmd.Context(), kind))
		}
		s, err := snapshot.Pull(cmd.Context(), c.cfg, "", subject.Project)
		if err != nil {
			return err
		}
		return show(c, s, (*render.Printer).Pulled)
	}
	return cmd
}

func (c *cli) showCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "show",
		Short:   "Show what was last read of a project or a cluster",
		Example: "  gonogo account show --format json\n  gonogo account show --engine slurm",
		Args:    noArguments,
	}
	c.subjectFlags(cmd, "show the cluster of this `ENGINE`: %s", isCluster)
	cmd.RunE = func(*cobra.Command, []string) error {
		subject, err := c.subject()
		if err != nil {
			return err
		}
		if kind, ok := subject.Cluster(); ok {
			return c.showCluster(subject.PulledCluster(kind))
		}
		s, err := snapshot.Pulled(c.cfg, "", subject.Project)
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
		Long: "It checks the file live, shows each increase, and files them once you agree. The exit status is 1 if one is not eligible, is refused or is left unfiled.\n" +
			fileHelp,
		Example: "  gonogo account request train.yaml --email me@example.com",
		Args:    optionalArgument,
	}
	c.checkFlags(cmd)
	email := cmd.Flags().String("email", "", "the `ADDRESS` that Google answers to, which it requires")
	reason := cmd.Flags().String("reason", "", "the `TEXT` that tells Google's reviewers what the quota is for")
	yes := cmd.Flags().BoolP("yes", "y", false, "file them without asking")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path, err := jobFile(args)
		if err != nil {
			return err
		}
		checker, err := c.local.Checker()
		if err != nil {
			return err
		}
		all, err := checker.Increases(cmd.Context(), c.cfg, path)
		if err != nil {
			return err
		}
		if all.Has(cloud.Proposed) {
			c.printer(c.stderr).Increases(all)
			if *email == "" {
				return errors.New("pass --email, as Google files no request without an address")
			}
			if *yes || c.ask("File with Google?") {
				err = all.File(cmd.Context(), *email, *reason)
			}
		}
		err = errors.Join(err, show(c, all, (*render.Printer).Increases))
		if err == nil && all.Has(cloud.Proposed, cloud.Ineligible, cloud.Refused) {
			return exitNoGo
		}
		return err
	}
	return cmd
}

func (c *cli) doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Show what each engine still needs, and the command for it",
		Long:    "It reads the project and any cluster anew, as `gonogo account pull` does. With --engine, the exit status is 1 if that engine is not ready.",
		Example: "  gonogo doctor\n  gonogo doctor --engine batch --project demo-project",
		Args:    noArguments,
	}
	c.subjectFlags(cmd, "only this `ENGINE`", nil)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		subject, err := c.subject()
		if err != nil {
			return err
		}
		up, err := doctor.Examine(cmd.Context(), subject)
		if err != nil {
			return err
		}
		err = show(c, up, (*render.Printer).Checkup)
		if err == nil && subject.Engine != "" && up.Engines[0].State == engine.Missing {
			return exitNoGo
		}
		return err
	}
	return cmd
}

func (c *cli) subject() (snapshot.Subject, error) {
	checker, err := c.local.Checker()
	o := checker.Options
	return snapshot.Subject{Config: c.cfg, Project: o.Project, Engine: o.Engine, Context: o.Context, Namespace: o.Namespace}, err
}
