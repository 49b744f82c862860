package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"path"
	"strings"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// run finds the run in the path. Every operation on one goes through here, and to a member another team's does not exist.
func (c *call) run() (run.Status, error) {
	return c.runs.StatusIn(c.ctx, c.person.Team, c.r.PathValue("run"))
}

// listed returns how many to list.
func listed(asked, usual, most int) (int, error) {
	if asked < 0 || asked > most {
		return 0, fmt.Errorf("limit must be from 1 to %d", most)
	}
	return cmp.Or(asked, usual), nil
}

func (c *call) listRuns(request api.RunsQuery) (run.RunList, error) {
	team, err := c.scope(request.Team)
	limit, limitErr := listed(request.Limit, 20, api.MaxListed)
	if err = cmp.Or(err, limitErr); err != nil {
		return run.RunList{}, err
	}
	return c.runs.Select(c.ctx, ledger.RunFilter{Team: team.ID, Live: request.Live, Before: request.Before, Limit: limit})
}

func (c *call) status(request api.StatusQuery) (run.Status, error) {
	run, err := c.run()
	if err != nil || !request.Detail {
		return c.runs.Inspect(c.ctx, run), err
	}
	if run, err = c.runs.Detail(c.ctx, run.ID); err != nil {
		return run, err
	}
	if err := c.runs.Diagnose(c.ctx, &run); err != nil {
		c.log.Warn("the logs cannot be read for a diagnosis", "run", run.ID, "error", err)
	}
	return run, nil
}

func (c *call) explainRun(api.Nothing) (preflight.Explanation, error) {
	run, err := c.run()
	if err != nil {
		return preflight.Explanation{}, err
	}
	return c.runs.Explain(c.ctx, run)
}

// runWith is run for a request about some of its tasks.
func (c *call) runWith(tasks run.Selection) (run.Status, error) {
	status, err := c.run()
	if err != nil {
		return status, err
	}
	return status, tasks.Validate(status)
}

// breakOff ends an answer that has begun so that it cannot pass for a whole one.
func (c *call) breakOff(err error) error {
	if err != nil {
		c.log.Warn("an answer was broken off", "route", c.route.pattern, "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

func (c *call) logs(tasks run.Selection) error {
	run, err := c.runWith(tasks)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", c.route.mediaType)
	out := render.NewJSONLogs(c.w)
	return c.breakOff(errors.Join(c.runs.Logs(c.ctx, run, tasks, out.Line), out.Close()))
}

func (c *call) plainLogs() error {
	var tasks run.Selection
	if err := c.readForm(&tasks); err != nil {
		return err
	}
	run, err := c.runWith(tasks)
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	out := render.NewTextLogs(c.w, run, tasks)
	return c.breakOff(errors.Join(c.runs.Logs(c.ctx, run, tasks, out.Line), out.Close()))
}

func (c *call) feed(request api.Feed) error {
	tasks := request.Selection
	status, err := c.runWith(tasks)
	if err != nil {
		return err
	}
	feeds := c.share().feeds
	select {
	case feeds <- struct{}{}:
		defer func() { <-feeds }()
	default:
		return refuse(http.StatusTooManyRequests, "one person may follow %d runs at once", cap(feeds))
	}
	ctx, done := c.lasting()
	defer done()
	c.w.Header().Set("Content-Type", c.route.mediaType)
	out := feed{c, json.NewEncoder(c.w)}
	if request.FirstTasks {
		tasks = run.FirstTasks(status)
	}
	watcher := c.runs.Watch(status, tasks)
	if request.SkipPast {
		err = watcher.SkipPast(ctx)
	}
	if err == nil && request.Follow {
		_, err = watcher.Follow(ctx, out, nil)
	} else if err == nil {
		err = c.runs.Logs(ctx, status, tasks, out.Line)
	}
	last := api.News{Done: true}
	if c.closing.Err() != nil {
		last = api.News{Error: "the server is shutting down, and takes the run up again when it starts"}
	} else if err != nil {
		last = api.News{Error: c.asProblem(err).Message}
	}
	_ = out.Encode(last) // whoever asked has gone
	return nil
}

// feed is an run.Observer that passes everything on.
type feed struct {
	call *call
	*json.Encoder
}

func (f feed) Line(line run.Line) error { return f.Encode(api.News{Line: &line, End: line.End}) }
func (f feed) Event(e ledger.Event)     { _ = f.Encode(api.News{Event: &e}) } // the next status fails too

// Status also ends the feed of someone whose token has been revoked since it began.
func (f feed) Status(s run.Status) error {
	if err := f.call.authenticate(); err != nil {
		return err
	}
	s.Events = nil
	return errors.Join(f.Encode(api.News{Status: &s}), http.NewResponseController(f.call.w).Flush())
}

func (c *call) outputs(request api.OutputsQuery) (run.Outputs, error) {
	status, err := c.run()
	limit, limitErr := listed(request.Limit, api.MaxListed, api.MaxOutputs)
	if err = cmp.Or(err, limitErr); err != nil {
		return run.Outputs{}, err
	}
	return c.runs.Outputs(c.ctx, status, limit)
}

// download never lets a browser show the file, which a task wrote, as a page of this site.
func (c *call) download(api.Nothing) error {
	run, err := c.run()
	if err != nil {
		return err
	}
	name := c.r.PathValue("path")
	content, err := c.runs.OpenOutput(c.ctx, run, name)
	if err != nil {
		return err
	}
	defer content.Close()
	c.w.Header().Set("Content-Type", c.route.mediaType)
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	_, err = io.Copy(c.w, content)
	return c.breakOff(err)
}

func (c *call) stop(api.Nothing) (run.Status, error) {
	run, err := c.run()
	if err != nil {
		return run, err
	}
	return run, c.manager.Stop(c.ctx, run.ID)
}

func (c *call) cancel(api.Nothing) (run.Status, error) {
	run, err := c.stop(api.Nothing{})
	if err != nil {
		return run, err
	}
	ctx, done := c.lasting()
	defer done()
	if run, err = c.runs.Await(ctx, run.ID); c.closing.Err() != nil {
		return run, refuse(http.StatusServiceUnavailable, "the server is shutting down, and ends the run when it starts")
	}
	return run, err
}

// previewResume gives the verdict on the rest of a run on a cloud, and what that can cost. For any other run it has neither.
func (c *call) previewResume(request api.Resume) (preview api.ResumePreview, err error) {
	run, err := c.run()
	if err == nil && request.BudgetUSD != nil && *request.BudgetUSD < 0 {
		err = errors.New("a budget cannot be below 0")
	}
	if err == nil {
		preview.Rest, err = c.runs.Remainder(c.ctx, run, request.BudgetUSD)
	}
	return preview, err
}

func (c *call) resume(request api.Resume) (run.Status, error) {
	run, err := c.run()
	// A run that is live now may have ended by the time that it is resumed.
	if err == nil && run.Team != "" && run.State != ledger.Succeeded {
		err = c.mayRunAgain(run)
	}
	if err != nil {
		return run, err
	}
	if preview, err := c.previewResume(request); err != nil {
		return run, err
	} else if rest := preview.Rest; rest != nil && rest.Check.Verdict != preflight.Go {
		return run, errNoGo(rest.Check)
	}
	if err := c.manager.Resume(c.ctx, run.ID, request.BudgetUSD, c.person.Name); err != nil {
		return run, err
	}
	return c.runs.Status(c.ctx, run.ID)
}

// mayRunAgain keeps a resume from getting round what an admin has changed since a team's run was launched.
func (c *call) mayRunAgain(run run.Status) error {
	terms, err := c.terms(run.Team)
	texts, textsErr := c.templateTexts()
	specs, specsErr := c.ledger.Specs(c.ctx, run.ID)
	if err = cmp.Or(err, textsErr, specsErr); err != nil {
		return err
	}
	switch name, isTemplate := strings.CutPrefix(run.File, team.TemplatePrefix); {
	case !isTemplate && !terms.Team.OwnFiles:
		return errOnlyTemplates(terms.Team)
	case isTemplate && texts[name] == "":
		return refuse(http.StatusForbidden, "the template %s has been withdrawn", name)
	case !terms.Cover(run.Engine, specs, isTemplate):
		return refuse(http.StatusForbidden, "since this run began, an admin has changed where it may run, as whom, or what it may use; start a new one")
	}
	return nil
}
