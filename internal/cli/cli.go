// Package cli is the command line. Each command parses its flags, calls an operation of app, and renders the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/engine/slurm"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/source"
)

// exitStatus ends the program with a status, once the result has been printed.
type exitStatus int

const (
	exitNoGo  exitStatus = 1 // or a run that did not succeed
	exitUsage exitStatus = 2 // or input that cannot be read, or a fault of gonogo's own
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

type cli struct {
	app            *app.App
	stdin          io.Reader
	stdout, stderr io.Writer
	format         outputFormat
	// server is nil unless the command goes to one.
	server *api.Client
}

// Main runs gonogo on this process's arguments and streams, and returns its exit status.
func Main() int {
	args, name := os.Args[1:], strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
	switch {
	case len(args) == 2 && args[0] == local.RunnerCommand:
		return local.RunTask(args[1])
	case len(args) > 0 && args[0] == slurm.AgentCommand:
		return slurm.RunAgent(args[1:])
	case slices.Contains(dropIns, name):
		args = append([]string{name}, args...) // under a link's name, this is that command
	}
	return Run(context.Background(), args, os.Stdin, os.Stdout, os.Stderr)
}

// Commands returns the tree of commands, for what is made from it: manual pages, completions and tests.
func Commands() *cobra.Command { return (&cli{app: app.New(nil), format: textFormat}).root() }

// Run runs one command, and returns its exit status.
func Run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	c := &cli{app: app.New(stdin), stdin: stdin, stdout: stdout, stderr: stderr, format: textFormat}
	root := c.root()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	if _, placed := errors.AsType[*source.Error](err); placed {
		c.printer(stderr).Findings(app.Faults("", err), false)
	} else {
		c.printer(stderr).Printf("gonogo: %v\n", err)
	}
	return int(exitUsage)
}

func (c *cli) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "gonogo",
		Short: "Know whether a job will run, where, and at what price, before you submit it",
		Long: `gonogo says GO or NO-GO for an ML or batch job, finds its cheapest place on Google Cloud,
and runs it there, on Kubernetes, on Slurm or on this machine.

Exit status: 0 for GO or success, 1 for NO-GO or a run that did not succeed, 2 for wrong usage or unreadable input.`,
		Example:       "  gonogo init && gonogo run\n  gonogo check job.json --region us-central1",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(c.stdout)
	root.Flags().BoolP("version", "v", false, "print the version, the commit and the catalog's date")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if asked, _ := cmd.Flags().GetBool("version"); asked {
			return show(c, c.app.Version(), (*render.Printer).Version)
		}
		return cmd.Help()
	}
	root.SetErr(c.stderr)
	root.SetFlagErrorFunc(flagError)
	root.PersistentFlags().Var(&c.format, "format", "print the result as text or json; check also has sarif and github")
	root.PersistentFlags().String("server", "", "go to the gonogo server at this `URL`, instead of this machine (default $"+serverVariable+")")
	root.PersistentFlags().String("token", "", "the `TOKEN` for a team server (default $"+tokenVariable+", which other users cannot see)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if c.format != textFormat && c.format != jsonFormat && cmd.Name() != "check" {
			return fmt.Errorf("only check has --format %s", c.format)
		}
		return c.connect(cmd)
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Before a run:", []*cobra.Command{c.initCommand(), c.checkCommand(), c.planCommand(), c.convertCommand()}},
		{"Runs:", []*cobra.Command{
			c.runCommand(), c.statusCommand(), c.watchCommand(), c.logsCommand(), c.explainCommand(),
			c.cancelCommand(), c.resumeCommand(), c.fetchCommand(), c.superviseCommand(),
		}},
		{"In place of dsub:", c.dsubCommands()},
		{"In a browser, and for teams:", []*cobra.Command{c.serveCommand()}},
		{"The project or the cluster:", []*cobra.Command{c.doctorCommand(), c.accountCommand(), c.catalogCommand()}},
		{"Look-ups:", []*cobra.Command{c.gpusCommand(), c.machinesCommand(), c.rulesCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	return root
}
