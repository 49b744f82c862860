package server

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

func (c *call) policy() (ledger.Policy, error) {
	if !c.isTeam {
		return team.SoloPolicy(c.cfg.Adapters), nil
	}
	settings, err := c.ledger.Settings(c.ctx)
	return *cmp.Or(settings.Policy, &ledger.Policy{}), err
}

// scope returns the team that a request is about: a member's own, or the one that an admin names, if any.
func (c *call) scope(name string) (ledger.Team, error) {
	switch {
	case !isAdmin(c.person):
		own, err := c.ledger.Team(c.ctx, c.person.Team)
		if err == nil && name != "" && name != own.Name {
			return own, refuse(http.StatusForbidden, "you are a member of %s, and of no other team", own.Name)
		}
		return own, err
	case name == "":
		return ledger.Team{}, nil
	}
	return c.ledger.TeamNamed(c.ctx, name)
}

// terms returns those of a launch. On a team server some team always pays.
func (c *call) terms(teamName string) (t team.Terms, err error) {
	if t.Team, err = c.scope(teamName); err != nil {
		return t, err
	}
	if c.isTeam && t.Team.ID == ledger.NoTeam {
		return t, errors.New("an admin has no allowance, so name the team that pays")
	}
	t.Author = c.person.Name
	t.Policy, err = c.policy()
	return t, err
}

func errOnlyTemplates(t ledger.Team) error {
	return refuse(http.StatusForbidden, "%s runs only templates; an admin can allow it its own job files", t.Name)
}

// prepared is a launch that is checked and priced. atMost is what its sender has agreed to, if anything.
type prepared struct {
	launch  *run.Launch
	preview team.Preview
	atMost  *ledger.Amount
}

func (c *call) prepareFile(request api.FileLaunch) (prepared, error) {
	return c.placeFile(request, false)
}

func (c *call) placeFile(request api.FileLaunch, dry bool) (prepared, error) {
	terms, err := c.terms(request.Team)
	switch {
	case err != nil:
		return prepared{}, err
	case c.isTeam && !terms.Team.OwnFiles:
		return prepared{}, errOnlyTemplates(terms.Team)
	case request.Pilot < 0 || request.StallSeconds < 0 || request.StallSeconds > 1e9 || request.BudgetUSD != nil && *request.BudgetUSD < 0:
		return prepared{}, errors.New("a budget, a stall or a pilot cannot be below 0, nor a stall take decades")
	}
	request.Text = c.text
	launch, err := c.sandbox.Prepare(c.ctx, request.Sent, terms, run.LaunchOptions{
		Budget: request.BudgetUSD, Stall: time.Duration(request.StallSeconds * float64(time.Second)), Pilot: request.Pilot, Dry: dry,
	})
	if err != nil {
		return prepared{}, err
	}
	return prepared{launch, team.PreviewOf(launch, terms.Team), request.AtMost}, nil
}

func (c *call) prepareTemplate(request api.TemplateLaunch) (prepared, error) {
	t, err := c.template(api.Nothing{})
	if err != nil {
		return prepared{}, err
	}
	terms, err := c.terms(request.Team)
	if err == nil && request.Name != "" {
		err = team.ValidateLine("a run's name", request.Name, team.MaxName)
	}
	if err != nil {
		return prepared{}, err
	}
	form := team.Form{RunName: request.Name, Values: map[string]string{}}
	form.Upload = func(id string) (string, int64, error) { return c.uploads.Find(terms.Team.ID, id) }
	for name, value := range request.Parameters {
		switch value.(type) {
		case string, json.Number:
			form.Values[name] = fmt.Sprint(value)
		default:
			return prepared{}, team.FormError{name: "must be a string or a number"}
		}
	}
	launch, err := c.sandbox.PrepareTemplate(c.ctx, t, form, terms, false)
	if err != nil {
		return prepared{}, err
	}
	return prepared{launch, team.PreviewOf(launch, terms.Team), request.AtMost}, nil
}

func errNoGo(checked preflight.Result) error {
	message := "NO-GO"
	if len(checked.Findings) > 0 {
		message += ": " + checked.Findings[0].Message
	}
	return &api.Error{Status: http.StatusUnprocessableEntity, Message: message, Check: &checked}
}

func (c *call) start(p prepared) (run.Status, error) {
	if p.preview.Check.Verdict != preflight.Go {
		return run.Status{}, errNoGo(p.preview.Check)
	}
	if most, atMost := p.preview.Most, p.atMost; atMost != nil && (most == nil || *most > *atMost) {
		return run.Status{}, refuse(http.StatusConflict,
			"this can cost more than the %s that was agreed to; look at it again before you start it", p.preview.Unit.Format(*atMost))
	}
	id, err := c.manager.Start(c.ctx, p.launch)
	if err != nil {
		return run.Status{}, err
	}
	return c.runs.Status(c.ctx, id)
}

// previewing returns the operation that only prepares a launch.
func previewing[Request any](prepare func(*call, Request) (prepared, error)) func(*call, Request) (team.Preview, error) {
	return func(c *call, request Request) (team.Preview, error) {
		p, err := prepare(c, request)
		return p.preview, err
	}
}

// starting returns the one that also starts it.
func starting[Request any](prepare func(*call, Request) (prepared, error)) func(*call, Request) (run.Status, error) {
	return func(c *call, request Request) (run.Status, error) {
		p, err := prepare(c, request)
		if err != nil {
			return run.Status{}, err
		}
		return c.start(p)
	}
}

func (c *call) dryRun(request api.FileLaunch) (run.DryRun, error) {
	p, err := c.placeFile(request, true)
	switch {
	case err != nil:
		return run.DryRun{}, err
	case p.preview.Check.Verdict != preflight.Go:
		return run.DryRun{}, errNoGo(p.preview.Check)
	}
	return p.launch.DryRun()
}

func (c *call) upload(request api.Upload) (team.Uploaded, error) { return c.keep(request, c.file) }

func (c *call) keep(request api.Upload, content io.Reader) (team.Uploaded, error) {
	terms, err := c.terms(request.Team)
	if err != nil {
		return team.Uploaded{}, err
	}
	return c.uploads.Add(terms.Team.ID, request.Name, content, int64(terms.Policy.MaxUploadMiB)<<20)
}
