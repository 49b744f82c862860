package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/format/command"
)

// dropIns are the programs whose names gonogo answers to.
var dropIns = []string{"dsub", "dstat", "ddel"}

// usageError is what argparse would refuse, with status 2.
type usageError struct{ error }

func (c *cli) dsubCommands() []*cobra.Command {
	return []*cobra.Command{
		c.dropIn("dsub", "Submit a job with dsub's flags, after checking it", dsubHelp, c.dsub),
		c.dropIn("dstat", "Show the tasks of dsub's jobs", dstatHelp, c.dstat),
		c.dropIn("ddel", "Cancel tasks of dsub's jobs", ddelHelp, c.ddel),
		c.linksCommand(),
	}
}

// dropIn gives a command dsub's way with flags, errors and exit statuses.
func (c *cli) dropIn(name, short, help string, run func(context.Context, command.Args) error) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " [FLAG...]", Short: short, DisableFlagParsing: true,
		// Its jobs are always this machine's, whatever server other commands go to.
		PersistentPreRunE: func(*cobra.Command, []string) error { return nil },
	}
	cmd.SetHelpFunc(func(*cobra.Command, []string) { fmt.Fprint(c.stdout, help) })
	cmd.RunE = func(cmd *cobra.Command, words []string) error {
		if slices.Contains(words, "--version") || slices.Contains(words, "-v") {
			words = []string{"--version"}
		}
		args, err := command.ParseArgs(name, words)
		switch {
		case args.Has("version"):
			_, err = fmt.Fprintln(c.stdout, "dsub version:", dsub.Version)
			return err
		case args.Has("help"):
			return cmd.Help()
		case err != nil:
			err = usageError{err}
		default:
			if err = c.settleProvider(name, args); err == nil {
				err = run(cmd.Context(), args)
			}
		}
		if _, isUsage := errors.AsType[usageError](err); isUsage {
			fmt.Fprintf(c.stderr, "%s\n%s: error: %v\n", strings.SplitN(help, "\n", 2)[0], name, err)
			return exitUsage
		} else if _, isStatus := errors.AsType[exitStatus](err); err != nil && !isStatus {
			fmt.Fprintln(c.stderr, "ValueError:", err)
			return exitNoGo
		}
		return err
	}
	return cmd
}

// settleProvider refuses a provider that cannot be used as the flags stand, and takes on its credentials.
func (c *cli) settleProvider(program string, args command.Args) error {
	var missing []string
	provider := args.Provider()
	for flag, needed := range map[string]bool{"project": provider == dsub.Batch, "logging": program == "dsub" && provider != dsub.TestFails, "jobs": program == "ddel"} {
		if needed && (len(args[flag]) == 0 || args.Get(flag) == "" && flag != "jobs") {
			missing = append(missing, "--"+flag)
		}
	}
	switch slices.Sort(missing); {
	case provider.Retired():
		return usageError{fmt.Errorf("argument --provider: %s is retired, as Cloud Life Sciences closed after 2025-07-08. This command replaces it:\n  %s", provider, args.OnBatch().Line(program))}
	case !slices.Contains(dsub.Providers(), provider):
		return usageError{fmt.Errorf("argument --provider: invalid choice: '%s' (choose from google-batch, local, kubernetes, slurm)", provider)}
	case len(missing) > 0:
		return usageError{fmt.Errorf("the following arguments are required: %s", strings.Join(missing, ", "))}
	case args.Get("credentials-file") == "":
		return nil
	}
	file, err := filepath.Abs(args.Get("credentials-file"))
	if _, err := os.Stat(file); errors.Is(err, fs.ErrNotExist) {
		// dsub never opens it, so a script may name one that is long gone.
		fmt.Fprintf(c.stderr, "warning: %s does not exist, so your default credentials are used\n", file)
		return nil
	}
	return errors.Join(err, os.Setenv("GOOGLE_APPLICATION_CREDENTIALS", file)) // the supervisor inherits it
}
