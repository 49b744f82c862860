package cli

import (
	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/render"
)

func (c *cli) catalogCommand() *cobra.Command {
	refresh := &cobra.Command{
		Use:   "refresh",
		Short: "Update machines, zones and prices from Google's APIs",
		Long: `It reads Compute Engine's machine types and accelerators and Cloud Billing's prices, and keeps the result in your cache for later commands.

What the project does not see becomes doubtful, and is never refused. The text shows the largest changes, and --format json all.`,
		Example: "  gonogo catalog refresh --project demo-project",
		Args:    noArguments,
	}
	project := refresh.Flags().String("project", "", projectHelp)
	into := refresh.Flags().String("into", "", "update the CSV files in `FOLDER`, such as internal/cloud/gcp/catalog/data, and not the cache")
	refresh.RunE = func(cmd *cobra.Command, _ []string) error {
		result, err := lookup.RefreshCatalog(cmd.Context(), c.app, *project, *into)
		if err != nil {
			return err
		}
		return show(c, result, (*render.Printer).CatalogRefresh)
	}
	return parent(&cobra.Command{Use: "catalog", Short: "Keep machines, zones and prices up to date", Example: refresh.Example}, refresh)
}
