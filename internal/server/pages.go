package server

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/web"
)

// show answers with a page, whose status is that of the call's problem if it has one.
func (c *call) show(name, title string, view any) {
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
		settings, _ := c.settings(api.Nothing{})
		p.Paused = settings.Paused
		if own, err := c.scope(""); err == nil && own.ID != ledger.NoTeam {
			p.Team = &own
		}
	}
	html, err := web.Render(name, p)
	if err != nil {
		c.log.Error("a page cannot be rendered", "page", name, "error", err)
		http.Error(c.w, "the server has a fault; its log says which", http.StatusInternalServerError)
		return
	}
	c.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	c.w.WriteHeader(status)
	_, _ = c.w.Write(html) // whoever asked has gone
}

// showUnless shows a page if all that it needs could be read.
func (c *call) showUnless(name, title string, view any, errs ...error) error {
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	c.show(name, title, view)
	return nil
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
		return c.checkPage()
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
			c.note(err)
			if err == nil {
				c.setSession(session)
				return c.redirect("/")
			}
		}
	}
	if request.Link == "" {
		return c.showUnless("sign-in", "Sign in", nil)
	}
	view, err := c.describeLink(linkValue(request.Link))
	c.note(err)
	if err != nil {
		return c.showUnless("sign-in", "Sign in", nil)
	}
	return c.showUnless("sign-in", "Sign in", view)
}

func (c *call) describeLink(value string) (view web.SignInView, err error) {
	link, err := c.ledger.Secret(c.ctx, value)
	view = web.SignInView{Link: value, IsInvitation: link.Kind == ledger.Invitation}
	switch {
	case err != nil:
	case link.Kind == ledger.SignInLink:
		view.Person, err = c.ledger.Person(c.ctx, link.Person)
	case !view.IsInvitation:
		err = refuse(http.StatusBadRequest, "that is no link; a token is for the command line and the API")
	case link.Team != ledger.NoTeam:
		view.Team, err = c.ledger.Team(c.ctx, link.Team)
	}
	return view, err
}
