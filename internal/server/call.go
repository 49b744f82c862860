package server

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/team"
)

// call is one request. The operations are its methods, so each knows who asks.
type call struct {
	*Server
	w     *answer
	r     *http.Request
	ctx   context.Context
	route route

	// person is nobody in particular, and an admin, for the single user.
	person   ledger.Person
	signedIn bool
	// file is what was sent, as the body or in a form, and text all of it.
	file io.Reader
	text []byte
	// problem and issued are what a form has led to, for the page that it is on.
	problem *api.Error
	issued  *api.Issued
}

// answer remembers its status, for the log.
type answer struct {
	http.ResponseWriter
	status int
}

func (a *answer) WriteHeader(status int) {
	a.status = status
	a.ResponseWriter.WriteHeader(status)
}

func (a *answer) Unwrap() http.ResponseWriter { return a.ResponseWriter }

type callKey struct{}

// dispatch has the mux fill in the path's values. What it has no route for is answered in our own words.
func (c *call) dispatch() {
	if c.route.serve != nil {
		c.mux.ServeHTTP(c.w, c.r.WithContext(context.WithValue(c.ctx, callKey{}, c)))
		return
	}
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodDelete} {
		if _, pattern := c.mux.Handler(&http.Request{Method: method, URL: c.r.URL}); c.routes[pattern].serve != nil {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		c.fail(refuse(http.StatusNotFound, "there is nothing at this address"))
		return
	}
	c.w.Header().Set("Allow", strings.Join(allowed, ", "))
	c.fail(refuse(http.StatusMethodNotAllowed, "this address takes %s", strings.Join(allowed, " and ")))
}

func (s *Server) mount() {
	s.mux, s.routes = http.NewServeMux(), map[string]route{}
	for _, route := range routesOf(s.isTeam) {
		s.routes[route.pattern] = route
		s.mux.HandleFunc(route.pattern, func(_ http.ResponseWriter, r *http.Request) {
			c := r.Context().Value(callKey{}).(*call)
			c.r = r
			if err := route.serve(c); err != nil {
				c.fail(err)
			}
			if r.MultipartForm != nil {
				_ = r.MultipartForm.RemoveAll() // they are among the temporary files
			}
		})
	}
}

func (c *call) writeJSON(status int, v any) {
	c.w.Header().Set("Content-Type", "application/json")
	c.w.WriteHeader(status)
	_ = render.JSON(c.w, v) // whoever asked has gone
}

// number reads an id in the path.
func (c *call) number(name string) (int64, error) {
	id, err := strconv.ParseInt(c.r.PathValue(name), 10, 64)
	if err != nil || id <= 0 {
		return 0, refuse(http.StatusNotFound, "there is no %s %q", name, c.r.PathValue(name))
	}
	return id, nil
}

// compute waits for a core, and returns the function that frees it.
func (c *call) compute() (done func()) {
	c.cores <- struct{}{}
	return func() { <-c.cores }
}

// lasting returns a context for what may take as long as a run, which also ends when the server does.
func (c *call) lasting() (context.Context, func()) {
	ctx, cancel := context.WithCancel(c.ctx)
	stop := context.AfterFunc(c.closing, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func refuse(status int, format string, args ...any) *api.Error {
	return &api.Error{Status: status, Message: fmt.Sprintf(format, args...)}
}

// asProblem gives an error its status. The server's own faults go to its log, as they name its files.
func (c *call) asProblem(err error) *api.Error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known
	}
	e := &api.Error{Status: http.StatusBadRequest, Message: err.Error()}
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the request is larger than the %s that this address takes", prose.Size(tooLarge.Limit))
	} else if errors.Is(err, cloud.ErrNoCredentials) || c.isTeam && errors.Is(err, cloud.ErrNoAccount) {
		c.log.Error("request failed", "route", c.route.pattern, "error", err)
		return refuse(http.StatusServiceUnavailable, "the server lacks a Google Cloud project or credentials for it; its log says which")
	} else if _, ofDisk := errors.AsType[*fs.PathError](err); ofDisk || ledger.IsFault(err) {
		if c.ctx.Err() == nil {
			c.log.Error("request failed", "route", c.route.pattern, "error", err)
		}
		return refuse(http.StatusInternalServerError, "the server has a fault; its log says which")
	} else if short, ok := errors.AsType[ledger.Overdraft](err); ok {
		e.Status, e.Overdraft = http.StatusPaymentRequired, &short
	} else if faults, ok := errors.AsType[team.FormError](err); ok {
		e.Status, e.Parameters = http.StatusUnprocessableEntity, faults
	} else if _, placed := errors.AsType[*source.Error](err); placed {
		e.Status, e.Findings = http.StatusUnprocessableEntity, preflight.Faults("", err)
	}
	switch {
	case errors.Is(err, ledger.ErrNotFound):
		e.Status = http.StatusNotFound
	case errors.Is(err, ledger.ErrConflict), errors.Is(err, ledger.ErrPaused):
		e.Status = http.StatusConflict
	case errors.Is(err, team.ErrTooLarge):
		e.Status = http.StatusRequestEntityTooLarge
	case c.cfg.Adapters.IsCloudError(err):
		e.Status = http.StatusBadGateway
	}
	return e
}

// fail answers with an error: as JSON in the API, and elsewhere as a page.
func (c *call) fail(err error) {
	c.problem = c.asProblem(err)
	switch {
	case strings.HasPrefix(c.r.URL.Path, "/api/") || c.route.pattern == healthPattern:
		c.writeJSON(c.problem.Status, c.problem)
	case c.problem.Status == http.StatusUnauthorized && !c.isTeam:
		c.show("token", "Sign in", c.isSignInLink())
	case c.problem.Status == http.StatusUnauthorized:
		c.problem.Message = ""
		c.show("sign-in", "Sign in", nil)
	default:
		c.show("error", http.StatusText(c.problem.Status), nil)
	}
}
