package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// remoteRefresh is the time between two looks at a server's run.
const remoteRefresh = 500 * time.Millisecond

// remoteLaunch is the two requests of a launch on a server.
type remoteLaunch struct {
	preview func() (team.Preview, error)
	start   func(atMost *ledger.Amount) (run.Status, error)
}

func (c *cli) runOnServer(ctx context.Context, path string, o runOptions) error {
	if o.template != "" {
		launch, err := c.templateLaunch(ctx, o)
		if err != nil {
			return err
		}
		return c.launchOnServer(ctx, launch, o)
	}
	file, err := c.app.Read(path)
	if err != nil {
		return err
	}
	request := api.FileLaunch{
		Sent: sent(*o.check, file.Name), Launch: api.Launch{Team: o.team}, BudgetUSD: o.Budget, StallSeconds: o.Stall.Seconds(), Pilot: o.Pilot,
	}
	if o.Dry {
		dry, err := post[run.DryRun](ctx, c, "/dry-run", request, file.Text)
		if err != nil {
			return c.refused(err)
		}
		return render.JSON(c.stdout, dry)
	}
	return c.launchOnServer(ctx, remoteLaunch{
		preview: func() (team.Preview, error) {
			preview, err := post[team.Preview](ctx, c, "/preview", request, file.Text)
			preview.Check.PlaceIn(file)
			return preview, err
		},
		start: func(atMost *ledger.Amount) (run.Status, error) {
			request.AtMost = atMost
			return post[run.Status](ctx, c, "/runs", request, file.Text)
		},
	}, o)
}

// templateLaunch uploads the files that the parameters name.
func (c *cli) templateLaunch(ctx context.Context, o runOptions) (launch remoteLaunch, err error) {
	path := api.Path("templates", o.template)
	t, err := api.Get[team.Template](ctx, c.server, path, api.Nothing{})
	if err != nil {
		return launch, err
	}
	request := api.TemplateLaunch{Launch: api.Launch{Team: o.team}, Parameters: map[string]any{}}
	for _, setting := range o.parameters {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return launch, fmt.Errorf("--set must be NAME=VALUE, not %q", setting)
		}
		request.Parameters[name] = value
	}
	for _, p := range t.Parameters {
		if file, _ := request.Parameters[p.Name].(string); p.Type == team.FileParameter && file != "" {
			if request.Parameters[p.Name], err = c.upload(ctx, file, o.team); err != nil {
				return launch, err
			}
		}
	}
	return remoteLaunch{
		preview: func() (team.Preview, error) {
			return api.Send[team.Preview](ctx, c.server, http.MethodPost, path+"/preview", request)
		},
		start: func(atMost *ledger.Amount) (run.Status, error) {
			request.AtMost = atMost
			return api.Send[run.Status](ctx, c.server, http.MethodPost, path+"/runs", request)
		},
	}, nil
}

func (c *cli) upload(ctx context.Context, path, team string) (id string, err error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	uploaded, err := api.Call[api.Uploaded](ctx, c.server, http.MethodPost, "/uploads", api.Upload{Team: team, Name: path}, file)
	return uploaded.ID, err
}

func (c *cli) launchOnServer(ctx context.Context, launch remoteLaunch, o runOptions) error {
	preview, err := launch.preview()
	if err != nil {
		return c.refused(err)
	} else if preview.Check.Verdict != preflight.Go {
		return c.report(preflight.ReportOf(preview.Check))
	}
	progress := c.printer(c.stderr)
	progress.Result(preview.Check)
	progress.Preview(preview)
	if free := preview.Most != nil && *preview.Most == 0; !free && !o.yes && !c.ask("Start?") {
		return exitNoGo
	}
	run, err := launch.start(preview.Most)
	if err != nil {
		return c.refused(err)
	}
	return c.carryOnAtServer(ctx, run, o.detach, false)
}

// refused gives a launch that the verdict, the allowance or a pause has kept out the exit status of a NO-GO.
func (c *cli) refused(err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	switch {
	case ok && refusal.Check != nil:
		return c.report(preflight.ReportOf(*refusal.Check))
	case ok && (refusal.Status == http.StatusPaymentRequired || refusal.Status == http.StatusConflict):
		if c.printer(c.stderr).Printf("gonogo: %v\n", err); c.format == jsonFormat {
			c.shown = render.JSON(c.stdout, refusal) == nil
		}
		return exitNoGo
	}
	return err
}

func (c *cli) statusOnServer(ctx context.Context, name string, detail bool) (run.Status, error) {
	return api.Get[run.Status](ctx, c.server, api.Path("runs", name), api.Run{Detail: detail})
}

// carryOnAtServer shows a run's progress to its end. An interrupt leaves it to the server.
func (c *cli) carryOnAtServer(ctx context.Context, status run.Status, detach, resumed bool) error {
	if !detach {
		interruptible, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM)
		defer stop()
		progress := render.NewProgress(render.NewLogs(c.progressOutput(), status, run.Selection{}), c.printer(c.stderr), columns(c.stderr))
		err := c.server.Follow(interruptible, status.ID, api.Feed{Follow: true, Glimpse: true, SkipPast: resumed}, progress)
		if interruptible.Err() != nil {
			err = progress.Status(run.Status{State: ledger.Interrupted})
		}
		if err != nil {
			return err
		}
	}
	status, err := c.statusOnServer(ctx, status.ID, true)
	if err != nil {
		return err
	} else if detach && status.State.Live() {
		return show(c, status, (*render.Printer).Summary)
	}
	return c.concludeAs(status, (*render.Printer).Summary)
}

func (c *cli) resumeOnServer(ctx context.Context, status run.Status, o resumeOptions) error {
	if o.currentEnv {
		return errors.New("--current-env cannot go to a server, which has an environment of its own")
	}
	request := api.Resume{BudgetUSD: o.budget}
	preview, err := api.Send[api.ResumePreview](ctx, c.server, http.MethodPost, api.Path("runs", status.ID, "remainder"), request)
	if err != nil {
		return c.refused(err)
	}
	if err := c.agreeToRest(preview.Rest, o); err != nil {
		return err
	}
	if status, err = api.Send[run.Status](ctx, c.server, http.MethodPost, api.Path("runs", status.ID, "resume"), request); err != nil {
		return c.refused(err)
	}
	return c.carryOnAtServer(ctx, status, o.detach, true)
}

func (c *cli) listOnServer(ctx context.Context, limit int) (all run.RunList, err error) {
	request := api.Runs{Limit: limit}
	if limit < 0 {
		request.Limit = api.MaxListed
	}
	for all.Runs = []run.Status{}; ; request.Before = all.Runs[len(all.Runs)-1].ID {
		list, err := api.Get[run.RunList](ctx, c.server, "/runs", request)
		if all.Runs = append(all.Runs, list.Runs...); err != nil || limit >= 0 || len(list.Runs) < request.Limit {
			return all, err
		}
	}
}

func (c *cli) watchOnServer(ctx context.Context, name string) error {
	out := c.progressOutput()
	for dashboard := render.NewDashboard(c.printer(out), columns(out)); ; time.Sleep(remoteRefresh) {
		run, err := c.statusOnServer(ctx, name, true)
		if err == nil {
			name, err = run.ID, dashboard.Show(run)
		}
		if err != nil {
			return err
		} else if !run.State.Live() {
			return c.concludeAs(run, (*render.Printer).Next)
		}
	}
}

func (c *cli) fetchFromServer(ctx context.Context, status run.Status, options run.FetchOptions) (run.Fetched, error) {
	path := api.Path("runs", status.ID, "outputs")
	list, err := api.Get[run.Outputs](ctx, c.server, path, api.Outputs{Limit: api.MaxOutputs})
	if err != nil {
		return run.Fetched{}, err
	} else if list.More {
		return run.Fetched{}, fmt.Errorf("run %s has more than the %d files that a server lists; fetch it on the server's machine", status.ID, api.MaxOutputs)
	}
	return list.Copy(status.ID, options, func(name string) (io.ReadCloser, error) {
		return c.server.Open(ctx, http.MethodGet, path+api.Path(strings.Split(name, "/")...), api.Nothing{}, nil)
	})
}
