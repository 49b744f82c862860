package server

import (
	"net/http"
	"net/url"
	"path"
	"reflect"
	"strings"

	"github.com/gonogo-run/gonogo/internal/server/api"
)

// role is the least that a route asks of whoever calls it. The zero role, which an unknown path has, needs credentials.
type role int

const (
	member role = iota
	admin
	anyone
)

// The sizes of bodies.
const (
	maxFormBytes = 64 << 10
	maxJobBytes  = 4 << 20
	maxLogBytes  = 16 << 20
)

// body is what an operation's request has in it.
type body int

const (
	noBody   body = iota // its fields are the query
	jsonBody             // its fields
	textBody             // a file, read into call.text; its fields are the query
	fileBody             // a file that the operation reads from call.file; likewise
)

// route is a row of the table from which the mux, the guards and the OpenAPI document are all made.
type route struct {
	pattern string
	role    role
	serve   func(*call) error

	maxBody  int64
	uploads  bool // adds the policy's largest upload to maxBody
	launches bool // counts against the rate of launches

	// The rest is for an operation of the API.
	summary         string
	body            body
	request, answer reflect.Type
	status          int
	mediaType       string
}

func (r route) isOperation() bool { return r.summary != "" }

// operation is a route of the API, whose answer is JSON.
func operation[Request, Answer any](pattern string, who role, summary string, do func(*call, Request) (Answer, error)) route {
	return stream[Request, Answer](pattern, who, summary, "application/json", func(c *call, request Request) error {
		answer, err := do(c, request)
		if err == nil {
			c.writeJSON(c.route.status, answer)
		}
		return err
	})
}

// stream is a route of the API that writes its own answer.
func stream[Request, Answer any](pattern string, who role, summary, mediaType string, do func(*call, Request) error) route {
	method, address, _ := strings.Cut(pattern, " ")
	r := route{
		pattern: method + " " + api.Root + address, role: who, maxBody: maxFormBytes,
		summary: summary, request: reflect.TypeFor[Request](), answer: reflect.TypeFor[Answer](), status: http.StatusOK, mediaType: mediaType,
	}
	if method == http.MethodPost || method == http.MethodPut {
		r.body = jsonBody
	}
	r.serve = func(c *call) error {
		var request Request
		if err := c.read(&request); err != nil {
			return err
		}
		return do(c, request)
	}
	return r
}

// page is a route of the dashboard.
func page(pattern string, who role, serve func(*call) error) route {
	return route{pattern: pattern, role: who, serve: serve, maxBody: maxFormBytes}
}

// form is a form on a page that calls an operation. It leads back to the page, with what went wrong or the secret that was made.
func form[Request, Answer any](pattern string, on route, do func(*call, Request) (Answer, error)) route {
	return page(pattern, on.role, func(c *call) error {
		var request Request
		var answer any
		err := c.readForm(&request)
		if err == nil {
			answer, err = do(c, request)
		}
		if issued, ok := answer.(api.Issued); err != nil {
			c.problem = c.asProblem(err)
		} else if ok {
			c.issued = &issued
		} else {
			return c.redirect(c.pathOf(on) + "?done=" + path.Base(pattern))
		}
		return on.serve(c)
	})
}

// pathOf returns a route's path with this request's values in it.
func (c *call) pathOf(r route) string {
	_, address, _ := strings.Cut(r.pattern, " ")
	segments := strings.Split(address, "/")
	for i, segment := range segments {
		if name, ok := wildcard(segment); ok {
			segments[i] = url.PathEscape(c.r.PathValue(name))
		}
	}
	return strings.Join(segments, "/")
}

func wildcard(segment string) (name string, ok bool) {
	return strings.Trim(segment, "{.}"), strings.HasPrefix(segment, "{")
}

func (c *call) redirect(to string) error {
	http.Redirect(c.w, c.r, to, http.StatusSeeOther)
	return nil
}

// takingText lets a route take a file of so many bytes, as its body or in its form.
func (r route) takingText(limit int64) route {
	r.body, r.maxBody = textBody, limit
	return r
}

func (r route) takingUploads() route {
	r.body, r.uploads = fileBody, true
	return r
}

func (r route) launching() route {
	r.launches = true
	return r
}

func (r route) creating() route {
	r.status = http.StatusCreated
	return r
}
