// Package cli is the command line. Each command parses its flags, calls an operation, and renders the result.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/token"
	"github.com/gonogo-run/gonogo/internal/task"
)

type cli struct {
	cfg            *config.Config
	stdin          io.Reader
	stdout, stderr io.Writer
	format         outputFormat
	// shown means that standard output has its result.
	shown bool
	// options are the flags of a check, of which each command has some.
	options preflight.Options
	// backend is local, unless the command goes to a server.
	backend backend.Backend
	local   *backend.Local
	dropIns []DropIn
}

func newCLI(adapters *adapter.Set, dropIns []DropIn, stdin io.Reader, stdout, stderr io.Writer) *cli {
	c := &cli{cfg: config.New(adapters, stdin), stdin: stdin, stdout: stdout, stderr: stderr, format: textFormat}
	c.local = &backend.Local{Config: c.cfg, Options: &c.options, Warn: func(err error) { c.printer(stderr).Error(err) }}
	c.backend, c.dropIns = c.local, dropIns
	return c
}

// Main runs gonogo on this process's arguments and streams, and returns its exit status.
func Main(adapters *adapter.Set, dropIns ...DropIn) int {
	args, name := os.Args[1:], strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	for _, kind := range adapters.Engines {
		if hidden := kind.Commands[firstOr(args, "")]; hidden != nil {
			return hidden(args[1:], adapters.Storage())
		}
	}
	if slices.ContainsFunc(dropIns, func(d DropIn) bool { return d.Name == name }) {
		args = append([]string{name}, args...) // under a link's name, this is that command
	}
	return Run(context.Background(), adapters, args, os.Stdin, os.Stdout, os.Stderr, dropIns...)
}

// Commands returns the tree of commands, for what is made from it: manual pages, completions and tests.
func Commands(adapters *adapter.Set, dropIns ...DropIn) *cobra.Command {
	return newCLI(adapters, dropIns, nil, nil, nil).root()
}

// Run runs one command, and returns its exit status.
func Run(ctx context.Context, adapters *adapter.Set, args []string, stdin io.Reader, stdout, stderr io.Writer, dropIns ...DropIn) int {
	c := newCLI(adapters, dropIns, stdin, stdout, stderr)
	root := c.root()
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	err = cmp.Or(err, c.local.Close())
	if err == nil {
		return 0
	}
	// A drop-in's --format is its own.
	return int(c.fail(err, !cmd.DisableFlagParsing && (c.format == jsonFormat || asksForJSON(args))))
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "gonogo",
		Short: "Know whether a job will run, where, and at what price, before you submit it",
		Long: `gonogo says GO or NO-GO for an ML or batch job, finds its cheapest place on Google Cloud,
and runs it there, on Kubernetes, on Slurm or on this machine.

Exit status: 0 for GO or success, 1 for NO-GO or a run that did not succeed, 2 for wrong usage or unreadable input.

Defaults for the project, regions, engine and budget come from ~/.config/gonogo/config.yaml (or $GONOGO_CONFIG),
and from $GONOGO_PROJECT, $GONOGO_REGIONS, $GONOGO_ENGINE and $GONOGO_BUDGET. A job's own file and the flags come first.`,
		Args:          noCommand,
		Example:       "  gonogo init && gonogo run\n  gonogo check job.json --region us-central1\n  gonogo explain worker.log\n  gonogo help run",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(c.stdout)
	root.Flags().BoolP("version", "v", false, "print the version, the commit and the catalog's date")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if asked, _ := cmd.Flags().GetBool("version"); asked {
			return show(c, c.cfg.Version(), (*render.Printer).Version)
		}
		return cmd.Help()
	}
	root.SetErr(c.stderr)
	root.SetFlagErrorFunc(flagError)
	root.SetHelpFunc(c.help)
	root.PersistentFlags().Var(&c.format, "format", "print the result in this `FORMAT`: text or json, and for check also sarif or github")
	_ = root.RegisterFlagCompletionFunc("format", completeFormat) // the flag exists
	root.PersistentFlags().String("server", "", "go to the gonogo server at this `URL`, instead of this machine (default $"+serverVariable+")")
	root.PersistentFlags().String("token", "", "the `TOKEN` for that server (default $"+tokenVariable+", which other users cannot see)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if c.format != textFormat && c.format != jsonFormat && cmd.Name() != "check" {
			return fmt.Errorf("only check has --format %s", c.format)
		}
		return c.connect(cmd)
	}
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, command := range commands {
			command.GroupID = title
		}
		root.AddCommand(commands...)
	}
	group("Before a run:", c.initCommand(), c.checkCommand(), c.planCommand(), c.convertCommand())
	group("Runs:", c.runCommand(), c.statusCommand(), c.watchCommand(), c.logsCommand(), c.explainCommand(),
		c.cancelCommand(), c.resumeCommand(), c.fetchCommand(), c.superviseCommand())
	if len(c.dropIns) > 0 {
		group("In place of "+c.dropIns[0].Name+":", c.dropInCommands()...)
	}
	group("In a browser, and for teams:", c.serveCommand())
	group("The project or the cluster:", c.doctorCommand(), c.accountCommand(), c.catalogCommand())
	group("Look-ups:", c.gpusCommand(), c.machinesCommand(), c.rulesCommand())
	help := helpCommand()
	root.SetHelpCommand(help)
	group("Help:", help, completionCommand(root))
	return root
}

// The variables that stand in for --server and --token.
const serverVariable, tokenVariable = "GONOGO_SERVER", "GONOGO_TOKEN"

var (
	// remoteCommands go to a server when one is named.
	remoteCommands = []string{"check", "plan", "explain", "run", "status", "logs", "watch", "cancel", "resume", "fetch", "gpus"}
	// localCommands do the same anywhere, or are gonogo's own, so the variable need not be unset for them.
	localCommands = []string{
		"init", "convert", "rules", "machines", "serve", "links",
		"gonogo", task.SuperviseCommand, "help", "completion", cobra.ShellCompRequestCmd,
	}
	// localFlags name something of this machine's.
	localFlags = []string{"account", "live", "no-container", "context", "namespace", "image", "file"}
)

// connect points a command at the server that the flags or the environment name, if any.
func (c *cli) connect(cmd *cobra.Command) (err error) {
	flag, _ := cmd.Flags().GetString("server")
	given, _ := cmd.Flags().GetString("token")
	address, top := cmp.Or(flag, os.Getenv(serverVariable)), cmd
	for top.HasParent() && top.Parent().HasParent() {
		top = top.Parent()
	}
	switch {
	case address == "" && given != "":
		return errors.New("--token is for a server; name one with --server or " + serverVariable)
	case address == "" || flag == "" && slices.Contains(localCommands, top.Name()):
		return nil
	case !slices.Contains(remoteCommands, top.Name()):
		return fmt.Errorf("%s works only on this machine, and cannot go to a server; leave out --server, and unset %s", top.Name(), serverVariable)
	}
	for _, name := range localFlags {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s cannot go to a server, which is sent only the job's text and has its own project", name)
		}
	}
	given = cmp.Or(given, strings.TrimSpace(os.Getenv(tokenVariable)))
	if home, noHome := config.Home(); given == "" && noHome == nil {
		if given, address, err = token.Find(home, address); err != nil {
			return err
		}
	}
	client, err := api.NewClient(address, given)
	c.backend = backend.Remote(client, c.cfg, c.options)
	return err
}
