package server

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/web"
)

// explainPatience bounds the reading of a log that was sent compressed.
const explainPatience = 20 * time.Second

func (c *call) check(request api.CheckQuery) (preflight.Report, error) {
	defer c.compute()()
	request.Text = c.text
	result, err := c.sandbox.Check(request.Sent, request.Fix, request.UnsafeFixes)
	if result.Verdict == preflight.Unreadable && !result.WhollySkipped() && c.mayHaveLostItsLines() {
		result.Findings[0].Remedy = "it came as one line; `curl -d` drops a file's line ends, and `--data-binary` keeps them"
	}
	return preflight.ReportOf(result), err
}

func (c *call) plan(request api.PlanQuery) (preflight.Plan, error) {
	defer c.compute()()
	top := *cmp.Or(request.Top, new(100))
	request.Text = c.text
	if top < 0 {
		return preflight.Plan{}, errors.New("top must be 0 or more")
	}
	return c.sandbox.Plan(request.Sent, top)
}

func (c *call) explain(request api.ExplainQuery) (preflight.Explanation, error) {
	defer c.compute()()
	ctx, cancel := context.WithTimeout(c.ctx, explainPatience)
	defer cancel()
	return c.sandbox.Explain(ctx, request.Name, bytes.NewReader(c.text))
}

func (c *call) gpus(request lookup.Filter) (lookup.GPUs, error) {
	defer c.compute()()
	return c.sandbox.GPUs(request)
}

// comparedPlacements is how many the check page shows.
const comparedPlacements = 8

func (c *call) checkPage() error {
	var request api.CheckQuery
	if err := c.readForm(&request); err != nil {
		return err
	}
	if c.r.Form.Has("example") {
		c.text = []byte(web.ExampleJob)
	}
	view, err := c.checked(request)
	c.note(err)
	return c.showUnless("check", "Check", view)
}

// checked returns the check page's view of the text that was sent, fixed first if that was asked for.
func (c *call) checked(request api.CheckQuery) (view web.CheckView, err error) {
	view = web.CheckView{Sent: request.Sent, Text: string(c.text), Engines: c.cfg.Adapters.EngineNames()}
	if !c.isPost() && view.Text == "" {
		return view, nil
	}
	if request.Fix {
		fixed, err := c.check(request)
		if err != nil {
			return view, err
		}
		view.Text, view.Fixes = cmp.Or(fixed.Results[0].Fixed, view.Text), fixed.Results[0].Fixes
		c.text = []byte(view.Text)
	}
	// A script with several launches has a verdict, and no plan.
	plan, err := c.plan(api.PlanQuery{Sent: request.Sent, Top: new(comparedPlacements)})
	if plan.Check.Verdict == "" {
		return view, err
	}
	view.Plan = &plan
	if own, err := c.scope(""); err == nil && (!c.isTeam || own.OwnFiles) {
		view.CanLaunch = c.sandbox.CouldLaunch(plan.Check)
	}
	return view, nil
}

// launchPage shows what a sender's own file can cost, and starts it once they have seen that.
func (c *call) launchPage() error {
	var request api.FileLaunch
	if err := c.readForm(&request); err != nil {
		return err
	}
	p, err := c.prepareFile(request)
	if err == nil && c.r.PostForm.Has("start") {
		var run run.Status
		if run, err = c.start(p); err == nil {
			return c.redirect(api.Path("runs", run.ID))
		}
	}
	c.note(err)
	view := web.LaunchView{Sent: request.Sent, Text: string(c.text)}
	if p.launch != nil {
		view.Preview = &p.preview
	}
	return c.showUnless("launch", "Launch", view)
}

func (c *call) explainPage() error {
	if err := c.readForm(&api.Nothing{}); err != nil {
		return err
	}
	view := web.ExplainView{Text: string(c.text)}
	if c.r.Form.Has("example") {
		view.Text, c.text = web.ExampleError, []byte(web.ExampleError)
	}
	if strings.TrimSpace(view.Text) != "" {
		x, err := c.explain(api.ExplainQuery{})
		c.note(err)
		view.Explanation = x
	}
	return c.showUnless("explain", "Explain", view)
}

func (c *call) gpusPage() error {
	var request lookup.Filter
	c.note(c.readForm(&request))
	list, err := c.gpus(request)
	c.note(err)
	view := web.GPUsView{Filter: request, GPUs: list, HasQuotas: c.sandbox.HasQuotas()}
	for _, region := range c.cfg.Catalog.Regions() {
		view.Regions = append(view.Regions, region.Name)
	}
	return c.showUnless("gpus", "GPUs", view)
}
