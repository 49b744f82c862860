package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/token"
	"github.com/gonogo-run/gonogo/internal/team"
)

// The variables that stand in for --server and --token.
const serverVariable, tokenVariable = "GONOGO_SERVER", "GONOGO_TOKEN"

var (
	// remoteCommands go to a server when one is named.
	remoteCommands = []string{"check", "plan", "explain", "run", "status", "logs", "watch", "cancel", "resume", "fetch", "gpus"}
	// homelyCommands do the same anywhere, or are gonogo's own, so the variable need not be unset for them.
	homelyCommands = []string{"init", "convert", "rules", "machines", "serve", "links", "gonogo", run.SuperviseCommand, "help", "completion", cobra.ShellCompRequestCmd}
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
	case address == "" || flag == "" && slices.Contains(homelyCommands, top.Name()):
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
	c.server, err = api.NewClient(address, given)
	return err
}

// sent returns the options of a check as a server takes them.
func sent(o preflight.Options, name string) team.Sent {
	return team.Sent{
		Name: name, Project: o.Project, Region: o.Region, Engine: o.Engine, On: o.On, AsOf: o.AsOf, Ignore: o.Ignore, Strict: o.Strict,
	}
}

// courier has the server check what this machine reads.
func (c *cli) courier(ctx context.Context, o preflight.Options) preflight.RemoteChecker {
	local, _ := preflight.NewChecker(c.app, preflight.Options{OnlyJobs: o.OnlyJobs}) // those options are valid
	return preflight.RemoteChecker{Local: local, Send: func(name, text string, fix bool) (preflight.Result, error) {
		report, err := post[preflight.Report](ctx, c, "/check", api.Check{Sent: sent(o, name), Fix: fix, UnsafeFixes: o.UnsafeFixes}, text)
		if err != nil || len(report.Results) != 1 {
			return preflight.Result{}, cmp.Or(err, errors.New("the server gave no verdict"))
		}
		report.Results[0].Skipped = report.Skipped
		return report.Results[0], nil
	}}
}

func post[Answer any](ctx context.Context, c *cli, path string, query any, text string) (Answer, error) {
	return api.Call[Answer](ctx, c.server, http.MethodPost, path, query, strings.NewReader(text))
}

func (c *cli) checkOnServer(ctx context.Context, o preflight.Options, args []string, dash int, mode preflight.FixMode) error {
	paths, command := args, []string(nil)
	if len(args) == 0 {
		paths = []string{preflight.JobFileName}
	} else if dash >= 0 {
		paths, command = args[:dash], args[dash:]
	}
	report, err := c.courier(ctx, o).CheckAll(paths, command, mode)
	if err != nil {
		return err
	}
	report.Strict, report.OnlyJobs = o.Strict, o.OnlyJobs
	return c.report(report)
}

func (c *cli) planOnServer(ctx context.Context, o preflight.Options, path string, top int) (preflight.Plan, error) {
	checked, err := c.courier(ctx, o).Check(path, preflight.NoFixes)
	if err != nil || checked.Verdict == preflight.Unreadable {
		return preflight.UnreadablePlan(checked), err
	}
	plan, err := post[preflight.Plan](ctx, c, "/plan", api.Plan{Sent: sent(o, checked.File), Top: &top}, checked.Text())
	plan.Check, plan.Findings = checked, checked.Findings
	return plan, err
}

// explainOnServer takes a name that is no file for a run's.
func (c *cli) explainOnServer(ctx context.Context, name string) (preflight.Explanation, error) {
	if name == config.Stdin {
		return api.Call[preflight.Explanation](ctx, c.server, http.MethodPost, "/explain", api.Log{Name: "stdin"}, io.NopCloser(c.stdin))
	}
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return api.Get[preflight.Explanation](ctx, c.server, api.Path("runs", name, "explanation"), api.Nothing{})
	}
	file, err := os.Open(name)
	if err != nil {
		return preflight.Explanation{}, err
	}
	defer file.Close()
	return api.Call[preflight.Explanation](ctx, c.server, http.MethodPost, "/explain", api.Log{Name: name}, file)
}

func (c *cli) gpus(ctx context.Context, f lookup.Filter) (lookup.GPUs, error) {
	if c.server == nil {
		return lookup.ListGPUs(c.app, f)
	}
	return api.Get[lookup.GPUs](ctx, c.server, "/gpus", api.GPUs{
		Name: f.Name, Region: f.Region, Engine: f.Engine, AsOf: f.AsOf, MemoryGiB: f.MemoryGiB, MaxPrice: f.MaxPrice, Spot: f.Spot, All: f.All,
	})
}
