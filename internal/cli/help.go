package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/render"
)

// Help has the usual width where there is no terminal, and is hard to read beyond the widest.
const usualColumns, widestHelp = 80, 100

// help writes a command's help. The paragraphs of its Long are filled to the width, whatever their line breaks.
func (c *cli) help(cmd *cobra.Command, _ []string) {
	cmd.InitDefaultHelpFlag() // which the usage line counts
	page := helpPage{width: usualColumns}
	if width := columns(c.stdout); width != nil {
		page.width = min(width(), widestHelp)
	}
	if cmd.HasParent() {
		page.paragraphs(cmd.Short + ".")
	}
	page.paragraphs(cmd.Long)
	page.line("Usage:", 0)
	if cmd.HasAvailableSubCommands() {
		page.line("  "+cmd.CommandPath()+" COMMAND [flags]", 4)
	} else {
		page.line("  "+cmd.UseLine(), 4)
	}
	page.examples(cmd.Example)
	for _, group := range append(slices.Clone(cmd.Groups()), &cobra.Group{Title: "Commands:"}) {
		var entries [][2]string
		for _, sub := range cmd.Commands() {
			if sub.GroupID == group.ID && !sub.Hidden {
				entries = append(entries, [2]string{fmt.Sprintf("%-*s", sub.NamePadding()-1, sub.Name()), sub.Short})
			}
		}
		page.entries(group.Title, entries)
	}
	page.entries("Flags:", flagEntries(cmd))
	fmt.Fprint(cmd.OutOrStdout(), page.String())
}

// flagEntries lists a command's own flags, and then those of every command that apply to it.
func flagEntries(cmd *cobra.Command) (entries [][2]string) {
	isLocalOnly := cmd.HasParent() && !slices.Contains(remoteCommands, cmd.Name())
	add := func(f *pflag.Flag) {
		if f.Hidden || f.Name == "help" || isLocalOnly && (f.Name == "server" || f.Name == "token") {
			return
		}
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if !slices.Contains([]string{"", "false", "0", "[]"}, f.DefValue) {
			usage += " (default " + f.DefValue + ")"
		}
		entries = append(entries, [2]string{name, usage})
	}
	cmd.LocalFlags().VisitAll(add)
	cmd.InheritedFlags().VisitAll(add)
	return entries
}

type helpPage struct {
	strings.Builder
	width int
}

func (p *helpPage) line(text string, hang int) {
	p.WriteString(strings.Join(render.Wrap(text, p.width, hang), "\n") + "\n")
}

func (p *helpPage) paragraphs(text string) {
	for paragraph := range strings.SplitSeq(text, "\n\n") {
		if paragraph != "" {
			p.line(strings.Join(strings.Fields(paragraph), " "), 0)
			p.WriteString("\n")
		}
	}
}

// examples breaks a long command as a shell allows.
func (p *helpPage) examples(text string) {
	const continued = " \\"
	p.WriteString("\nExamples:\n")
	for example := range strings.SplitSeq(text, "\n") {
		if len(example) > p.width {
			example = strings.Join(render.Wrap(example, p.width-len(continued), 4), continued+"\n")
		}
		p.WriteString(example + "\n")
	}
}

// entries writes names with their meanings beside them, or below those that would leave too little room.
func (p *helpPage) entries(title string, entries [][2]string) {
	if len(entries) == 0 {
		return
	}
	p.WriteString("\n" + title + "\n")
	longest := 0
	for _, e := range entries {
		if len(e[0]) <= p.width/4 {
			longest = max(longest, len(e[0]))
		}
	}
	longest = cmp.Or(longest, 2)
	for _, e := range entries {
		if len(e[0]) > longest {
			p.line("  "+e[0], 4)
			e[0] = ""
		}
		p.line(fmt.Sprintf("  %-*s  %s", longest, e[0], e[1]), longest+4)
	}
}

func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "help [COMMAND]",
		Short:   "Show a command's help",
		Example: "  gonogo help account pull",
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			parent, _, _ := cmd.Root().Find(args)
			return starting(subcommands(parent), typed)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			topic, rest, err := cmd.Root().Find(args)
			if err == nil && topic.HasSubCommands() {
				err = noCommand(topic, rest)
			}
			if err != nil {
				return err
			}
			return topic.Help()
		},
	}
}

func subcommands(cmd *cobra.Command) (names []string) {
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			names = append(names, sub.Name())
		}
	}
	return names
}

// parent makes a command that only holds others.
func parent(cmd *cobra.Command, subs ...*cobra.Command) *cobra.Command {
	cmd.Args, cmd.RunE = noCommand, func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.AddCommand(subs...)
	return cmd
}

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
