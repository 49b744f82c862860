package cli

import (
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/render"
)

func (c *cli) explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain [FILE | - | RUN]",
		Short: "Say why something failed, and what to do next",
		Long: `It reads any text: one line, a traceback, an API error, an audit log entry, a Cloud Logging export, or a log of any size,
gzipped or not. It names the root cause first, says "unknown" where it does not know, and never repeats a token or a key.
Without an argument it reads standard input. ` + runHelp,
		Example: "  gonogo explain worker.log.gz --account account.yaml\n  kubectl describe pod train-0 | gonogo explain\n  gonogo explain sweep",
		Args:    optionalArgument,
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if ids, _ := c.completeRun(cmd, args, typed); typed != "" {
				return ids, cobra.ShellCompDirectiveDefault // which offers files where no run matches
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
	}
	c.accountFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := firstOr(args, config.Stdin)
		if name == config.Stdin && isTerminal(c.stdin) {
			c.printer(c.stderr).Sayf("Paste the text, then press Ctrl-D.")
		}
		// A log is read through a few buffers that are reused, so collecting sooner costs little.
		defer debug.SetMemoryLimit(debug.SetMemoryLimit(56 << 20))
		x, err := c.backend.Explain(cmd.Context(), name)
		if err != nil {
			return err
		}
		return show(c, x, (*render.Printer).Explanation)
	}
	return cmd
}
