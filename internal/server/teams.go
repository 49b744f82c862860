package server

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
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
