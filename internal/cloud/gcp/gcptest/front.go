package gcptest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// bodyLimits are in bytes. Dataflow's front end lets through twice what the service takes.
var bodyLimits = map[string]int{"batch": 1 << 20, "aiplatform": 10 << 20, "dataflow": 20 << 20, "secretmanager": 1 << 20}

// frontState is what every call passes before it reaches its API.
type frontState struct {
	tokens       map[string]caller
	calls        []call
	faults, lost []*fault
	onCall       func(call string)
}

type call struct {
	line string
	body []byte
}

type fault struct {
	pattern       *regexp.Regexp
	status, times int
}

// Fail answers the next calls that match with an error, and does nothing. A negative number of times is for ever.
// Here and below, a pattern is a regular expression over "METHOD /path?query".
func (g *Google) Fail(pattern string, status, times int) {
	g.locked(func() { g.front.faults = append(g.front.faults, &fault{regexp.MustCompile(pattern), status, times}) })
}

// LoseReply does the work of the next calls that match, and then drops their connections.
func (g *Google) LoseReply(pattern string, times int) {
	g.locked(func() {
		g.front.lost = append(g.front.lost, &fault{pattern: regexp.MustCompile(pattern), times: times})
	})
}

// OnCall has f called, with no lock held, after each call has taken effect and before its reply is written. nil ends that.
func (g *Google) OnCall(f func(call string)) { g.locked(func() { g.front.onCall = f }) }

// Requests returns the bodies of the calls so far that match, refused ones too.
func (g *Google) Requests(pattern string) (bodies [][]byte) {
	matches := regexp.MustCompile(pattern).MatchString
	g.locked(func() {
		for _, c := range g.front.calls {
			if matches(c.line) {
				bodies = append(bodies, c.body)
			}
		}
	})
	return bodies
}

// Calls counts those so far that match.
func (g *Google) Calls(pattern string) int { return len(g.Requests(pattern)) }

// LargestRequest returns the size in bytes of the largest body among the calls that match.
func (g *Google) LargestRequest(pattern string) (size int) {
	for _, body := range g.Requests(pattern) {
		size = max(size, len(body))
	}
	return size
}

func take(faults []*fault, line string) *fault {
	for _, f := range faults {
		if f.times != 0 && f.pattern.MatchString(line) {
			f.times--
			return f
		}
	}
	return nil
}

func (g *Google) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // the caller has gone
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	c := call{strings.TrimSuffix(r.Method+" "+r.URL.Path+"?"+r.URL.RawQuery, "?"), body}
	var refused *apiError
	var lost bool
	g.locked(func() {
		g.front.calls = append(g.front.calls, c)
		refused = g.admit(r, c)
		lost = refused == nil && take(g.front.lost, c.line) != nil
	})
	reply := httptest.NewRecorder()
	if refused != nil {
		refused.write(reply)
	} else if _, pattern := g.added.Handler(r); pattern != "" {
		g.added.ServeHTTP(reply, r)
	} else {
		g.own.ServeHTTP(reply, r)
	}
	var onCall func(string)
	g.locked(func() { onCall = g.front.onCall })
	if onCall != nil {
		onCall(c.line)
	}
	if lost {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
	_, _ = reply.Body.WriteTo(w) // the caller may have gone
}

func (g *Google) admit(r *http.Request, c call) *apiError {
	if f := take(g.front.faults, c.line); f != nil {
		return injected(f.status)
	}
	api, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(r.URL.Path, "/upload"), "/"), "/")
	switch limit := bodyLimits[api]; {
	case !slices.Contains(apis, api):
		return nil
	case limit > 0 && len(c.body) > limit:
		return injected(http.StatusRequestEntityTooLarge)
	case g.caller(r) == nobody:
		return injected(http.StatusUnauthorized)
	case g.project.disabled[api+".googleapis.com"]:
		return errorf(http.StatusForbidden, "%s.googleapis.com API has not been used in project %s before or it is disabled.",
			api, Project).because("SERVICE_DISABLED")
	}
	return nil
}

// request is a call as a handler sees it.
type request struct {
	*http.Request
	body []byte
}

func (r request) query(name string) string { return r.URL.Query().Get(name) }

// route serves JSON. The handler runs under the lock, unless the project or the permission, which may be "", is refused.
func (g *Google) route(pattern, permission string, handle func(request) (any, *apiError)) {
	g.own.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // it is in memory
		g.mu.Lock()
		defer g.mu.Unlock()
		var reply any
		err := g.permit(r.PathValue("project"), permission)
		if err == nil {
			reply, err = handle(request{r, body})
		}
		writeReply(w, r, reply, err)
	})
}

func writeReply(w http.ResponseWriter, r *http.Request, reply any, err *apiError) {
	if err != nil {
		err.write(w)
		return
	}
	if fields := r.URL.Query().Get("fields"); fields != "" {
		reply = only(reply, fields)
	}
	writeJSON(w, http.StatusOK, reply)
}

func writeJSON(w http.ResponseWriter, status int, reply any) {
	w.Header().Set("Content-Type", "application/json; charset=UTF-8")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ") // as Google does unless it is asked not to
	_ = encoder.Encode(reply)   // into memory
}

var subFields = regexp.MustCompile(`\([^)]*\)|/[^,]*`)

// only applies the top level of a field mask.
func only(reply any, fields string) map[string]json.RawMessage {
	var all map[string]json.RawMessage
	text, _ := json.Marshal(reply)
	_ = json.Unmarshal(text, &all) // every reply is an object
	wanted := strings.Split(subFields.ReplaceAllString(fields, ""), ",")
	maps.DeleteFunc(all, func(name string, _ json.RawMessage) bool { return !slices.Contains(wanted, name) })
	return all
}

// page returns at most so many items, however many the caller asked for, and the token of the rest.
func page[T any](all []T, token string, most int) (items []T, next string) {
	from, _ := strconv.Atoi(strings.TrimPrefix(token, "from-"))
	from = min(max(from, 0), len(all))
	if len(all)-from > most {
		return all[from : from+most], fmt.Sprint("from-", from+most)
	}
	return all[from:], ""
}
