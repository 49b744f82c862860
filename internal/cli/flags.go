package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const (
	projectDefault = "(default $GONOGO_PROJECT, the config file's or gcloud's)"
	projectHelp    = "the Google Cloud `PROJECT` " + projectDefault
	asOfHelp       = "tell what is retired as of `DATE` (default today)"
	fileHelp       = "FILE is " + preflight.JobFileName + " by default."
	runHelp        = "RUN is a run's id, the start of one, or a name for the newest run of that name."
)

// accountFlags adds the flags that say whose job it is, and when.
func (c *cli) accountFlags(cmd *cobra.Command) {
	o, flags := &c.options, cmd.Flags()
	flags.StringArrayVar(&o.Accounts, "account", nil,
		"read a project or a cluster from `FILE`: an account file or gcloud's output (repeatable)")
	flags.StringVar(&o.Project, "project", "", "the Google Cloud `PROJECT`, where the input names none "+projectDefault)
	flags.StringVar(&o.AsOf, "as-of", "", asOfHelp)
}

// checkFlags adds the flags that check, plan and run share.
func (c *cli) checkFlags(cmd *cobra.Command) {
	c.accountFlags(cmd)
	o, flags := &c.options, cmd.Flags()
	flags.StringVar(&o.Region, "region", "", "the `REGION` or zone, where the file names none (default for job files and SkyPilot tasks: $GONOGO_REGIONS or the config file's)")
	c.engineFlag(cmd, &o.Engine,
		"use this `ENGINE` instead of the file's: %s (default for job files: $GONOGO_ENGINE, the config file's or local)", nil)
	flags.StringVar(&o.Image, "image", "", "the container `IMAGE` of the jobs that name none")
	c.clusterFlags(cmd)
	flags.StringVar(&o.On, "on", "", "check only the fit on an existing `MACHINE[+ACCELERATOR:N]`")
	flags.StringSliceVar(&o.Ignore, "ignore", nil, "switch off a `RULE`, or a whole area (repeatable)")
	flags.BoolVar(&o.NoContainer, "no-container", false,
		"on the local engine or Slurm, run a job that names an image with the machine's own programs")
	offer(cmd, "region", c.regionNames)
	offer(cmd, "ignore", c.ruleIDs)
}

func (c *cli) clusterFlags(cmd *cobra.Command) {
	o := &c.options
	cmd.Flags().StringVar(&o.Context, "context", "", "the kubeconfig's `CONTEXT`, instead of the file's or the current one")
	cmd.Flags().StringVar(&o.Namespace, "namespace", "", "the Kubernetes `NAMESPACE`, instead of the file's or the context's")
}

func budgetFlag(cmd *cobra.Command, budget **float64, usage string) {
	cmd.Flags().Func("budget", usage, func(text string) error {
		usd, err := unit.Dollars(text)
		*budget = &usd
		return mustBe(err)
	})
}

func parsedFlag[T any](cmd *cobra.Command, into *T, name, usage string, parse func(string) (T, error)) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		*into, err = parse(text)
		return mustBe(err)
	})
}

func mustBe(err error) error {
	if err != nil {
		return fmt.Errorf("it must be %w", err)
	}
	return nil
}

func flagError(cmd *cobra.Command, err error) error {
	if words := cmd.Flags().Args(); cmd.HasSubCommands() && len(words) > 0 {
		return noCommand(cmd, words) // the flag is that command's
	}
	hint := ""
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		var names []string
		cmd.Flags().VisitAll(func(f *pflag.Flag) { names = append(names, "--"+f.Name) })
		hint = suggest.Hint(unknown.GetSpecifiedName(), names)
	}
	return fmt.Errorf("%w; %s", err, cmp.Or(hint, "see `"+cmd.CommandPath()+" --help`"))
}

// noCommand refuses a word that is none of a command's subcommands.
func noCommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	known := subcommands(cmd)
	if !cmd.HasParent() {
		known = append(known, "--version")
	}
	return fmt.Errorf("there is no command %q; %s", args[0], cmp.Or(suggest.Hint(args[0], known), "`"+cmd.CommandPath()+" --help` lists them"))
}

// jobFile returns the one optional argument, or the job file of this folder.
func jobFile(args []string) (string, error) {
	if len(args) > 0 {
		return args[0], nil
	}
	if _, err := os.Lstat(preflight.JobFileName); errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("there is no " + preflight.JobFileName + " here; name a file, or write one with `gonogo init`")
	}
	return preflight.JobFileName, nil
}

// arguments refuses any other number with the command's usage line.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return errors.New("usage: " + cmd.UseLine())
		}
		return nil
	}
}

var noArguments, oneArgument, optionalArgument = arguments(0, 0), arguments(1, 1), arguments(0, 1)

// firstOr returns the one optional argument.
func firstOr(args []string, fallback string) string {
	if len(args) > 0 {
		return args[0]
	}
	return fallback
}
