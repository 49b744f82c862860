package server

import (
	"bytes"
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/examples/classifier"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/web"
	"github.com/gonogo-run/gonogo/internal/team"
)

// show answers with a page, if all that it needs could be read.
func (c *call) show(name, title string, view any, errs ...error) error {
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	c.writePage(name, title, view)
	return nil
}

// writePage gives the page the status of the call's problem, if it has one.
func (c *call) writePage(name, title string, view any) {
	section, _, _ := strings.Cut(strings.TrimPrefix(c.r.URL.Path, "/"), "/")
	p := web.Page{
		Title: title, Section: section, View: view, Problem: c.problem, Issued: c.issued, Done: web.Confirmation(c.r.URL.Query().Get("done")),
		IsTeam: c.isTeam, SignedIn: c.signedIn, Admin: isAdmin(c.person), Person: c.person,
	}
	status := http.StatusOK
	if c.problem != nil {
		status, p.Typed = c.problem.Status, c.r.PostForm
	}
	// A page is better without these than not at all.
	if c.isTeam && c.signedIn && status != http.StatusTooManyRequests {
		settings, _ := c.ledger.Settings(c.ctx)
		p.Paused = settings.Paused
		if own, err := c.scope(""); err == nil && own.ID != ledger.NoTeam {
			p.Team = &own
		}
	}
	if err := web.Serve(c.w, status, name, p); err != nil {
		c.log.Error("a page cannot be rendered", "page", name, "error", err)
		http.Error(c.w, "the server has a fault; its log says which", http.StatusInternalServerError)
	}
}

// note keeps an error to be shown on the page that led to it.
func (c *call) note(err error) {
	if err != nil && c.problem == nil {
		c.problem = c.asProblem(err)
	}
}

func (c *call) isPost() bool { return c.r.Method == http.MethodPost }

func (c *call) health() error {
	if _, err := c.ledger.Settings(c.ctx); err != nil {
		return err
	}
	c.writeJSON(http.StatusOK, object{"status": "ok"})
	return nil
}

func (c *call) asset() error {
	if !web.ServeAsset(c.w, c.r, c.r.PathValue("name")) {
		return refuse(http.StatusNotFound, "there is no such file")
	}
	return nil
}

func (c *call) home() error {
	switch {
	case !c.isTeam:
		return withForm((*call).checkPage)(c)
	case isAdmin(c.person):
		return c.redirect("/admin")
	}
	return c.redirect("/templates")
}

// signInPage uses a link only when its form is sent, because chat programs open links to preview them.
func (c *call) signInPage() error {
	request := api.SignIn{Link: c.r.PathValue("link")}
	if c.isPost() {
		if err := c.readForm(&request); err != nil {
			return err
		}
		// Whoever has pasted an invitation has yet to be asked for a name.
		if c.r.PostForm.Has("confirmed") {
			session, err := c.redeem(request, ledger.Session)
			if err == nil {
				c.setSession(session)
				return c.redirect("/")
			}
			c.note(err)
		}
	}
	if request.Link == "" {
		return c.show("sign-in", "Sign in", nil)
	}
	view, err := c.describeLink(linkValue(request.Link))
	c.note(err)
	return c.show("sign-in", "Sign in", view)
}

// describeLink is for an invitation to a Team, or without one to be an admin, or else for a Person's link. With an error, it is empty.
func (c *call) describeLink(value string) (web.View, error) {
	var person ledger.Person
	link, err := c.ledger.Secret(c.ctx, value)
	if err == nil && link.Kind == ledger.SignInLink {
		person, err = c.ledger.Person(c.ctx, link.Person)
	} else if err == nil && link.Kind != ledger.Invitation {
		err = errors.New("that is no link; a token is for the command line and the API")
	}
	if err != nil {
		return nil, err
	}
	return web.View{"Link": value, "IsInvitation": link.Kind == ledger.Invitation, "Team": link.TeamName, "Person": person.Name}, nil
}

func (c *call) signOut() error {
	if cookie, err := c.r.Cookie(c.cookieName()); err == nil {
		if session, err := c.ledger.Secret(c.ctx, cookie.Value); err == nil {
			if err := c.ledger.Revoke(c.ctx, session.ID, c.person.ID); err != nil {
				return err
			}
		}
	}
	c.setSession(api.Issued{})
	return c.redirect("/sign-in")
}

// How many rows a page shows: of runs, entries or files; of placements; and of entries where it is about something else.
const rowsPerPage, comparedPlacements, recentEntries = 50, 8, 8

func (c *call) runsPage(request api.RunsQuery) error {
	request.Limit = rowsPerPage + 1
	list, err := c.listRuns(request)
	runs, older := list.Runs, ""
	if len(runs) > rowsPerPage {
		runs = runs[:rowsPerPage]
		request.Before, request.Limit = runs[rowsPerPage-1].ID, 0
		older = "/runs?" + api.Encode(request).Encode()
	}
	anyLive := slices.ContainsFunc(runs, func(s run.Status) bool { return s.State.Live() })
	return c.show("runs", "Runs", web.View{"Runs": runs, "Filter": request, "Older": older, "AnyLive": anyLive}, err)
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
	return c.show("run", latest.Name, view)
}

// resumePage first shows the verdict on the rest of a run on a cloud and what that can cost. Any other run it resumes at once.
func (c *call) resumePage() error {
	var request api.Resume
	var preview api.ResumePreview
	err := c.readForm(&request)
	if err == nil && !c.r.PostForm.Has("confirmed") {
		preview, err = c.previewResume(request)
	}
	if err == nil && preview.Rest != nil {
		return c.show("resume", "Resume", web.View{"Rest": preview.Rest, "BudgetUSD": request.BudgetUSD})
	}
	if err == nil {
		_, err = c.resume(request)
	}
	if err != nil {
		c.note(err)
		return c.runPage()
	}
	return c.redirect(api.Path("runs", c.run.ID))
}

func (c *call) templatesPage() error {
	list, err := c.templates(api.Nothing{})
	return c.show("templates", "Start a run", list, err)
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
		view.Preview = p.preview()
	}
	// A form that nobody has filled in yet has no faults.
	if _, unfilled := errors.AsType[team.FormError](err); c.isPost() || !unfilled {
		c.note(err)
	}
	return c.startOrShow(p, "template", t.Title, view)
}

// startOrShow leads to the new run if a form without a problem asks to start it. Otherwise it shows the form again.
func (c *call) startOrShow(p prepared, name, title string, view any) error {
	if c.problem == nil && c.r.PostForm.Has("start") {
		started, err := c.start(p)
		if err == nil {
			return c.redirect(api.Path("runs", started.ID))
		}
		c.note(err)
	}
	return c.show(name, title, view)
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
			c.file = file
			uploaded, err := c.upload(api.Upload{Team: request.Team, Name: header.Filename})
			value, fileName = uploaded.ID, header.Filename
			if err = errors.Join(err, file.Close()); err != nil {
				value, fileName = "", ""
				faults[p.Name] = "was not kept: " + c.asProblem(err).Message
			}
		} else if c.r.PostForm.Get("remove") == p.Name {
			value, fileName = "", ""
		}
		view.Values[p.Name], view.FileNames[p.Name] = value, fileName
		request.Parameters[p.Name] = value
	}
	if len(faults) > 0 {
		return faults
	}
	return nil
}

// checkPage shows the verdict on the text that was sent, fixed first if that was asked for.
func (c *call) checkPage(request api.CheckQuery) error {
	if c.r.Form.Has("example") {
		c.text = []byte(web.ExampleJob)
	}
	view := web.CheckView{Sent: request.Sent, Text: string(c.text), Engines: c.cfg.Adapters.EngineNames()}
	if c.isPost() || view.Text != "" {
		c.note(c.addVerdict(&view, request))
	}
	return c.show("check", "Check", view)
}

func (c *call) addVerdict(view *web.CheckView, request api.CheckQuery) error {
	if request.Fix {
		fixed, err := c.check(request)
		if err != nil {
			return err
		}
		view.Text, view.Fixes = cmp.Or(fixed.Results[0].Fixed, view.Text), fixed.Results[0].Fixes
		c.text = []byte(view.Text)
	}
	// A script with several launches has a verdict, and no plan.
	plan, err := c.plan(api.PlanQuery{Sent: request.Sent, Top: new(comparedPlacements)})
	if plan.Check.Verdict == "" {
		return err
	}
	own, err := c.scope("")
	view.Plan = &plan
	view.CanLaunch = err == nil && (!c.isTeam || own.OwnFiles) && team.CouldLaunch(plan.Check)
	return nil
}

// launchPage shows what a sender's own file can cost, and starts it once they have seen that.
func (c *call) launchPage(request api.FileLaunch) error {
	view := web.View{"Sent": request.Sent, "Text": string(c.text), "Preview": nil}
	p, err := c.prepareFile(request)
	if err == nil {
		view["Preview"] = p.preview()
	}
	c.note(err)
	return c.startOrShow(p, "launch", "Launch", view)
}

func (c *call) explainPage(api.Nothing) (err error) {
	if c.r.Form.Has("example") {
		c.text = []byte(web.ExampleError)
	}
	var x preflight.Explanation
	if len(bytes.TrimSpace(c.text)) > 0 {
		x, err = c.explain(api.ExplainQuery{})
		c.note(err)
	}
	return c.show("explain", "Explain", web.View{"Text": string(c.text), "Diagnoses": x.Diagnoses, "Notes": x.Notes})
}

func (c *call) gpusPage() error {
	var request lookup.Filter
	c.note(c.readForm(&request))
	list, err := c.gpus(request)
	c.note(err)
	return c.show("gpus", "GPUs", web.View{
		"Rows": list.GPUs, "CatalogDate": list.CatalogDate, "HasQuotas": c.sandbox.HasQuotas(),
		"Filter": request, "Regions": c.cfg.Catalog.Regions(),
	})
}

func (c *call) accountPage() error {
	secrets, err := c.ledger.Secrets(c.ctx, c.person.ID)
	entries, entriesErr := c.ledger.Entries(c.ctx, c.person.Team, 0, recentEntries)
	return c.show("account", "Account", web.View{"URL": c.URL, "Secrets": secrets, "Entries": entries}, err, entriesErr)
}

func (c *call) historyPage(request api.EntriesQuery) error {
	request.Limit = rowsPerPage + 1
	list, err := c.entries(request)
	entries, older := list.Entries, ""
	if len(entries) > rowsPerPage {
		entries = entries[:rowsPerPage]
		request.Before, request.Limit = entries[rowsPerPage-1].ID, 0
		older = "/history?" + api.Encode(request).Encode()
	}
	view := web.View{"Team": cmp.Or(request.Team, c.person.TeamName), "Entries": entries, "Older": older}
	return c.show("history", "History", view, err)
}

func (c *call) teamsPage() error {
	list, err := c.teams(api.Nothing{})
	return c.show("teams", "Teams", list, err)
}

// roster has the members and open invitations of the team in the path, or else the admins'. Their forms are under a path.
func (c *call) roster(path string) (web.View, error) {
	people, err := c.ledger.People(c.ctx)
	invitations, invitationsErr := c.ledger.Secrets(c.ctx, 0)
	return web.View{
		"Path": path, "OfAdmins": c.team.ID == ledger.NoTeam,
		"People":      slices.DeleteFunc(people, func(p ledger.Person) bool { return p.Team != c.team.ID }),
		"Invitations": slices.DeleteFunc(invitations, func(s ledger.Secret) bool { return s.Team != c.team.ID }),
	}, cmp.Or(err, invitationsErr)
}

func (c *call) teamPage() error {
	roster, err := c.roster(api.Path("admin", "teams", c.team.Name))
	entries, entriesErr := c.ledger.Entries(c.ctx, c.team.ID, 0, recentEntries)
	return c.show("team", c.team.Name, web.View{"Team": c.team, "Roster": roster, "Entries": entries}, err, entriesErr)
}

func (c *call) settingsPage() error {
	policy, err := c.policy()
	roster, rosterErr := c.roster("/admin/settings")
	view := web.View{"Policy": policy, "Engines": team.ServerEngines(c.cfg.Adapters), "Roster": roster}
	return c.show("settings", "Settings", view, err, rosterErr)
}

func (c *call) publishPage() error {
	list, err := c.templates(api.Nothing{})
	query, edited := c.r.URL.Query(), &team.Template{}
	if i := slices.IndexFunc(list.Templates, func(t *team.Template) bool { return t.Name == query.Get("edit") }); i >= 0 {
		edited = list.Templates[i]
	} else if query.Has("example") {
		edited = &team.Template{Name: classifier.Name, Text: classifier.Template}
	}
	return c.show("publish", "Templates", web.View{"Templates": list.Templates, "Name": edited.Name, "Text": edited.Text}, err)
}
