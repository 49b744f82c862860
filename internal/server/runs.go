package server

import (
	"cmp"
	"context"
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
	if !request.Detail {
		return c.runs.Inspect(c.ctx, c.run), nil
	}
	status, err := c.runs.Detail(c.ctx, c.run.ID)
	if err != nil {
		return status, err
	}
	if err := c.runs.Diagnose(c.ctx, &status); err != nil {
		c.log.Warn("the logs cannot be read for a diagnosis", "run", status.ID, "error", err)
	}
	return status, nil
}

func (c *call) explainRun(api.Nothing) (preflight.Explanation, error) {
	return c.runs.Explain(c.ctx, c.run)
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
	return c.writeLogs(tasks, c.route.mediaType, render.NewJSONLogs(c.w))
}

func (c *call) plainLogs(tasks run.Selection) error {
	return c.writeLogs(tasks, "text/plain; charset=utf-8", render.NewTextLogs(c.w, c.run, tasks))
}

func (c *call) writeLogs(tasks run.Selection, mediaType string, out render.LogWriter) error {
	if err := tasks.Validate(c.run); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", mediaType)
	return c.breakOff(errors.Join(c.runs.Logs(c.ctx, c.run, tasks, out.Line), out.Close()))
}

// untilShutdown returns a context for what may take as long as a run.
func (c *call) untilShutdown() (context.Context, func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	stop := context.AfterFunc(c.closing, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (c *call) feed(request api.Feed) error {
	tasks := request.Selection
	if err := tasks.Validate(c.run); err != nil {
		return err
	}
	feeds := c.share().feeds
	select {
	case feeds <- struct{}{}:
		defer func() { <-feeds }()
	default:
		return refuse(http.StatusTooManyRequests, "one person may follow %d runs at once", cap(feeds))
	}
	ctx, done := c.untilShutdown()
	defer done()
	c.w.Header().Set("Content-Type", c.route.mediaType)
	out := feed{c, json.NewEncoder(c.w)}
	if request.FirstTasks {
		tasks = run.FirstTasks(c.run)
	}
	watcher, err := c.runs.Watch(ctx, c.run, tasks, request.SkipPast)
	if err == nil && request.Follow {
		_, err = watcher.Follow(ctx, out, nil)
	} else if err == nil {
		err = c.runs.Logs(ctx, c.run, tasks, out.Line)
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

// feed is a run.Observer that passes everything on.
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
	limit, err := listed(request.Limit, api.MaxListed, api.MaxOutputs)
	if err != nil {
		return run.Outputs{}, err
	}
	return c.runs.Outputs(c.ctx, c.run, limit)
}

// download never lets a browser show the file, which a task wrote, as a page of this site.
func (c *call) download(api.Nothing) error {
	name := c.r.PathValue("path")
	content, err := c.runs.OpenOutput(c.ctx, c.run, name)
	if err != nil {
		return err
	}
	defer content.Close()
	c.w.Header().Set("Content-Type", c.route.mediaType)
	c.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
	_, err = io.Copy(c.w, content)
	return c.breakOff(err)
}

func (c *call) stop(api.Nothing) (run.Status, error) { return c.run, c.manager.Stop(c.ctx, c.run.ID) }

func (c *call) cancel(api.Nothing) (run.Status, error) {
	if err := c.manager.Stop(c.ctx, c.run.ID); err != nil {
		return c.run, err
	}
	ctx, done := c.untilShutdown()
	defer done()
	status, err := c.runs.Await(ctx, c.run.ID)
	if c.closing.Err() != nil {
		err = refuse(http.StatusServiceUnavailable, "the server is shutting down, and ends the run when it starts")
	}
	return status, err
}

// previewResume gives the verdict on the rest of a run on a cloud, and what that can cost. For any other run it has neither.
func (c *call) previewResume(request api.Resume) (api.ResumePreview, error) {
	if request.BudgetUSD != nil && *request.BudgetUSD < 0 {
		return api.ResumePreview{}, errors.New("a budget cannot be below 0")
	}
	rest, err := c.runs.Remainder(c.ctx, c.run, request.BudgetUSD)
	return api.ResumePreview{Rest: rest}, err
}

func (c *call) resume(request api.Resume) (run.Status, error) {
	if err := c.mayRunAgain(); err != nil {
		return c.run, err
	}
	preview, err := c.previewResume(request)
	if err == nil && preview.Rest != nil {
		err = refuseNoGo(preview.Rest.Check)
	}
	if err == nil {
		err = c.manager.Resume(c.ctx, c.run.ID, request.BudgetUSD, c.person.Name)
	}
	if err != nil {
		return c.run, err
	}
	return c.runs.Status(c.ctx, c.run.ID)
}

// mayRunAgain keeps a resume from getting round what an admin has changed since a team's run was launched.
// That holds for a live run too, which may have ended by the time that it is resumed.
func (c *call) mayRunAgain() error {
	if c.run.Team == "" || c.run.State == ledger.Succeeded {
		return nil
	}
	terms, err := c.terms(c.run.Team)
	texts, textsErr := c.templateTexts()
	specs, specsErr := c.ledger.Specs(c.ctx, c.run.ID)
	if err = cmp.Or(err, textsErr, specsErr); err != nil {
		return err
	}
	switch name, isTemplate := strings.CutPrefix(c.run.File, team.TemplatePrefix); {
	case !isTemplate && !terms.Team.OwnFiles:
		return errOnlyTemplates(terms.Team)
	case isTemplate && texts[name] == "":
		return refuse(http.StatusForbidden, "the template %s has been withdrawn", name)
	case !terms.Cover(c.run.Engine, specs, isTemplate):
		return refuse(http.StatusForbidden, "since this run began, an admin has changed where it may run, as whom, or what it may use; start a new one")
	}
	return nil
}
