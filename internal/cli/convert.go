package cli

import (
	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/shell"
)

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
		checker, err := c.local.Checker()
		if err != nil {
			return err
		}
		var result preflight.Result
		if cmd.ArgsLenAtDash() == 0 && len(args) > 0 {
			result = checker.CheckCommand(args)
		} else if err := oneArgument(cmd, args); err != nil {
			return err
		} else {
			result = checker.Check(args[0])
		}
		conversion, err := checker.Convert(result)
		if err != nil {
			return err
		}
		if c.format == textFormat {
			c.printer(c.stderr).Conversion(conversion)
		}
		return show(c, conversion, func(p *render.Printer, c preflight.Conversion) { p.Printf("%s", c.JobFile) })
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
			if err != nil {
				return err
			}
			return show(c, written{path}, func(p *render.Printer, w written) {
				p.Sayf("Wrote %s. `gonogo run %s` runs it.", w.File, shell.Join([]string{w.File}))
			})
		},
	}
}
