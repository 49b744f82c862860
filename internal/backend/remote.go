package backend

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

type remote struct {
	client  *api.ServerClient
	cfg     *config.Config
	options preflight.Options
}

// Remote returns a server. It is sent only texts, which are read here.
func Remote(client *api.ServerClient, cfg *config.Config, options preflight.Options) Backend {
	return &remote{client, cfg, options}
}

func (r *remote) Runs(context.Context) (RunService, error) { return r, nil }

// sent returns the options of a check as a server takes them.
func (r *remote) sent(name string) team.Sent {
	o := r.options
	return team.Sent{
		Name: name, Project: o.Project, Region: o.Region, Engine: o.Engine, On: o.On, AsOf: o.AsOf, Ignore: o.Ignore, Strict: o.Strict,
	}
}

// postText sends a request as the query, with a file as the body.
func postText[Answer any](ctx context.Context, r *remote, path string, query any, text string) (Answer, error) {
	return api.Call[Answer](ctx, r.client, http.MethodPost, path, query, strings.NewReader(text))
}

// postFile is postText for a file of this machine, which may be large.
func postFile[Answer any](ctx context.Context, r *remote, path string, query any, name string) (answer Answer, err error) {
	file, err := os.Open(name)
	if err != nil {
		return answer, err
	}
	defer file.Close()
	return api.Call[Answer](ctx, r.client, http.MethodPost, path, query, file)
}

func postJSON[Answer any](ctx context.Context, r *remote, path string, request any) (Answer, error) {
	return api.Send[Answer](ctx, r.client, http.MethodPost, path, request)
}

func (r *remote) checker(ctx context.Context) preflight.RemoteChecker {
	// The other options are for the server to validate.
	local, _ := preflight.NewChecker(r.cfg, preflight.Options{Strict: r.options.Strict, OnlyJobs: r.options.OnlyJobs})
	send := func(name, text string, fix bool) (preflight.Result, error) {
		request := api.CheckQuery{Sent: r.sent(name), Fix: fix, UnsafeFixes: r.options.UnsafeFixes}
		report, err := postText[preflight.Report](ctx, r, "/check", request, text)
		if err != nil || len(report.Results) != 1 {
			return preflight.Result{}, cmp.Or(err, errors.New("the server gave no verdict"))
		}
		result := report.Results[0]
		result.Skipped = report.Skipped
		result.Bind(r.cfg.Adapters)
		return result, nil
	}
	return preflight.RemoteChecker{Local: local, Send: send}
}

func (r *remote) Check(ctx context.Context, targets preflight.Targets, _ bool) (preflight.Report, error) {
	return r.checker(ctx).CheckAll(targets)
}

func (r *remote) Plan(ctx context.Context, path string, top int) (preflight.Plan, error) {
	checked, err := r.checker(ctx).Check(path, preflight.NoFixes)
	if err != nil || checked.Verdict == preflight.Unreadable {
		return preflight.UnreadablePlan(checked), err
	}
	plan, err := postText[preflight.Plan](ctx, r, "/plan", api.PlanQuery{Sent: r.sent(checked.File), Top: &top}, checked.Text())
	plan.Check, plan.Findings = checked, checked.Findings
	return plan, err
}

func (r *remote) Explain(ctx context.Context, name string) (preflight.Explanation, error) {
	if name == config.Stdin {
		text := io.NopCloser(r.cfg.Stdin)
		return api.Call[preflight.Explanation](ctx, r.client, http.MethodPost, "/explain", api.ExplainQuery{Name: "stdin"}, text)
	}
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return api.Get[preflight.Explanation](ctx, r.client, api.Path("runs", name, "explanation"), api.Nothing{})
	}
	return postFile[preflight.Explanation](ctx, r, "/explain", api.ExplainQuery{Name: name}, name)
}

func (r *remote) GPUs(ctx context.Context, f lookup.Filter) (lookup.GPUs, error) {
	return api.Get[lookup.GPUs](ctx, r.client, "/gpus", f)
}

// Prepare lets the launch cost no more than its preview said.
func (r *remote) Prepare(ctx context.Context, request LaunchRequest) (Proposal, error) {
	if request.Template != "" {
		return r.prepareTemplate(ctx, request)
	}
	file, err := r.cfg.Read(request.Path)
	if err != nil {
		return Proposal{}, err
	}
	launch := api.FileLaunch{
		Sent: r.sent(file.Name), Payment: api.Payment{Team: request.Team},
		BudgetUSD: request.Budget, StallSeconds: request.Stall.Seconds(), Pilot: request.Pilot,
	}
	if request.Dry {
		dry, err := postText[run.DryRun](ctx, r, "/dry-run", launch, file.Text)
		return Proposal{DryRun: &dry}, err
	}
	preview, err := postText[team.Preview](ctx, r, "/preview", launch, file.Text)
	preview.Check.PlaceIn(file)
	launch.AtMost = preview.Most
	return r.propose(preview, err, func() (run.Status, error) { return postText[run.Status](ctx, r, "/runs", launch, file.Text) })
}

func (r *remote) propose(preview team.Preview, err error, start func() (run.Status, error)) (Proposal, error) {
	if err != nil {
		return Proposal{}, err
	}
	preview.Check.Bind(r.cfg.Adapters)
	return Proposal{Check: &preview.Check, Preview: &preview, Start: start}, nil
}

func (r *remote) prepareTemplate(ctx context.Context, request LaunchRequest) (Proposal, error) {
	path := api.Path("templates", request.Template)
	template, err := api.Get[team.Template](ctx, r.client, path, api.Nothing{})
	if err != nil {
		return Proposal{}, err
	}
	launch := api.TemplateLaunch{Payment: api.Payment{Team: request.Team}}
	if launch.Parameters, err = r.fillIn(ctx, template, request); err != nil {
		return Proposal{}, err
	}
	preview, err := postJSON[team.Preview](ctx, r, path+"/preview", launch)
	launch.AtMost = preview.Most
	return r.propose(preview, err, func() (run.Status, error) { return postJSON[run.Status](ctx, r, path+"/runs", launch) })
}

// fillIn returns the values of a template's parameters. It uploads the files that they name.
func (r *remote) fillIn(ctx context.Context, template team.Template, request LaunchRequest) (map[string]any, error) {
	values := map[string]any{}
	for _, setting := range request.Parameters {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, fmt.Errorf("--set must be NAME=VALUE, not %q", setting)
		}
		values[name] = value
	}
	for _, p := range template.Parameters {
		path, _ := values[p.Name].(string)
		if p.Type != team.FileParameter || path == "" {
			continue
		}
		uploaded, err := postFile[team.Uploaded](ctx, r, "/uploads", api.Upload{Team: request.Team, Name: path}, path)
		if err != nil {
			return nil, err
		}
		values[p.Name] = uploaded.ID
	}
	return values, nil
}

func (r *remote) PrepareResume(ctx context.Context, status run.Status, request ResumeRequest) (Proposal, error) {
	if request.CurrentEnv {
		return Proposal{}, errors.New("--current-env cannot go to a server, which has an environment of its own")
	}
	path, resume := api.Path("runs", status.ID), api.Resume{BudgetUSD: request.Budget}
	preview, err := postJSON[api.ResumePreview](ctx, r, path+"/remainder", resume)
	p, err := proposeRest(preview.Rest, err)
	if p.Check != nil {
		p.Check.Bind(r.cfg.Adapters)
	}
	p.Start = func() (run.Status, error) { return postJSON[run.Status](ctx, r, path+"/resume", resume) }
	return p, err
}

func (r *remote) Adopt(_ context.Context, name string, budget *float64) (string, error) {
	if budget != nil || r.options.Engine != "" {
		return "", errors.New("a server adopts no jobs, so with --server watch takes only a run")
	}
	return name, nil
}

func (r *remote) Attach(ctx context.Context, status run.Status, resumed bool, to run.Observer) error {
	return r.client.Follow(ctx, status.ID, api.Feed{Follow: true, FirstTasks: true, SkipPast: resumed}, to)
}

// Detach has nothing to do, as the server supervises the run anyway.
func (*remote) Detach(context.Context, string) error { return nil }

func (r *remote) Cancel(ctx context.Context, id string) error {
	_, err := postJSON[run.Status](ctx, r, api.Path("runs", id, "cancel"), api.Nothing{})
	return err
}

func (r *remote) List(ctx context.Context, limit int) (run.RunList, error) {
	if limit >= 0 {
		return api.Get[run.RunList](ctx, r.client, "/runs", api.RunsQuery{Limit: limit})
	}
	all, request := run.RunList{Runs: []run.Status{}}, api.RunsQuery{Limit: api.MaxListed}
	for {
		page, err := api.Get[run.RunList](ctx, r.client, "/runs", request)
		all.Runs = append(all.Runs, page.Runs...)
		if err != nil || len(page.Runs) < request.Limit {
			return all, err
		}
		request.Before = all.Runs[len(all.Runs)-1].ID
	}
}

func (r *remote) Status(ctx context.Context, name string, depth Depth) (run.Status, error) {
	status, err := api.Get[run.Status](ctx, r.client, api.Path("runs", name), api.StatusQuery{Detail: depth >= Diagnosed})
	status.Supports = r.cfg.Adapters.Supports(status.Engine) // which JSON leaves out
	return status, err
}

func (r *remote) Logs(ctx context.Context, status run.Status, tasks run.Selection, follow bool, to run.Observer) error {
	return r.client.Follow(ctx, status.ID, api.Feed{Selection: tasks, Follow: follow}, to)
}

func (r *remote) Fetch(ctx context.Context, status run.Status, options run.FetchOptions) (run.Fetched, error) {
	path := api.Path("runs", status.ID, "outputs")
	list, err := api.Get[run.Outputs](ctx, r.client, path, api.OutputsQuery{Limit: api.MaxOutputs})
	if err != nil {
		return run.Fetched{}, err
	}
	if list.More {
		const format = "run %s has more than the %d files that a server lists; fetch it on the server's machine"
		return run.Fetched{}, fmt.Errorf(format, status.ID, api.MaxOutputs)
	}
	return list.Copy(status.ID, options, func(name string) (io.ReadCloser, error) {
		return r.client.Open(ctx, http.MethodGet, path+api.Path(strings.Split(name, "/")...), api.Nothing{}, nil)
	})
}
