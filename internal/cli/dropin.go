package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// DropIn is another program that gonogo stands in for: as a command, or under a link of its name.
// It reads its own arguments and prints its own errors, and never goes to a server.
type DropIn struct {
	Name, Summary, Help string
	// Run returns the exit status.
	Run func(ctx context.Context, s Session, args []string) int
}

// Session is what a DropIn works with.
type Session struct {
	Config         *config.Config
	Stdout, Stderr io.Writer
	Printer        func(io.Writer) *render.Printer
	// Runs opens the state folder once, and it stays open until the command ends.
	Runs func(context.Context) (*run.Runs, error)
}

// dropInCommands returns a command for each, and the one that links them.
func (c *cli) dropInCommands() []*cobra.Command {
	session := Session{Config: c.cfg, Stdout: c.stdout, Stderr: c.stderr, Printer: c.printer, Runs: c.local.Open}
	var commands []*cobra.Command
	for _, program := range c.dropIns {
		cmd := &cobra.Command{
			Use: program.Name + " [FLAG...]", Short: program.Summary, DisableFlagParsing: true,
			PersistentPreRunE: func(*cobra.Command, []string) error { return c.stayLocal() },
			RunE: func(cmd *cobra.Command, args []string) error {
				if status := program.Run(cmd.Context(), session, args); status != 0 {
					return exitStatus(status)
				}
				return nil
			},
		}
		cmd.SetHelpFunc(func(*cobra.Command, []string) { fmt.Fprint(c.stdout, program.Help) })
		commands = append(commands, cmd)
	}
	return append(commands, c.linksCommand())
}

// links is where the drop-ins were put.
type links struct {
	Folder string   `json:"folder"`
	Links  []string `json:"links"`
}

func (c *cli) linksCommand() *cobra.Command {
	names := prose.Names(c.dropIns, func(d DropIn) string { return d.Name })
	cmd := &cobra.Command{
		Use:   "links [FOLDER]",
		Short: "Make " + prose.And(names) + " links to this program",
		Long: `Links puts them in FOLDER, by default bin in gonogo's state folder. ` +
			`With that first on the PATH, scripts that call ` + names[0] + ` run through gonogo.
It replaces no other program unless you pass --force.`,
		Example: `  gonogo links ~/gonogo-bin && export PATH=~/gonogo-bin:$PATH`,
		Args:    optionalArgument,
	}
	force := cmd.Flags().Bool("force", false, "replace what has those names in the folder")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		home, err := config.Home()
		if err != nil && len(args) == 0 {
			return err
		}
		made, err := link(names, firstOr(args, filepath.Join(home, "bin")), *force)
		return showUnless(c, err, made, func(p *render.Printer, made links) {
			p.Printf("Linked %s in %s\n", prose.And(names), made.Folder)
			if found, _ := exec.LookPath(names[0]); found != made.Links[0] {
				p.Printf("Put that first on the PATH:\n  export PATH=%s:\"$PATH\"\n", shell.Join([]string{made.Folder}))
			}
		})
	}
	return cmd
}

// link makes all or none.
func link(names []string, folder string, force bool) (made links, err error) {
	self, err := os.Executable()
	if err != nil {
		return made, err
	}
	if made.Folder, err = filepath.Abs(folder); err != nil {
		return made, err
	}
	for _, name := range names {
		path := filepath.Join(made.Folder, name)
		if runtime.GOOS == "windows" {
			path += filepath.Ext(self)
		}
		target, _ := os.Readlink(path)
		if _, err := os.Lstat(path); err == nil && !force && filepath.Base(target) != filepath.Base(self) {
			return made, fmt.Errorf("%s is another program; name another folder, or pass --force to replace it", path)
		}
		made.Links = append(made.Links, path)
	}
	err = os.MkdirAll(made.Folder, 0o777)
	for i := 0; i < len(made.Links) && err == nil; i++ {
		_ = os.Remove(made.Links[i]) // if it stays, making the link says so
		err = os.Symlink(self, made.Links[i])
	}
	return made, err
}
