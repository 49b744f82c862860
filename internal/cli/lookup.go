package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/render"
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
		if err != nil {
			return err
		}
		return show(c, list, asText)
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
	find := func(f lookup.Filter) (lookup.Machines, error) { return lookup.ListMachines(c.cfg, f) }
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
				if rules, err = rules.Select(args[0]); err != nil {
					return err
				}
			}
			slices.SortFunc(rules, func(a, b check.Rule) int { return strings.Compare(a.ID, b.ID) })
			return show(c, list{rules}, func(p *render.Printer, l list) { p.Rules(l.Rules, len(args) > 0) })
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
		if err != nil {
			return err
		}
		return show(c, result, (*render.Printer).CatalogRefresh)
	}
	return parent(&cobra.Command{Use: "catalog", Short: "Keep machines, zones and prices up to date", Example: refresh.Example}, refresh)
}
