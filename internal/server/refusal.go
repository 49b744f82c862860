package server

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/team"
)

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
