package server

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/server/token"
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
	if !c.isWithinRate() {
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
	return refuse(http.StatusUnauthorized, "%s", message)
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

// inTurn has a team server work on only a few of a person's files at once, so that nobody can take all its memory or its cores.
func (c *call) inTurn(work func()) {
	if !c.isTeam || c.route.body != textBody && c.route.body != fileBody {
		work()
		return
	}
	files := c.share().files
	select {
	case files <- struct{}{}:
		defer func() { <-files }()
		work()
	case <-c.ctx.Done():
		c.fail(refuse(http.StatusServiceUnavailable, "the request was given up"))
	}
}

// share is how much one person can have going on: files that are being worked on, feeds that are open,
// and the rates of their requests and of their launches, which call the cloud.
type share struct {
	files, feeds       chan struct{}
	requests, launches *rate.Limiter
}

func (c *call) share() share {
	const files, feeds, launchesPerSecond, launchesAtOnce = 2, 16, 2, 100
	s, _ := c.shares.LoadOrStore(c.person.ID, share{
		files: make(chan struct{}, files), feeds: make(chan struct{}, feeds),
		requests: rate.NewLimiter(rate.Limit(c.rate), max(int(4*c.rate), 1)), launches: rate.NewLimiter(launchesPerSecond, launchesAtOnce),
	})
	return s.(share)
}

func (c *call) isWithinRate() bool {
	if c.route.pattern == healthPattern || c.route.pattern == assetsPattern {
		return true
	}
	if !c.signedIn {
		address, _, _ := net.SplitHostPort(c.r.RemoteAddr)
		return c.anonymous.allow(address)
	}
	share := c.share()
	return share.requests.Allow() && (!c.route.launches || share.launches.Allow())
}

// addressLimiter has a bucket of tokens for each address that has not signed in.
type addressLimiter struct {
	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweptAt time.Time
}

func (l *addressLimiter) allow(address string) bool {
	// A class that shares an address joins within a minute.
	const perSecond, burst = 20, 500
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.sweptAt) > time.Minute {
		// A full bucket is as good as a new one.
		maps.DeleteFunc(l.buckets, func(_ string, bucket *rate.Limiter) bool { return bucket.Tokens() >= burst })
		l.sweptAt = time.Now()
	}
	if l.buckets[address] == nil {
		l.buckets[address] = rate.NewLimiter(perSecond, burst)
	}
	return l.buckets[address].Allow()
}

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

// isSignInLink reports whether the request is for a page of the single user's, with a secret in its address.
func (c *call) isSignInLink() bool {
	return !c.isTeam && c.r.Method == http.MethodGet && !c.route.isOperation() && c.r.URL.Query().Has(tokenParameter)
}

func (c *call) authenticateOwner() error {
	if token, sent := c.bearerToken(); sent {
		c.signedIn = sameSecret(token, c.owner.token)
	} else if c.isSignInLink() {
		secret := strings.TrimSpace(c.r.URL.Query().Get(tokenParameter))
		c.signedIn = sameSecret(secret, c.owner.token) || sameSecret(secret, c.owner.session)
	} else if cookie, err := c.r.Cookie(c.cookieName()); err == nil {
		c.signedIn = sameSecret(cookie.Value, c.owner.session)
	}
	if !c.signedIn {
		return refuse(http.StatusUnauthorized, `send the server's token as "Authorization: Bearer TOKEN", or with --token or GONOGO_TOKEN; `+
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
