package server

import (
	"cmp"
	"errors"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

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

// share is how much one person can have going on at once: files that are being worked on, and feeds that are open.
type share struct{ files, feeds chan struct{} }

func (c *call) share() share {
	const files, feeds = 2, 16
	s, _ := c.shares.LoadOrStore(c.person.ID, share{make(chan struct{}, files), make(chan struct{}, feeds)})
	return s.(share)
}

// limits are the rates of requests: of each person, of each person's launches, which call the cloud,
// and of each address that has not signed in.
type limits struct{ people, launches, strangers *limiter }

func newLimits(o Options) limits {
	const ofMember, ofSingleUser, launches, strangers = 50, 20_000, 2, 20
	each := cmp.Or(o.Rate, ofSingleUser)
	if o.Team {
		each = cmp.Or(o.Rate, ofMember)
	}
	// A class that shares an address joins within a minute.
	return limits{newLimiter(each, max(int(4*each), 1)), newLimiter(launches, 100), newLimiter(strangers, 500)}
}

func (l limits) allow(c *call) bool {
	if c.route.pattern == healthPattern || c.route.pattern == assetsPattern {
		return true
	}
	if !c.signedIn {
		address, _, _ := net.SplitHostPort(c.r.RemoteAddr)
		return l.strangers.allow(address)
	}
	person := strconv.FormatInt(c.person.ID, 10)
	return l.people.allow(person) && (!c.route.launches || l.launches.allow(person))
}

// limiter has a bucket of tokens for each caller.
type limiter struct {
	perSecond rate.Limit
	burst     int

	mu      sync.Mutex
	buckets map[string]*rate.Limiter
	sweptAt time.Time
}

func newLimiter(perSecond float64, burst int) *limiter {
	return &limiter{perSecond: rate.Limit(perSecond), burst: burst, buckets: map[string]*rate.Limiter{}}
}

func (l *limiter) allow(caller string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A full bucket is as good as a new one.
	if time.Since(l.sweptAt) > time.Minute {
		for other, bucket := range l.buckets {
			if bucket.Tokens() >= float64(l.burst) {
				delete(l.buckets, other)
			}
		}
		l.sweptAt = time.Now()
	}
	if l.buckets[caller] == nil {
		l.buckets[caller] = rate.NewLimiter(l.perSecond, l.burst)
	}
	return l.buckets[caller].Allow()
}
