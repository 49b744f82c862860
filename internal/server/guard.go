package server

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

// safetyHeaders go with every answer. No page has an inline script or style, or loads anything from elsewhere.
var safetyHeaders = http.Header{
	"Content-Security-Policy":      {"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"},
	"X-Content-Type-Options":       {"nosniff"},
	"Cross-Origin-Resource-Policy": {"same-origin"},
	"Cross-Origin-Opener-Policy":   {"same-origin"},
	"Referrer-Policy":              {"same-origin"},
	"Cache-Control":                {"no-store"},
}

// ServeHTTP takes a request through the guards to its route, and logs it.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	maps.Copy(w.Header(), safetyHeaders)
	_, pattern := s.mux.Handler(r)
	c := &call{Server: s, w: &answer{ResponseWriter: w}, r: r, ctx: r.Context(), route: s.routes[pattern]}
	defer c.record(time.Now())
	if err := c.admit(); err != nil {
		c.fail(err)
	} else if c.signedIn && c.isSignInLink() {
		c.followSignInLink()
	} else {
		c.inTurn(c.dispatch)
	}
}

// record logs a request. Its route stands for its path, which may hold a sign-in link.
func (c *call) record(start time.Time) {
	c.log.LogAttrs(c.ctx, slog.LevelInfo, "request", slog.String("method", c.r.Method), slog.String("route", c.route.pattern),
		slog.Int("status", cmp.Or(c.w.status, http.StatusOK)), slog.Float64("ms", float64(time.Since(start).Microseconds())/1000),
		slog.Int64("person", c.person.ID), slog.String("run", c.r.PathValue("run")), slog.String("from", c.r.RemoteAddr))
}

// admit applies the guards in their order.
// Credentials come first, so that whoever has none learns nothing else, not even which paths exist.
func (c *call) admit() error {
	if c.route.role != anyone {
		if err := c.authenticate(); err != nil {
			return err
		}
	}
	if !c.answersTo(c.r.Host) && c.route.pattern != healthPattern {
		return refuse(http.StatusForbidden, "this server does not answer to the name %q", c.r.Host)
	}
	if new(http.CrossOriginProtection).Check(c.r) != nil && c.r.Header.Get("Origin") != c.URL {
		return refuse(http.StatusForbidden, "a request from another site is refused")
	}
	if !c.limits.allow(c) {
		c.w.Header().Set("Retry-After", "1")
		return refuse(http.StatusTooManyRequests, "too many requests; wait a moment")
	}
	if c.route.role == admin && !isAdmin(c.person) {
		return refuse(http.StatusForbidden, "this is for admins")
	}
	return c.limitBody()
}

func (c *call) authenticate() (err error) {
	if !c.isTeam {
		return c.authenticateOwner()
	}
	kind, value := ledger.Session, ""
	if token, sent := c.bearerToken(); sent {
		kind, value = ledger.Token, token
	} else if cookie, err := c.r.Cookie(c.cookieName()); err == nil {
		value = cookie.Value
	}
	message := "sign in, or send a token as \"Authorization: Bearer TOKEN\"; the command line takes it from --token or GONOGO_TOKEN"
	if value != "" {
		if c.person, err = c.ledger.Bearer(c.ctx, kind, value); !errors.Is(err, ledger.ErrNotFound) {
			c.signedIn = err == nil
			return err
		}
		message = err.Error()
	}
	return c.unauthorized(message)
}

// bearerToken returns the token in the Authorization header, and whether there is such a header.
func (c *call) bearerToken() (token string, sent bool) {
	header := c.r.Header.Get("Authorization")
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		token = ""
	}
	return strings.TrimSpace(token), header != ""
}

func (c *call) unauthorized(message string) error {
	c.w.Header().Set("WWW-Authenticate", "Bearer")
	return refuse(http.StatusUnauthorized, "%s", message)
}

// answersTo keeps out a page of another site whose name has been pointed here.
// Such a page cannot have a number, or localhost, for its host.
func (s *Server) answersTo(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	if number, err := netip.ParseAddr(name); err == nil {
		return s.isTeam || number.IsLoopback()
	}
	return strings.EqualFold(name, "localhost") || strings.EqualFold(name, s.public.Hostname())
}

func (c *call) limitBody() error {
	limit := c.route.maxBody
	if c.route.uploads {
		policy, err := c.policy()
		if err != nil {
			return err
		}
		limit += int64(policy.MaxUploadMiB) << 20
	}
	if c.r.ContentLength > limit && c.route.serve != nil {
		return &http.MaxBytesError{Limit: limit}
	}
	c.r.Body = http.MaxBytesReader(c.w.ResponseWriter, c.r.Body, limit)
	return nil
}
