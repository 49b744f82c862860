package cli

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// Links is where the drop-ins were put.
type Links struct {
	Folder string   `json:"folder"`
	Links  []string `json:"links"`
}

func (c *cli) linksCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "links [FOLDER]",
		Short: "Make dsub, dstat and ddel links to this program",
		Long: `Links puts them in FOLDER, by default bin in gonogo's state folder. With that first on the PATH, scripts that call dsub run through gonogo.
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
		made, err := link(firstOr(args, filepath.Join(home, "bin")), *force)
		if err != nil {
			return err
		}
		return show(c, made, func(p *render.Printer, made Links) {
			p.Printf("Linked dsub, dstat and ddel in %s\n", made.Folder)
			if found, _ := exec.LookPath("dsub"); found != made.Links[0] {
				p.Printf("Put that first on the PATH:\n  export PATH=%s:\"$PATH\"\n", shell.Join([]string{made.Folder}))
			}
		})
	}
	return cmd
}

// link makes all three or none.
func link(folder string, force bool) (made Links, err error) {
	self, err := os.Executable()
	if err != nil {
		return made, err
	}
	if made.Folder, err = filepath.Abs(folder); err != nil {
		return made, err
	}
	for _, name := range dropIns {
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
