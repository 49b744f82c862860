package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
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
	// run and team are those that the path names, if it does.
	run  run.Status
	team ledger.Team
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

// resolve finds what the path names. No route sees a run or a team in another way, and to a member another team's run does not exist.
func (c *call) resolve() (err error) {
	if name := c.r.PathValue("run"); name != "" {
		c.run, err = c.runs.StatusIn(c.ctx, c.person.Team, name)
	} else if name := c.r.PathValue("team"); name != "" {
		c.team, err = c.scope(name)
	}
	return err
}

// scope returns the team that a request is about: a member's own, or the one that an admin names, if any.
func (c *call) scope(name string) (ledger.Team, error) {
	switch {
	case !isAdmin(c.person):
		own, err := c.ledger.Team(c.ctx, c.person.Team)
		if err == nil && name != "" && name != own.Name {
			return own, refuse(http.StatusForbidden, "you are a member of %s, and of no other team", own.Name)
		}
		return own, err
	case name == "":
		return ledger.Team{}, nil
	}
	return c.ledger.TeamNamed(c.ctx, name)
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
		return refuse(http.StatusServiceUnavailable, "the server lacks a cloud project or credentials for it; its log says which")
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
	if c.problem.Status == http.StatusUnauthorized {
		c.w.Header().Set("WWW-Authenticate", "Bearer")
	}
	switch {
	case strings.HasPrefix(c.r.URL.Path, "/api/") || c.route.pattern == healthPattern:
		c.writeJSON(c.problem.Status, c.problem)
	case c.problem.Status == http.StatusUnauthorized && !c.isTeam:
		c.writePage("token", "Sign in", c.isSignInLink())
	case c.problem.Status == http.StatusUnauthorized:
		c.problem.Message = ""
		c.writePage("sign-in", "Sign in", nil)
	default:
		c.writePage("error", http.StatusText(c.problem.Status), nil)
	}
}

// read fills an operation's request. Nothing that was sent is passed over in silence.
func (c *call) read(request any) (err error) {
	switch c.route.body {
	case jsonBody:
		return c.readJSON(request)
	case textBody:
		err = c.readText(request)
	case fileBody:
		err = c.openFile(request)
	case noBody:
	}
	if err != nil {
		return err
	}
	return api.DecodeQuery(c.r.URL.Query(), request)
}

func (c *call) readJSON(request any) error {
	if c.r.URL.RawQuery != "" {
		return errors.New("this address takes its fields as a body of JSON, and no query")
	}
	text, err := io.ReadAll(c.r.Body)
	if err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err = decoder.Decode(request)
	mistyped, _ := errors.AsType[*json.UnmarshalTypeError](err)
	malformed, _ := errors.AsType[*json.SyntaxError](err)
	switch {
	case mistyped != nil:
		return fmt.Errorf("the body cannot have a %s for %q, at byte %d", mistyped.Value, mistyped.Field, mistyped.Offset)
	case malformed != nil:
		return fmt.Errorf("the body must be JSON, and at byte %d is not: %w", malformed.Offset, err)
	case errors.Is(err, io.EOF) && c.r.Method == http.MethodPut:
		return errors.New("this replaces what is set, so it needs a body of JSON")
	case err != nil && !errors.Is(err, io.EOF):
		return errors.New("the body cannot be read: " + strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0:
		return fmt.Errorf("the body must be one JSON object, and goes on after byte %d", decoder.InputOffset())
	}
	return nil
}

// openFile finds the file that was sent: the body, or the one part of a multipart form, whose name is then the request's default.
func (c *call) openFile(request any) error {
	c.file = c.r.Body
	_, options, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")) // any type will do
	boundary := options["boundary"]
	if boundary == "" {
		return nil
	}
	body := bufio.NewReader(c.r.Body)
	c.file = body
	if start, _ := body.Peek(len("\r\n--" + boundary)); !bytes.Contains(start, []byte("--"+boundary)) {
		return nil
	}
	parts := multipart.NewReader(body, boundary)
	part, err := parts.NextPart()
	if err != nil {
		return fmt.Errorf("the form has no file that can be read: %w", err)
	}
	c.file = io.MultiReader(part, endOfForm{parts})
	return api.Decode(url.Values{"name": {part.FileName()}}, request)
}

// endOfForm reads as empty if a form has no more parts.
type endOfForm struct{ parts *multipart.Reader }

func (e endOfForm) Read([]byte) (int, error) {
	if _, err := e.parts.NextPart(); err != nil {
		return 0, err
	}
	return 0, errors.New("a form may have only one part, the file; flags go in the query")
}

// encodedField matches a form of one field, which may have no name. No job can look like that, as each has a space or punctuation.
var encodedField = lazyregexp.New(`^(?:\w+=)?([\w.~*+-]*%[\w.~*+%-]+)$`)

func (c *call) readText(request any) (err error) {
	if err = c.openFile(request); err == nil {
		c.text, err = io.ReadAll(c.file)
	}
	if !c.claimsForm() {
		return err
	}
	if field := encodedField().FindSubmatch(c.text); field != nil {
		if text, err := url.QueryUnescape(string(field[1])); err == nil {
			c.text = []byte(text)
		}
	}
	return err
}

// claimsForm reports whether a request to the API has the type that curl gives to whatever it sends.
func (c *call) claimsForm() bool {
	return c.route.isOperation() && strings.HasPrefix(c.r.Header.Get("Content-Type"), "application/x-www-form-urlencoded")
}

// readForm fills a request from the query and the form, and takes the field "text" as a file that was sent.
func (c *call) readForm(request any) error {
	const inMemory = 1 << 20
	if err := c.r.ParseForm(); err != nil {
		return err
	}
	if err := c.r.ParseMultipartForm(inMemory); err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return err
	}
	// A browser sends each line's end as CRLF, whatever was typed.
	c.text = []byte(strings.ReplaceAll(c.r.PostForm.Get("text"), "\r\n", "\n"))
	return api.Decode(c.r.Form, request)
}

// withForm gives a page what its query and its form say.
func withForm[Request any](serve func(*call, Request) error) func(*call) error {
	return func(c *call) error {
		var request Request
		if err := c.readForm(&request); err != nil {
			return err
		}
		return serve(c, request)
	}
}
