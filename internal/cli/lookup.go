package cli

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/snapshot"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// lookupFlags gives a command the flags and the body that gpus and machines share.
func lookupFlags[T any](c *cli, cmd *cobra.Command, find func(lookup.Filter) (T, error), asText func(*render.Printer, T)) *lookup.Filter {
	f, flags := &lookup.Filter{}, cmd.Flags()
	flags.StringVar(&f.Region, "region", "", "only what this `REGION` or zone offers")
	c.engineFlag(cmd, &f.Engine, "only what this `ENGINE` accepts: %s", func(kind engine.Kind) bool {
		return kind.Supports.OnCloud() && !kind.Supports.Pipelines
	})
	flags.StringVar(&f.AsOf, "as-of", "", asOfHelp)
	flags.BoolVar(&f.Spot, "spot", false, "go by the Spot price")
	flags.BoolVar(&f.All, "all", false, "include what is retired or deprecated")
	parsedFlag(cmd, &f.MaxPrice, "max-price", "at most `USD` an hour", unit.Positive)
	offer(cmd, "region", c.regionNames)
	cmd.Args = optionalArgument
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		f.Name = firstOr(args, "")
		list, err := find(*f)
		return showUnless(c, err, list, asText)
	}
	return f
}

func (c *cli) gpusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "gpus [NAME]",
		Short:   "List GPUs and TPUs with their prices, or the regions of one",
		Long:    "It prices each accelerator with the cheapest machine that has a whole one, in its cheapest region.",
		Example: "  gonogo gpus --memory 40GiB --spot\n  gonogo gpus L4",

		ValidArgsFunction: firstArgument(c.gpuNames),
	}
	f := lookupFlags(c, cmd, func(f lookup.Filter) (lookup.GPUs, error) { return c.backend.GPUs(cmd.Context(), f) }, (*render.Printer).GPUs)
	parsedFlag(cmd, &f.MemoryGiB, "memory", "at least this `SIZE` on each GPU or chip", unit.GiB)
	return cmd
}

func (c *cli) machinesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "machines [NAME]",
		Short:   "List machine types with their prices, or the regions of one",
		Long:    "It lists the predefined types, cheapest first, each in its cheapest region. NAME may be a custom type too.",
		Example: "  gonogo machines --cpus 16 --memory 64GiB --region europe-west4\n  gonogo machines n2-custom-6-16384",
	}
	find := func(f lookup.Filter) (lookup.MachineList, error) { return lookup.ListMachines(c.cfg, f) }
	f := lookupFlags(c, cmd, find, (*render.Printer).Machines)
	cmd.Flags().StringVar(&f.Family, "family", "", "only this `FAMILY`, such as n2")
	cmd.Flags().StringVar(&f.Arch, "arch", "", "only this `ARCH`: amd64 or arm64")
	cmd.Flags().StringVar(&f.Accelerator, "accelerator", "", "only types that have or take this `GPU`, priced with it")
	offer(cmd, "accelerator", c.gpuNames)
	parsedFlag(cmd, &f.CPUs, "cpus", "at least `N` vCPUs", unit.Positive)
	parsedFlag(cmd, &f.MemoryGiB, "memory", "at least this `SIZE` of memory", unit.GiB)
	return cmd
}

func (c *cli) rulesCommand() *cobra.Command {
	type list struct {
		Rules []check.Rule `json:"rules"`
	}
	return &cobra.Command{
		Use:               "rules [RULE | AREA]",
		Short:             "List the rules, or describe some",
		Example:           "  gonogo rules quota\n  gonogo rules shape/gpu-host",
		Args:              optionalArgument,
		ValidArgsFunction: firstArgument(c.ruleIDs),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			rules := c.cfg.Adapters.Rules().Declared()
			if len(args) > 0 {
				rules, err = rules.Select(args[0])
			}
			slices.SortFunc(rules, func(a, b check.Rule) int { return strings.Compare(a.ID, b.ID) })
			return showUnless(c, err, list{rules}, func(p *render.Printer, l list) { p.Rules(l.Rules, len(args) > 0) })
		},
	}
}

func (c *cli) catalogCommand() *cobra.Command {
	refresh := &cobra.Command{
		Use:   "refresh",
		Short: "Update machines, zones and prices from Google's APIs",
		Long: `It reads Compute Engine's machine types and accelerators and Cloud Billing's prices,
and keeps the result in your cache for later commands.

What the project does not see becomes doubtful, and is never refused. The text shows the largest changes, and --format json all.`,
		Example: "  gonogo catalog refresh --project demo-project",
		Args:    noArguments,
	}
	project := refresh.Flags().String("project", "", projectHelp)
	into := refresh.Flags().String("into", "", "update the CSV files in `FOLDER`, such as internal/cloud/gcp/catalog/data, and not the cache")
	refresh.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := lookup.RefreshCatalog(cmd.Context(), c.cfg, *project, *into)
		return showUnless(c, err, result, (*render.Printer).CatalogRefresh)
	}
	return parent(&cobra.Command{Use: "catalog", Short: "Keep machines, zones and prices up to date", Example: refresh.Example}, refresh)
}

// subjectFlags adds the flags that say which project or cluster is meant.
func (c *cli) subjectFlags(cmd *cobra.Command, engineHelp string, wanted func(engine.Kind) bool) {
	cmd.Flags().StringVar(&c.options.Project, "project", "", projectHelp)
	c.engineFlag(cmd, &c.options.Engine, engineHelp, wanted)
	c.clusterFlags(cmd)
}

func (c *cli) subject() snapshot.Subject {
	o := c.local.Checker.Options
	return snapshot.Subject{Config: c.cfg, Project: o.Project, Engine: o.Engine, Context: o.Context, Namespace: o.Namespace}
}

func isCluster(kind engine.Kind) bool { return kind.Supports.OnCluster() }

func (c *cli) accountCommand() *cobra.Command {
	pull := &cobra.Command{
		Use:   "pull",
		Short: "Read a project or a cluster, for later checks",
		Long: `Of a project it reads quota, APIs, billing, permissions, policies and subnets; of a cluster, nodes, limits and rights.
Later checks use the snapshot by themselves. A part that you may not read stays unknown.
With no project to be found, it reads the cluster that this machine is set up for.`,
		Example: "  gonogo account pull --project demo-project\n  gonogo account pull --engine kubernetes --namespace ml",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.showSubject(cmd.Context(), true) },
	}
	c.subjectFlags(pull, "read the cluster of this `ENGINE`: %s", isCluster)
	show := &cobra.Command{
		Use:     "show",
		Short:   "Show what was last read of a project or a cluster",
		Example: "  gonogo account show --format json\n  gonogo account show --engine slurm",
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.showSubject(cmd.Context(), false) },
	}
	c.subjectFlags(show, "show the cluster of this `ENGINE`: %s", isCluster)
	return parent(&cobra.Command{
		Use:     "account",
		Short:   "Read or show a project's or a cluster's limits, or ask for more",
		Example: "  gonogo account pull --project demo-project",
	}, pull, show, c.requestCommand())
}

// showSubject shows a project or a cluster as it was last read, or with pull reads it anew.
func (c *cli) showSubject(ctx context.Context, pull bool) error {
	subject := c.subject()
	switch kind, isCluster := subject.Cluster(); {
	case isCluster && pull:
		s, err := subject.PullCluster(ctx, kind)
		return showUnless(c, err, s, (*render.Printer).Cluster)
	case isCluster:
		s, err := subject.PulledCluster(kind)
		return showUnless(c, err, s, (*render.Printer).Cluster)
	case pull:
		s, err := snapshot.Pull(ctx, c.cfg, "", subject.Project)
		return showUnless(c, err, s, (*render.Printer).Pulled)
	}
	s, err := snapshot.Pulled(c.cfg, "", subject.Project)
	return showUnless(c, err, s, (*render.Printer).Account)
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
		all, err := c.local.Checker.Increases(cmd.Context(), c.cfg, path)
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
		subject := c.subject()
		up, err := doctor.Examine(cmd.Context(), subject)
		err = showUnless(c, err, up, (*render.Printer).Checkup)
		if err == nil && subject.Engine != "" && up.Engines[0].State == engine.Missing {
			return exitNoGo
		}
		return err
	}
	return cmd
}
