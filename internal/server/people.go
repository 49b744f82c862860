package server

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"strings"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// maxSecrets is how many tokens, links and sessions one person may have.
const maxSecrets = 100

// issue makes a secret of the kind, and for the person or the team, that a draft names.
func (s *Server) issue(ctx context.Context, draft ledger.Secret, request team.NewSecret) (api.Issued, error) {
	secret, err := request.Secret(draft)
	if err != nil {
		return api.Issued{}, err
	}
	if held, err := s.ledger.Secrets(ctx, secret.Person); err != nil {
		return api.Issued{}, err
	} else if secret.Person != 0 && len(held) >= maxSecrets {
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

// cookieName has, over TLS, the prefix with which no other host of the domain can set the cookie.
func (s *Server) cookieName() string {
	name := cmp.Or(s.owner.cookieName, "gonogo")
	if s.public.Scheme == "https" {
		return "__Host-" + name
	}
	return name
}

// setSession gives the browser a session, or with none takes its own away.
func (c *call) setSession(session api.Issued) {
	cookie := &http.Cookie{
		Name: c.cookieName(), Value: session.Token, Path: "/", Expires: session.Expires,
		HttpOnly: true, Secure: c.public.Scheme == "https", SameSite: http.SameSiteLaxMode,
	}
	if session.Token == "" {
		cookie.MaxAge = -1
	}
	http.SetCookie(c.w, cookie)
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
func (c *call) named() (ledger.Person, error) {
	id, err := c.number("person")
	if err != nil {
		return ledger.Person{}, err
	}
	return c.ledger.Person(c.ctx, id)
}

func (c *call) newLink(api.Nothing) (api.Issued, error) {
	person, err := c.named()
	if err != nil {
		return api.Issued{}, err
	}
	link := ledger.Secret{Kind: ledger.SignInLink, Person: person.ID, Maker: c.person.ID}
	return c.issue(c.ctx, link, team.NewSecret{Label: "made by an admin"})
}

// invite is to the team in the path, or without one to be an admin.
func (c *call) invite(request team.NewSecret) (api.Issued, error) {
	to, err := c.scope(c.r.PathValue("team"))
	if err != nil {
		return api.Issued{}, err
	}
	return c.issue(c.ctx, ledger.Secret{Kind: ledger.Invitation, Team: to.ID, Maker: c.person.ID}, request)
}

func (c *call) listSecrets(person int64) (api.Secrets, error) {
	secrets, err := c.ledger.Secrets(c.ctx, person)
	return api.Secrets{Secrets: secrets}, err
}

func (c *call) secrets(api.Nothing) (api.Secrets, error)     { return c.listSecrets(c.person.ID) }
func (c *call) invitations(api.Nothing) (api.Secrets, error) { return c.listSecrets(0) }

func (c *call) secretsOf(api.Nothing) (api.Secrets, error) {
	person, err := c.named()
	if err != nil {
		return api.Secrets{}, err
	}
	return c.listSecrets(person.ID)
}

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

func (c *call) removePerson(api.Nothing) (api.Nothing, error) {
	person, err := c.named()
	if err != nil {
		return api.Nothing{}, err
	}
	return api.Nothing{}, c.ledger.RemovePerson(c.ctx, person.ID)
}
