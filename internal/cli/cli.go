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
	"golang.org/x/term"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/token"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/task"
)

type cli struct {
	cfg            *config.Config
	stdout, stderr io.Writer
	format         string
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
	c := &cli{cfg: config.New(adapters, stdin), stdout: stdout, stderr: stderr, dropIns: dropIns}
	c.local = &backend.Local{Config: c.cfg, Warn: func(err error) { c.printer(stderr).Error(err) }}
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
	root.Flags().BoolP("version", "v", false, "print the version, the commit and the catalog's date")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if asked, _ := cmd.Flags().GetBool("version"); asked {
			return show(c, c.cfg.Version(), (*render.Printer).Version)
		}
		return cmd.Help()
	}
	root.SetOut(c.stdout)
	root.SetErr(c.stderr)
	root.SetFlagErrorFunc(flagError)
	root.SetHelpFunc(c.help)
	root.PersistentFlags().StringVar(&c.format, "format", textFormat,
		"print the result in this `FORMAT`: text or json, and for check also sarif or github")
	_ = root.RegisterFlagCompletionFunc("format", completeFormat) // the flag exists
	root.PersistentFlags().String("server", "", "go to the gonogo server at this `URL`, instead of this machine (default $"+serverVariable+")")
	root.PersistentFlags().String("token", "", "the `TOKEN` for that server (default $"+tokenVariable+", which other users cannot see)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		switch {
		case slices.Contains(formatsOf(cmd), c.format):
			return c.connect(cmd)
		case c.format == sarifFormat || c.format == githubFormat:
			return fmt.Errorf("only check has --format %s", c.format)
		}
		return fmt.Errorf("--format cannot be %q: use text or json, or with check sarif or github", c.format)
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

func (c *cli) stayLocal() (err error) {
	c.backend = c.local
	c.local.Checker, err = preflight.NewChecker(c.cfg, c.options)
	return err
}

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
		return c.stayLocal()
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
	client, err := api.NewServerClient(address, given)
	c.backend = backend.Remote(client, c.cfg, c.options)
	return err
}

// The values of --format. Only check has the last two.
const textFormat, jsonFormat, sarifFormat, githubFormat = "text", "json", "sarif", "github"

func formatsOf(cmd *cobra.Command) []string {
	if cmd.Name() == "check" {
		return []string{textFormat, jsonFormat, sarifFormat, githubFormat}
	}
	return []string{textFormat, jsonFormat}
}

// show writes a result to standard output in the format asked for.
func show[T any](c *cli, result T, asText func(*render.Printer, T)) error {
	c.shown = true
	if c.format == jsonFormat {
		return render.JSON(c.stdout, result)
	}
	p := c.printer(c.stdout)
	asText(p, result)
	return p.Err()
}

// showUnless is show for the result of an operation that may have failed.
func showUnless[T any](c *cli, err error, result T, asText func(*render.Printer, T)) error {
	if err != nil {
		return err
	}
	return show(c, result, asText)
}

func (c *cli) printer(w io.Writer) *render.Printer {
	width := columns(w)
	return render.NewPrinter(w, width != nil && os.Getenv("NO_COLOR") == "", width)
}

// isTerminal reports whether a person is at the other end, whatever their terminal can do.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// columns returns a function that gives a terminal's present width, or nil if the stream is no terminal that can redraw.
func columns(stream any) func() int {
	if !isTerminal(stream) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		if width, _, err := term.GetSize(int(stream.(*os.File).Fd())); err == nil && width > 0 {
			return width
		}
		return usualColumns
	}
}

// progressOutput is where output goes while a command runs. A JSON document has standard output to itself.
func (c *cli) progressOutput() io.Writer {
	if c.format == jsonFormat {
		return c.stderr
	}
	return c.stdout
}

// exitStatus ends the program with a status, once the result or the reason has been printed.
type exitStatus int

const (
	exitNoGo  exitStatus = 1 // or a run that did not succeed
	exitUsage exitStatus = 2 // or input that cannot be read, or a fault of gonogo's own
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// fail says why a command failed, and returns its exit status.
// Where JSON was asked for and there is no result, the document is the one that a server would answer with.
func (c *cli) fail(err error, asJSON bool) exitStatus {
	document := &api.Error{Message: err.Error()}
	status, said := errors.AsType[exitStatus](err)
	if said {
		document.Message = "nothing was started" // the one way to end with a status and no result
	} else if _, placed := errors.AsType[*source.Error](err); placed {
		document.Findings = preflight.Faults("", err)
		c.printer(c.stderr).Findings(document.Findings, false)
	} else {
		c.printer(c.stderr).Error(err)
	}
	if answer, ok := errors.AsType[*api.Error](err); ok {
		document = answer
	}
	if asJSON && !c.shown {
		_ = render.JSON(c.stdout, document) // standard error has the reason too
	}
	return cmp.Or(status, exitUsage)
}

// asksForJSON reads arguments that could not be parsed as far as --format.
func asksForJSON(args []string) bool {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	for i, arg := range args {
		if arg == "--format=json" || arg == "json" && i > 0 && args[i-1] == "--format" {
			return true
		}
	}
	return false
}
