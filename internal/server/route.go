package server

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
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
	fileBody             // a file that the operation reads itself; likewise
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
	method, path, _ := strings.Cut(pattern, " ")
	r := route{
		pattern: method + " " + api.Root + path, role: who, maxBody: maxFormBytes,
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

func (c *call) read(request any) (err error) {
	if c.route.body == jsonBody || c.route.body == textBody {
		if c.text, err = io.ReadAll(c.r.Body); err != nil {
			return err
		}
	}
	if c.route.body != jsonBody {
		return api.DecodeQuery(c.r.URL.Query(), request)
	}
	decoder := json.NewDecoder(bytes.NewReader(c.text))
	decoder.DisallowUnknownFields()
	decoder.UseNumber()
	err = decoder.Decode(request)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the body cannot have a %s for %q, at byte %d", mistyped.Value, mistyped.Field, mistyped.Offset)
	} else if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the body must be JSON, and at byte %d is not: %w", malformed.Offset, err)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return errors.New("the body cannot be read: " + strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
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
			c.problem = c.judge(err)
		} else if ok {
			c.issued = &issued
		} else {
			return c.redirect(c.pathOf(on) + "?done")
		}
		return on.serve(c)
	})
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

// pathOf returns a route's path with this request's values in it.
func (c *call) pathOf(r route) string {
	_, path, _ := strings.Cut(r.pattern, " ")
	segments := strings.Split(path, "/")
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

func (c *call) redirect(path string) error {
	http.Redirect(c.w, c.r, path, http.StatusSeeOther)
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
