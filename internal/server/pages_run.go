package server

import (
	"errors"

	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/web"
	"github.com/gonogo-run/gonogo/internal/team"
)

// rowsPerPage is of runs, of entries and of a run's files.
const rowsPerPage = 50

func (c *call) runsPage() error {
	var request api.RunsQuery
	if err := c.readForm(&request); err != nil {
		return err
	}
	request.Limit = rowsPerPage + 1
	list, err := c.listRuns(request)
	view := web.RunsView{Filter: request, Runs: list.Runs}
	if len(list.Runs) > rowsPerPage {
		view.Runs = list.Runs[:rowsPerPage]
		request.Before, request.Limit = view.Runs[rowsPerPage-1].ID, 0
		view.Older = "/runs?" + api.Encode(request).Encode()
	}
	return c.showUnless("runs", "Runs", view, err)
}

func (c *call) runPage() error {
	var tasks run.Selection
	if err := api.Decode(c.r.URL.Query(), &tasks); err != nil {
		return err
	}
	latest, err := c.status(api.StatusQuery{Detail: true})
	if err != nil {
		return err
	}
	// A cloud that is out of reach must not hide how the run stands.
	view := web.RunView{Status: latest, Picked: tasks}
	if view.Logs, err = c.runs.LogEnds(c.ctx, latest, tasks); err != nil {
		view.LogsFault = c.asProblem(err).Message
	}
	if view.Outputs, err = c.runs.Outputs(c.ctx, latest, rowsPerPage); err != nil {
		view.OutputsFault = c.asProblem(err).Message
	}
	return c.showUnless("run", latest.Name, view)
}

// resumePage first shows the verdict on the rest of a run on a cloud and what that can cost. Any other run it resumes at once.
func (c *call) resumePage() error {
	var request api.Resume
	var preview api.ResumePreview
	var run run.Status
	err := c.readForm(&request)
	if err == nil && !c.r.PostForm.Has("confirmed") {
		preview, err = c.previewResume(request)
	}
	if err == nil && preview.Rest != nil {
		return c.showUnless("resume", "Resume", web.ResumeView{Remainder: preview.Rest, Resume: request})
	}
	if err == nil {
		run, err = c.resume(request)
	}
	c.note(err)
	if err != nil {
		return c.runPage()
	}
	return c.redirect(api.Path("runs", run.ID))
}

func (c *call) templatesPage() error {
	list, err := c.templates(api.Nothing{})
	return c.showUnless("templates", "Start a run", list, err)
}

// templatePage shows a form with the verdict on it as it stands, and starts it when asked to.
func (c *call) templatePage() error {
	t, err := c.template(api.Nothing{})
	if err != nil {
		return err
	}
	view := web.TemplateView{Template: t, Values: map[string]string{}, FileNames: map[string]string{}}
	request := api.TemplateLaunch{Parameters: map[string]any{}}
	if err := c.readForm(&request); err != nil {
		return err
	}
	if c.isTeam && isAdmin(c.person) {
		if view.Teams, err = c.ledger.Teams(c.ctx); err != nil {
			return err
		} else if request.Team == "" && len(view.Teams) > 0 {
			request.Team = view.Teams[0].Name
		}
	}
	view.RunName, view.Team = request.Name, request.Team
	var p prepared
	if err = c.fillIn(&view, &request); err == nil {
		p, err = c.prepareTemplate(request)
	}
	if err == nil {
		view.Preview = &p.preview
	}
	if err == nil && c.r.PostForm.Has("start") {
		var run run.Status
		if run, err = c.start(p); err == nil {
			return c.redirect(api.Path("runs", run.ID))
		}
	}
	// A form that nobody has filled in yet has no faults.
	if _, unfilled := errors.AsType[team.FormError](err); c.isPost() || !unfilled {
		c.note(err)
	}
	return c.showUnless("template", t.Title, view)
}

// fillIn takes a template's values from its form, and keeps the files that came with it.
func (c *call) fillIn(view *web.TemplateView, request *api.TemplateLaunch) error {
	faults := team.FormError{}
	for _, p := range view.Parameters {
		value, fileName := c.r.PostForm.Get("value."+p.Name), c.r.PostForm.Get("name."+p.Name)
		if !c.isPost() {
			value = p.Default
		}
		if file, header, err := c.r.FormFile("file." + p.Name); err == nil {
			uploaded, err := c.keep(api.Upload{Team: request.Team, Name: header.Filename}, file)
			value, fileName = uploaded.ID, header.Filename
			if err = errors.Join(err, file.Close()); err != nil {
				value, fileName, faults[p.Name] = "", "", "was not kept: "+c.asProblem(err).Message
			}
		} else if c.r.PostForm.Get("remove") == p.Name {
			value, fileName = "", ""
		}
		view.Values[p.Name], view.FileNames[p.Name], request.Parameters[p.Name] = value, fileName, value
	}
	if len(faults) > 0 {
		return faults
	}
	return nil
}
