package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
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
	parsedFlag(cmd, budget, "budget", usage, func(text string) (*float64, error) {
		usd, err := unit.Dollars(text)
		return &usd, err
	})
}

func parsedFlag[T any](cmd *cobra.Command, into *T, name, usage string, parse func(string) (T, error)) {
	cmd.Flags().Func(name, usage, func(text string) (err error) {
		if *into, err = parse(text); err != nil {
			return fmt.Errorf("it must be %w", err)
		}
		return nil
	})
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
	if _, err := os.Lstat(preflight.JobFileName); len(args) == 0 && errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("there is no " + preflight.JobFileName + " here; name a file, or write one with `gonogo init`")
	}
	return firstOr(args, preflight.JobFileName), nil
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

// offer completes a flag's value from a list that is made only when it is asked for.
func offer(cmd *cobra.Command, flag string, values func() []string) {
	// It fails only for a flag that does not exist, which the tests of completion would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return starting(values(), typed)
	})
}

// firstArgument is offer for a command's first argument. Any later one is a file.
func firstArgument(values func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return starting(values(), typed)
	}
}

// starting offers the values that start with what was typed, and no files.
func starting(values []string, typed string) ([]string, cobra.ShellCompDirective) {
	return slices.DeleteFunc(values, func(value string) bool { return !strings.HasPrefix(value, typed) }), cobra.ShellCompDirectiveNoFileComp
}

// engineFlag lists the engines in the place of the usage's %s, if it has one. Without a test, all are wanted.
func (c *cli) engineFlag(cmd *cobra.Command, into *string, usage string, wanted func(engine.Kind) bool) {
	names := c.cfg.Adapters.EnginesThat(func(kind engine.Kind) bool { return kind.Supports.Runs && (wanted == nil || wanted(kind)) })
	cmd.Flags().StringVar(into, "engine", "", strings.Replace(usage, "%s", prose.Or(names), 1))
	offer(cmd, "engine", func() []string { return names })
}

func completeFormat(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return starting(formatsOf(cmd), typed)
}

func (c *cli) ruleIDs() []string {
	return prose.Names(c.cfg.Adapters.Rules().Declared(), func(rule check.Rule) string { return rule.ID + "\t" + rule.Summary })
}

func (c *cli) regionNames() []string { return offering.RegionNames(c.cfg.Catalog.Regions()) }

func (c *cli) gpuNames() []string {
	return prose.Names(c.cfg.Catalog.Accelerators(), func(model *offering.Accelerator) string { return model.Name })
}

// completeRun offers this machine's newest runs. It does not keep a shell waiting for a server.
func (c *cli) completeRun(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return firstArgument(func() []string {
		if cmd.Flags().Changed("server") || os.Getenv(serverVariable) != "" {
			return nil
		}
		runs, err := c.local.Runs(cmd.Context())
		if err != nil {
			return nil // a shell has nowhere to show an error
		}
		list, _ := runs.List(cmd.Context(), newestRuns)
		return prose.Names(list.Runs, func(s run.Status) string { return s.ID + "\t" + string(s.State) })
	})(cmd, args, typed)
}
