package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/examples/classifier"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/web"
	"github.com/gonogo-run/gonogo/internal/team"
)

func (c *call) teams(api.Nothing) (api.Teams, error) {
	teams, err := c.ledger.Teams(c.ctx)
	return api.Teams{Teams: teams}, err
}

func (c *call) addTeam(request team.NewTeam) (ledger.Team, error) {
	request.Name, request.Unit = strings.TrimSpace(request.Name), cmp.Or(request.Unit, ledger.Dollars)
	if err := request.Validate(); err != nil {
		return ledger.Team{}, err
	}
	id, err := c.ledger.AddTeam(c.ctx, request.Name, request.Unit)
	return ledger.Team{ID: id, Name: request.Name, Unit: request.Unit}, err
}

func (c *call) setAccess(request team.Access) (ledger.Team, error) {
	t, err := c.scope(c.r.PathValue("team"))
	access, accessErr := request.Clean()
	if err = cmp.Or(err, accessErr); err != nil {
		return t, err
	}
	t.OwnFiles, t.ServiceAccount, t.Bucket = access.OwnFiles, access.ServiceAccount, access.Bucket
	return t, c.ledger.SetAccess(c.ctx, t)
}

// credit is for the team in the path, or without one for all. It answers with those that it credited.
func (c *call) credit(request api.Credit) (api.Teams, error) {
	named, err := c.scope(c.r.PathValue("team"))
	all, allErr := c.ledger.Teams(c.ctx)
	if err = cmp.Or(err, allErr, team.ValidateLine("the reason", request.Reason, team.MaxReason)); err != nil {
		return api.Teams{}, err
	}
	teams := slices.DeleteFunc(all, func(t ledger.Team) bool {
		return named.ID != ledger.NoTeam && t.ID != named.ID || request.Unit != "" && t.Unit != request.Unit
	})
	switch {
	case request.Amount == 0:
		return api.Teams{}, errors.New("the amount must not be 0")
	case len(teams) == 0:
		return api.Teams{}, fmt.Errorf("there is no team to credit in %s", cmp.Or(request.Unit, "any unit"))
	case slices.ContainsFunc(teams, func(t ledger.Team) bool { return t.Unit != teams[0].Unit }):
		return api.Teams{}, fmt.Errorf("some teams count in %s and some in %s, so name the unit", ledger.Dollars, ledger.Minutes)
	}
	var ids []ledger.TeamID
	for _, t := range teams {
		ids = append(ids, t.ID)
	}
	if err := c.ledger.Credit(c.ctx, ids, request.Amount, request.Reason, c.person.Name); err != nil {
		return api.Teams{}, err
	}
	all, err = c.ledger.Teams(c.ctx)
	return api.Teams{Teams: slices.DeleteFunc(all, func(t ledger.Team) bool { return !slices.Contains(ids, t.ID) })}, err
}

func (c *call) entries(request api.EntriesQuery) (api.Entries, error) {
	t, err := c.scope(request.Team)
	limit, limitErr := listed(request.Limit, 100, api.MaxListed)
	if err = cmp.Or(err, limitErr); err != nil {
		return api.Entries{}, err
	}
	entries, err := c.ledger.Entries(c.ctx, t.ID, request.Before, limit)
	return api.Entries{Entries: entries}, err
}

func (c *call) settings(api.Nothing) (ledger.Settings, error) { return c.ledger.Settings(c.ctx) }

func (c *call) setPolicy(request ledger.Policy) (ledger.Policy, error) {
	policy, err := team.CleanPolicy(request, c.cfg)
	if err != nil {
		return policy, err
	}
	return policy, c.ledger.SetPolicy(c.ctx, policy)
}

func (c *call) pause(request api.Pause) (api.Pause, error) {
	return request, c.ledger.SetPaused(c.ctx, request.Paused)
}

// recentEntries is how many a page shows that is about something else.
const recentEntries = 8

func (c *call) accountPage() error {
	secrets, err := c.secrets(api.Nothing{})
	entries, entriesErr := c.entries(api.EntriesQuery{Limit: recentEntries})
	return c.showUnless("account", "Account", web.AccountView{URL: c.URL, Secrets: secrets.Secrets, Entries: entries.Entries}, err, entriesErr)
}

func (c *call) historyPage() error {
	var request api.EntriesQuery
	if err := c.readForm(&request); err != nil {
		return err
	}
	request.Limit = rowsPerPage + 1
	list, err := c.entries(request)
	view := web.HistoryView{Team: cmp.Or(request.Team, c.person.TeamName), Entries: list.Entries}
	if len(list.Entries) > rowsPerPage {
		view.Entries = list.Entries[:rowsPerPage]
		request.Before, request.Limit = view.Entries[rowsPerPage-1].ID, 0
		view.Older = "/books?" + api.Encode(request).Encode()
	}
	return c.showUnless("history", "History", view, err)
}

func (c *call) teamsPage() error {
	list, err := c.teams(api.Nothing{})
	return c.showUnless("teams", "Teams", list, err)
}

// roster returns a team's members and open invitations, or the admins', with the path under which their forms are.
func (c *call) roster(of ledger.TeamID, path string) (web.Roster, error) {
	people, err := c.people(api.Nothing{})
	invitations, invitationsErr := c.invitations(api.Nothing{})
	return web.Roster{
		Path: path, OfAdmins: of == ledger.NoTeam,
		People:      slices.DeleteFunc(people.People, func(p ledger.Person) bool { return p.Team != of }),
		Invitations: slices.DeleteFunc(invitations.Secrets, func(s ledger.Secret) bool { return s.Team != of }),
	}, cmp.Or(err, invitationsErr)
}

func (c *call) teamPage() error {
	t, err := c.scope(c.r.PathValue("team"))
	roster, rosterErr := c.roster(t.ID, api.Path("admin", "teams", t.Name))
	entries, entriesErr := c.entries(api.EntriesQuery{Team: t.Name, Limit: recentEntries})
	return c.showUnless("team", t.Name, web.TeamView{Team: t, Roster: roster, Entries: entries.Entries}, err, rosterErr, entriesErr)
}

func (c *call) settingsPage() error {
	policy, err := c.policy()
	roster, rosterErr := c.roster(ledger.NoTeam, "/admin/settings")
	view := web.SettingsView{Policy: policy, Engines: team.ServerEngines(c.cfg.Adapters), Roster: roster}
	return c.showUnless("settings", "Settings", view, err, rosterErr)
}

func (c *call) publishPage() error {
	list, err := c.templates(api.Nothing{})
	view := web.PublishView{Templates: list.Templates}
	if i := slices.IndexFunc(list.Templates, func(t *team.Template) bool { return t.Name == c.r.URL.Query().Get("edit") }); i >= 0 {
		view.Name, view.Text = list.Templates[i].Name, list.Templates[i].Text
	} else if c.r.URL.Query().Has("example") {
		view.Name, view.Text = classifier.Name, classifier.Template
	}
	return c.showUnless("publish", "Templates", view, err)
}
