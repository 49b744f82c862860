package server

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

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
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the body cannot have a %s for %q, at byte %d", mistyped.Value, mistyped.Field, mistyped.Offset)
	} else if malformed, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("the body must be JSON, and at byte %d is not: %w", malformed.Offset, err)
	}
	switch {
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

// mayHaveLostItsLines reports whether the text looks as `curl -d @FILE` leaves it.
func (c *call) mayHaveLostItsLines() bool {
	return c.claimsForm() && len(c.text) > 0 && !bytes.ContainsAny(c.text, "\r\n")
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
