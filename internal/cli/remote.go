package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/backend"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/token"
	"github.com/gonogo-run/gonogo/internal/task"
)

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
	c.backend = &backend.Remote{Client: client, Config: c.app, Options: c.options}
	return err
}
