package cli

import (
	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/shell"
)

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
			if err != nil {
				return err
			}
			return show(c, written{path}, func(p *render.Printer, w written) {
				p.Sayf("Wrote %s. `gonogo run %s` runs it.", w.File, shell.Join([]string{w.File}))
			})
		},
	}
}
