package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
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
	t := c.team
	access, err := request.Clean()
	if err != nil {
		return t, err
	}
	t.OwnFiles, t.ServiceAccount, t.Bucket = access.OwnFiles, access.ServiceAccount, access.Bucket
	return t, c.ledger.SetAccess(c.ctx, t)
}

// credit is for the team in the path, or without one for all. It answers with those that it credited.
func (c *call) credit(request api.Credit) (api.Teams, error) {
	all, err := c.ledger.Teams(c.ctx)
	if err = cmp.Or(err, team.ValidateLine("the reason", request.Reason, team.MaxReason)); err != nil {
		return api.Teams{}, err
	}
	teams := slices.DeleteFunc(all, func(t ledger.Team) bool {
		return c.team.ID != ledger.NoTeam && t.ID != c.team.ID || request.Unit != "" && t.Unit != request.Unit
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

// maxSecrets is how many tokens, links and sessions one person may have.
const maxSecrets = 100

// issue makes a secret of the kind, and for the person or the team, that a draft names.
func (s *Server) issue(ctx context.Context, draft ledger.Secret, request team.NewSecret) (api.Issued, error) {
	secret, err := request.Secret(draft)
	if err != nil {
		return api.Issued{}, err
	}
	held, err := s.ledger.Secrets(ctx, secret.Person)
	if err != nil {
		return api.Issued{}, err
	}
	if secret.Person != 0 && len(held) >= maxSecrets {
		return api.Issued{}, refuse(http.StatusConflict, "one person may have %d tokens, links and sessions; revoke some first", maxSecrets)
	}
	value, err := s.ledger.Issue(ctx, &secret)
	if secret.Kind == ledger.Token {
		return api.Issued{ID: secret.ID, Token: value, Expires: secret.Expires}, err
	}
	return api.Issued{ID: secret.ID, Link: s.URL + "/sign-in/" + value, Expires: secret.Expires}, err
}

// linkValue takes a whole link, or only its secret.
func linkValue(link string) string { return path.Base(strings.TrimSpace(link)) }

// redeem uses an invitation or a sign-in link for a session or a token.
func (c *call) redeem(request api.SignIn, kind ledger.SecretKind) (api.Issued, error) {
	link, err := c.ledger.Secret(c.ctx, linkValue(request.Link))
	if err == nil && link.Kind == ledger.Invitation {
		err = team.ValidateLine("your name", request.Name, team.MaxName)
	}
	if err != nil {
		return api.Issued{}, err
	}
	secret, _ := team.NewSecret{}.Secret(ledger.Secret{Kind: kind}) // the usual one
	value, err := c.ledger.Redeem(c.ctx, linkValue(request.Link), strings.TrimSpace(request.Name), secret)
	return api.Issued{Token: value, Expires: secret.Expires}, err
}

func (c *call) signInForToken(request api.SignIn) (api.Issued, error) {
	return c.redeem(request, ledger.Token)
}

func (c *call) me(api.Nothing) (api.Me, error) {
	me := api.Me{Person: c.person, Admin: isAdmin(c.person)}
	own, err := c.scope("")
	if !me.Admin {
		me.Allowance = &own
	}
	return me, err
}

func (c *call) newToken(request team.NewSecret) (api.Issued, error) {
	return c.issue(c.ctx, ledger.Secret{Kind: ledger.Token, Person: c.person.ID}, request)
}

func (c *call) newOwnLink(api.Nothing) (api.Issued, error) {
	return c.issue(c.ctx, ledger.Secret{Kind: ledger.SignInLink, Person: c.person.ID}, team.NewSecret{})
}

// named returns the person in the path.
func (c *call) named(api.Nothing) (ledger.Person, error) {
	id, err := c.number("person")
	if err != nil {
		return ledger.Person{}, err
	}
	return c.ledger.Person(c.ctx, id)
}

func (c *call) newLink(person ledger.Person) (api.Issued, error) {
	link := ledger.Secret{Kind: ledger.SignInLink, Person: person.ID, Maker: c.person.ID}
	return c.issue(c.ctx, link, team.NewSecret{Label: "made by an admin"})
}

// invite is to the team in the path, or without one to be an admin.
func (c *call) invite(request team.NewSecret) (api.Issued, error) {
	return c.issue(c.ctx, ledger.Secret{Kind: ledger.Invitation, Team: c.team.ID, Maker: c.person.ID}, request)
}

func (c *call) secretsOf(person ledger.Person) (api.Secrets, error) {
	secrets, err := c.ledger.Secrets(c.ctx, person.ID)
	return api.Secrets{Secrets: secrets}, err
}

func (c *call) secrets(api.Nothing) (api.Secrets, error) { return c.secretsOf(c.person) }

// invitations are the secrets that belong to nobody yet.
func (c *call) invitations(api.Nothing) (api.Secrets, error) { return c.secretsOf(ledger.Person{}) }

func (c *call) revoke(api.Nothing) (api.Nothing, error) {
	id, err := c.number("secret")
	owner := c.person.ID
	if isAdmin(c.person) {
		owner = 0
	}
	return api.Nothing{}, cmp.Or(err, c.ledger.Revoke(c.ctx, id, owner))
}

func (c *call) people(api.Nothing) (api.People, error) {
	people, err := c.ledger.People(c.ctx)
	return api.People{People: people}, err
}

func (c *call) removePerson(person ledger.Person) (api.Nothing, error) {
	return api.Nothing{}, c.ledger.RemovePerson(c.ctx, person.ID)
}
