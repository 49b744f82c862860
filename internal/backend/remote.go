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

// Remote is a server. It is sent only texts, which are read here.
type Remote struct {
	Client  *api.Client
	Config  *config.Config
	Options preflight.Options
}

// sent returns the options of a check as a server takes them.
func (r *Remote) sent(name string) team.Sent {
	o := r.Options
	return team.Sent{
		Name: name, Project: o.Project, Region: o.Region, Engine: o.Engine, On: o.On, AsOf: o.AsOf, Ignore: o.Ignore, Strict: o.Strict,
	}
}

// postText sends a request as the query, with a file as the body.
func postText[Answer any](ctx context.Context, r *Remote, path string, query any, text string) (Answer, error) {
	return api.Call[Answer](ctx, r.Client, http.MethodPost, path, query, strings.NewReader(text))
}

func postJSON[Answer any](ctx context.Context, r *Remote, path string, request any) (Answer, error) {
	return api.Send[Answer](ctx, r.Client, http.MethodPost, path, request)
}

func (r *Remote) checker(ctx context.Context) preflight.RemoteChecker {
	// The other options are for the server to validate.
	local, _ := preflight.NewChecker(r.Config, preflight.Options{Strict: r.Options.Strict, OnlyJobs: r.Options.OnlyJobs})
	send := func(name, text string, fix bool) (preflight.Result, error) {
		request := api.CheckQuery{Sent: r.sent(name), Fix: fix, UnsafeFixes: r.Options.UnsafeFixes}
		report, err := postText[preflight.Report](ctx, r, "/check", request, text)
		if err != nil || len(report.Results) != 1 {
			return preflight.Result{}, cmp.Or(err, errors.New("the server gave no verdict"))
		}
		result := report.Results[0]
		result.Skipped = report.Skipped
		result.Bind(r.Config.Adapters)
		return result, nil
	}
	return preflight.RemoteChecker{Local: local, Send: send}
}

// Check implements Backend.
func (r *Remote) Check(ctx context.Context, request CheckRequest) (preflight.Report, error) {
	return r.checker(ctx).CheckAll(request.Targets)
}

// Plan implements Backend.
func (r *Remote) Plan(ctx context.Context, path string, top int) (preflight.Plan, error) {
	checked, err := r.checker(ctx).Check(path, preflight.NoFixes)
	if err != nil || checked.Verdict == preflight.Unreadable {
		return preflight.UnreadablePlan(checked), err
	}
	plan, err := postText[preflight.Plan](ctx, r, "/plan", api.PlanQuery{Sent: r.sent(checked.File), Top: &top}, checked.Text())
	plan.Check, plan.Findings = checked, checked.Findings
	return plan, err
}

// Explain implements Backend.
func (r *Remote) Explain(ctx context.Context, name string) (preflight.Explanation, error) {
	send := func(name string, text io.Reader) (preflight.Explanation, error) {
		return api.Call[preflight.Explanation](ctx, r.Client, http.MethodPost, "/explain", api.ExplainQuery{Name: name}, text)
	}
	if name == config.Stdin {
		return send("stdin", io.NopCloser(r.Config.Stdin))
	}
	if info, err := os.Stat(name); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return api.Get[preflight.Explanation](ctx, r.Client, api.Path("runs", name, "explanation"), api.Nothing{})
	}
	file, err := os.Open(name)
	if err != nil {
		return preflight.Explanation{}, err
	}
	defer file.Close()
	return send(name, file)
}

// GPUs implements Backend.
func (r *Remote) GPUs(ctx context.Context, f lookup.Filter) (lookup.GPUs, error) {
	return api.Get[lookup.GPUs](ctx, r.Client, "/gpus", api.GPUQuery{
		Name: f.Name, Region: f.Region, Engine: f.Engine, AsOf: f.AsOf,
		MemoryGiB: f.MemoryGiB, MaxPrice: f.MaxPrice, Spot: f.Spot, All: f.All,
	})
}

// Prepare implements Backend. The launch may cost no more than its preview said.
func (r *Remote) Prepare(ctx context.Context, request LaunchRequest) (Proposal, error) {
	if request.Template != "" {
		return r.prepareTemplate(ctx, request)
	}
	file, err := r.Config.Read(request.Path)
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
	if err != nil {
		return Proposal{}, err
	}
	preview.Check.PlaceIn(file)
	preview.Check.Bind(r.Config.Adapters)
	launch.AtMost = preview.Most
	start := func() (Started, error) { return started(postText[run.Status](ctx, r, "/runs", launch, file.Text)) }
	return Proposal{Check: &preview.Check, Preview: &preview, Start: start}, nil
}

func started(status run.Status, err error) (Started, error) { return Started{Status: status}, err }

func (r *Remote) prepareTemplate(ctx context.Context, request LaunchRequest) (Proposal, error) {
	path := api.Path("templates", request.Template)
	template, err := api.Get[team.Template](ctx, r.Client, path, api.Nothing{})
	if err != nil {
		return Proposal{}, err
	}
	launch := api.TemplateLaunch{Payment: api.Payment{Team: request.Team}}
	if launch.Parameters, err = r.fillIn(ctx, template, request); err != nil {
		return Proposal{}, err
	}
	preview, err := postJSON[team.Preview](ctx, r, path+"/preview", launch)
	if err != nil {
		return Proposal{}, err
	}
	preview.Check.Bind(r.Config.Adapters)
	launch.AtMost = preview.Most
	start := func() (Started, error) { return started(postJSON[run.Status](ctx, r, path+"/runs", launch)) }
	return Proposal{Check: &preview.Check, Preview: &preview, Start: start}, nil
}

// fillIn returns the values of a template's parameters. It uploads the files that they name.
func (r *Remote) fillIn(ctx context.Context, template team.Template, request LaunchRequest) (map[string]any, error) {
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
		uploaded, err := r.upload(ctx, api.Upload{Team: request.Team, Name: path})
		if err != nil {
			return nil, err
		}
		values[p.Name] = uploaded.ID
	}
	return values, nil
}

func (r *Remote) upload(ctx context.Context, request api.Upload) (team.Uploaded, error) {
	file, err := os.Open(request.Name)
	if err != nil {
		return team.Uploaded{}, err
	}
	defer file.Close()
	return api.Call[team.Uploaded](ctx, r.Client, http.MethodPost, "/uploads", request, file)
}

// PrepareResume implements Backend.
func (r *Remote) PrepareResume(ctx context.Context, status run.Status, request ResumeRequest) (Proposal, error) {
	if request.CurrentEnv {
		return Proposal{}, errors.New("--current-env cannot go to a server, which has an environment of its own")
	}
	path, resume := api.Path("runs", status.ID), api.Resume{BudgetUSD: request.Budget}
	preview, err := postJSON[api.ResumePreview](ctx, r, path+"/remainder", resume)
	p, err := proposeRest(preview.Rest, err)
	p.Start = func() (Started, error) { return started(postJSON[run.Status](ctx, r, path+"/resume", resume)) }
	return p, err
}

// Adopt implements Backend.
func (r *Remote) Adopt(_ context.Context, name string, budget *float64) (string, error) {
	if budget != nil || r.Options.Engine != "" {
		return "", errors.New("a server adopts no jobs, so with --server watch takes only a run")
	}
	return name, nil
}

// Attach implements Backend.
func (r *Remote) Attach(ctx context.Context, status run.Status, resumed bool, to run.Observer) error {
	return r.Client.Follow(ctx, status.ID, api.Feed{Follow: true, FirstTasks: true, SkipPast: resumed}, to)
}

// Detach implements Backend. The server supervises the run anyway.
func (*Remote) Detach(context.Context, string) error { return nil }

// Cancel implements Backend.
func (r *Remote) Cancel(ctx context.Context, id string) (run.Status, error) {
	return r.bound(postJSON[run.Status](ctx, r, api.Path("runs", id, "cancel"), api.Nothing{}))
}

// List implements Backend.
func (r *Remote) List(ctx context.Context, limit int) (run.RunList, error) {
	if limit >= 0 {
		return api.Get[run.RunList](ctx, r.Client, "/runs", api.RunsQuery{Limit: limit})
	}
	all, request := run.RunList{Runs: []run.Status{}}, api.RunsQuery{Limit: api.MaxListed}
	for {
		page, err := api.Get[run.RunList](ctx, r.Client, "/runs", request)
		all.Runs = append(all.Runs, page.Runs...)
		if err != nil || len(page.Runs) < request.Limit {
			return all, err
		}
		request.Before = all.Runs[len(all.Runs)-1].ID
	}
}

// Status implements Backend.
func (r *Remote) Status(ctx context.Context, name string, depth Depth) (run.Status, error) {
	return r.bound(api.Get[run.Status](ctx, r.Client, api.Path("runs", name), api.StatusQuery{Detail: depth >= Diagnosed}))
}

// bound adds what the engine supports, which JSON leaves out.
func (r *Remote) bound(status run.Status, err error) (run.Status, error) {
	status.Supports = r.Config.Adapters.Supports(status.Engine)
	return status, err
}

// Logs implements Backend.
func (r *Remote) Logs(ctx context.Context, status run.Status, tasks run.Selection, follow bool, to run.Observer) error {
	return r.Client.Follow(ctx, status.ID, api.Feed{TaskQuery: api.TaskQuery{Job: tasks.Job, Task: tasks.Task}, Follow: follow}, to)
}

// Fetch implements Backend.
func (r *Remote) Fetch(ctx context.Context, status run.Status, options run.FetchOptions) (run.Fetched, error) {
	path := api.Path("runs", status.ID, "outputs")
	list, err := api.Get[run.Outputs](ctx, r.Client, path, api.OutputsQuery{Limit: api.MaxOutputs})
	if err != nil {
		return run.Fetched{}, err
	}
	if list.More {
		const format = "run %s has more than the %d files that a server lists; fetch it on the server's machine"
		return run.Fetched{}, fmt.Errorf(format, status.ID, api.MaxOutputs)
	}
	return list.Copy(status.ID, options, func(name string) (io.ReadCloser, error) {
		return r.Client.Open(ctx, http.MethodGet, path+api.Path(strings.Split(name, "/")...), api.Nothing{}, nil)
	})
}
