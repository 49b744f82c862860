package cli

import (
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// completionCommand returns cobra's, with help in our words. Cobra makes it only for a root that has other commands.
func completionCommand(root *cobra.Command) *cobra.Command {
	root.InitDefaultCompletionCmd()
	cmd, _, _ := root.Find([]string{"completion"})
	root.RemoveCommand(cmd)
	cmd.Short = "Print a script that completes commands in a shell"
	cmd.Long = "It completes commands, flags, engines, regions, GPUs, rules and the ids of runs."
	var all []string
	for _, shell := range cmd.Commands() {
		shell.Short, shell.Long = "Print the script for "+shell.Name(), "Put the example in the shell's start-up file."
		shell.Example = "  " + map[string]string{
			"bash":       "source <(gonogo completion bash)",
			"zsh":        "source <(gonogo completion zsh)",
			"fish":       "gonogo completion fish | source",
			"powershell": "gonogo completion powershell | Out-String | Invoke-Expression",
		}[shell.Name()]
		all = append(all, shell.Example)
	}
	cmd.Example = strings.Join(all, "\n")
	return parent(cmd)
}

// offer completes a flag's value from a list that is made only when it is asked for.
func offer(cmd *cobra.Command, flag string, values func() []string) {
	// It fails only for a flag that does not exist, which the tests of completion would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return starting(values(), typed), cobra.ShellCompDirectiveNoFileComp
	})
}

// firstArgument is offer for a command's first argument. Any later one is a file.
func firstArgument(values func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveDefault
		}
		return starting(values(), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

func starting(values []string, typed string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return !strings.HasPrefix(value, typed) })
}

// engineFlag lists the engines in the place of the usage's %s, if it has one. Without a test, all are wanted.
func (c *cli) engineFlag(cmd *cobra.Command, into *string, usage string, wanted func(engine.Kind) bool) {
	names := c.cfg.Adapters.EnginesThat(func(kind engine.Kind) bool { return kind.Supports.Runs && (wanted == nil || wanted(kind)) })
	cmd.Flags().StringVar(into, "engine", "", strings.Replace(usage, "%s", prose.Or(names), 1))
	offer(cmd, "engine", func() []string { return names })
}

func completeFormat(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	formats := []string{string(textFormat), string(jsonFormat)}
	if cmd.Name() == "check" {
		formats = append(formats, string(sarifFormat), string(githubFormat))
	}
	return starting(formats, typed), cobra.ShellCompDirectiveNoFileComp
}

func (c *cli) ruleIDs() (ids []string) {
	for _, rule := range c.cfg.Adapters.Rules().Declared() {
		ids = append(ids, rule.ID+"\t"+rule.Summary)
	}
	return ids
}

func (c *cli) regionNames() (names []string) {
	for _, region := range c.cfg.Catalog.Regions() {
		names = append(names, region.Name)
	}
	return names
}

func (c *cli) gpuNames() (names []string) {
	for _, model := range c.cfg.Catalog.Accelerators() {
		names = append(names, model.Name)
	}
	return names
}

// completeRun offers this machine's newest runs. It does not keep a shell waiting for a server.
func (c *cli) completeRun(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return firstArgument(func() (ids []string) {
		if cmd.Flags().Changed("server") || os.Getenv(serverVariable) != "" {
			return nil
		}
		runs, err := c.local.Runs(cmd.Context())
		if err != nil {
			return nil // a shell has nowhere to show an error
		}
		list, _ := runs.List(cmd.Context(), newestRuns)
		for _, run := range list.Runs {
			ids = append(ids, run.ID+"\t"+string(run.State))
		}
		return ids
	})(cmd, args, typed)
}
