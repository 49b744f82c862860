package server

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/examples/classifier"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/web"
	"github.com/gonogo-run/gonogo/internal/team"
)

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
