package server

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/token"
)

const (
	tokenParameter = "token"
	sessionLength  = 30 * 24 * time.Hour
)

// owner is how the single user's server knows that user.
type owner struct {
	token string
	// session is what a browser holds. A browser sends a cookie to every port of a host, so it is not the token itself,
	// and the cookie's name differs between servers.
	session, cookieName string
}

func newOwner(token string) owner {
	derive := func(purpose string) string {
		mac := hmac.New(sha256.New, []byte(token))
		mac.Write([]byte(purpose))
		return hex.EncodeToString(mac.Sum(nil))
	}
	return owner{token: token, session: derive("session"), cookieName: "gonogo-" + derive("name")[:8]}
}

// setOwner gives the server a token, or else the state folder's, and makes the link that signs a browser in.
func (s *Server) setOwner(home, given string) error {
	if given != "" {
		// Its user has it already, and may use it elsewhere too, so it is not printed.
		s.owner = newOwner(given)
		s.SignInLink = s.linkWith(s.owner.session)
		return nil
	}
	kept, err := token.Keep(home)
	if err != nil {
		return err
	}
	s.owner, s.SignInLink = newOwner(kept), s.linkWith(kept)
	unregister, err := token.Register(home, s.listener.Addr().String())
	if err == nil {
		s.unregister = unregister
	}
	return err
}

func (s *Server) linkWith(secret string) string {
	return s.URL + "/?" + url.Values{tokenParameter: {secret}}.Encode()
}

func sameSecret(a, b string) bool { return hmac.Equal([]byte(a), []byte(b)) }

func (o owner) signsIn(secret string) bool {
	return sameSecret(secret, o.token) || sameSecret(secret, o.session)
}

// isSignInLink reports whether the request is for a page of the single user's, with a secret in its address.
func (c *call) isSignInLink() bool {
	return !c.isTeam && c.r.Method == http.MethodGet && !c.route.isOperation() && c.r.URL.Query().Has(tokenParameter)
}

func (c *call) authenticateOwner() error {
	if token, sent := c.bearerToken(); sent {
		c.signedIn = sameSecret(token, c.owner.token)
	} else if c.isSignInLink() {
		c.signedIn = c.owner.signsIn(strings.TrimSpace(c.r.URL.Query().Get(tokenParameter)))
	} else if cookie, err := c.r.Cookie(c.cookieName()); err == nil {
		c.signedIn = sameSecret(cookie.Value, c.owner.session)
	}
	if !c.signedIn {
		return c.unauthorized(`send the server's token as "Authorization: Bearer TOKEN", or with --token or GONOGO_TOKEN; ` +
			"it is the GONOGO_TOKEN that the server was started with, or else the file server-token in its state folder")
	}
	return nil
}

// followSignInLink gives the browser its session, and takes the secret out of the address bar.
func (c *call) followSignInLink() {
	c.setSession(api.Issued{Token: c.owner.session, Expires: time.Now().Add(sessionLength)})
	page, query := url.URL{Path: "/" + strings.TrimLeft(c.r.URL.Path, "/")}, c.r.URL.Query()
	query.Del(tokenParameter)
	page.RawQuery = query.Encode()
	http.Redirect(c.w, c.r, page.String(), http.StatusSeeOther)
}
