//go:build linux || darwin

package server

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// Who may call what is written here apart from the table, so that a wrong role in it fails.
var (
	public    = regexp.MustCompile(`^\w+ (/healthz|/assets/.*|/sign-in.*|/api/v1/sign-in)$`)
	forAdmins = regexp.MustCompile(`^\w+ (/admin|/api/v1/(teams|credits|invitations|people|settings|policy|pause))|^(PUT|DELETE) /api/v1/templates`)
)

const (
	saving   = "gonogo: 1\ntimeout: 1m\nrate: 1\nrun: 'echo private; echo gonogo: metric loss=1; echo private > $GONOGO_SHARED_DIR/model'\n"
	cloudJob = "gonogo: 1\nengine: batch\ntimeout: 1m\nrun: id\n"
)

// cast is a server with two teams, of which the first has a run.
type cast struct {
	fixture
	own, other ledger.TeamID
	run        string
}

func newCast(t *testing.T) cast {
	c, ctx := cast{fixture: start(t, StartOptions{Team: true, Rate: 1e6})}, t.Context()
	for name, id := range map[string]*ledger.TeamID{"own": &c.own, "other": &c.other} {
		var err error
		*id, err = c.ledger.AddTeam(ctx, name, ledger.Dollars)
		must(t, err)
		access := ledger.Team{ID: *id, OwnFiles: true, ServiceAccount: name + "@p.iam.gserviceaccount.com", Bucket: name + "-bucket"}
		must(t, c.ledger.SetAccess(ctx, access))
		must(t, c.ledger.Credit(ctx, []ledger.TeamID{*id}, ledger.AmountOf(100), "for the test", "nobody"))
	}
	must(t, c.ledger.SetTemplate(ctx, "saving", saving))
	c.join(ledger.NoTeam)
	_, token := c.join(c.own)
	var run run.Status
	must(t, json.NewDecoder(c.want(http.StatusCreated, "POST /api/v1/templates/saving/runs", "", bearer(token)...).Body).Decode(&run))
	_, err := c.runs.Await(ctx, run.ID)
	must(t, err)
	c.run = run.ID
	return c
}

// request returns one that a route takes from a person. What it may use up or remove is made for it.
func (c cast) request(r route, from ledger.Person) (route, body string) {
	ctx := c.t.Context()
	must(c.t, c.ledger.SetTemplate(ctx, "saving", saving))
	link, err := c.issue(ctx, ledger.Secret{Kind: ledger.SignInLink, Person: from.ID}, team.NewSecret{})
	must(c.t, err)
	someone := from
	if strings.Contains(r.pattern, "{person}") {
		someone, _ = c.join(c.own)
	}
	route = strings.NewReplacer("{$}", "", "{run}", c.run, "{path...}", "shared/model", "{template}", "saving",
		"{team}", "own", "{name}", "style.css",
		"{link}", linkValue(link.Link), "{secret}", fmt.Sprint(link.ID), "{person}", fmt.Sprint(someone.ID)).Replace(r.pattern)
	payer := map[bool]string{true: "own"}[isAdmin(from)]
	fields := map[string]any{}
	switch last := r.pattern[strings.LastIndex(r.pattern, "/")+1:]; {
	case strings.HasPrefix(route, "GET"):
		return route, ""
	case last == "sign-in":
		fields["link"] = link.Link
	case last == "teams":
		fields["name"] = fmt.Sprint("team ", link.ID)
	case last == "credits":
		fields["amount"], fields["reason"] = 1, "more"
	case last == "access":
		fields["own_files"], fields["service_account"], fields["bucket"] = true, "own@p.iam.gserviceaccount.com", "own-bucket"
	case last == "policy":
		fields["engines"] = []string{"local", "batch", "vertex"}
	case last == "templates":
		fields["name"], fields["text"] = "saving", saving
	case last == "dry-run" || last == "uploads":
		return route + "?team=" + payer, cloudJob
	case r.launches && r.body == textBody && r.isOperation():
		return route + "?team=" + payer, saving
	case r.launches && last != "resume" && last != "remainder":
		fields["team"], fields["text"] = payer, saving
	}
	if !r.isOperation() {
		form := url.Values{}
		for name, value := range fields {
			form.Set(name, strings.Trim(fmt.Sprint(value), "[]"))
		}
		return route, form.Encode()
	} else if r.body == textBody {
		return route, saving
	}
	delete(fields, "text")
	text, _ := json.Marshal(fields)
	return route, string(text)
}

func TestEveryRouteForEveryRole(t *testing.T) {
	c, ctx := newCast(t), t.Context()
	described := describedAnswers(t)
	member, _ := c.join(c.own)
	secret := func(s ledger.Secret) string {
		value, err := c.ledger.Issue(ctx, &s)
		must(t, err)
		return value
	}
	later := time.Now().Add(time.Hour)
	removed, removedToken := c.join(c.own)
	must(t, c.ledger.RemovePerson(ctx, removed.ID))
	strangers := map[string][]string{
		"nobody": nil, "a wrong token": bearer("gng_WRONG"), "someone removed": bearer(removedToken),
		"a link as a token":   bearer(secret(ledger.Secret{Kind: ledger.SignInLink, Person: member.ID, Expires: later})),
		"a token as a cookie": {"Cookie", "gonogo=" + secret(ledger.Secret{Kind: ledger.Token, Person: member.ID, Expires: later})},
	}
	for _, r := range routesOf(true) {
		strangers["an expired token"] = bearer(secret(ledger.Secret{Kind: ledger.Token, Person: member.ID, Expires: time.Now()}))
		someone, _ := c.join(c.own)
		for who, headers := range strangers {
			route, body := c.request(r, someone)
			status := c.do(route, body, headers...).Code
			if public.MatchString(r.pattern) && status >= 400 || !public.MatchString(r.pattern) && status != http.StatusUnauthorized {
				t.Errorf("%s gives %s %d", r.pattern, who, status)
			}
		}
		for _, team := range []ledger.TeamID{c.own, c.other, ledger.NoTeam} {
			person, token := c.join(team)
			session := []string{"Cookie", "gonogo=" + secret(ledger.Secret{Kind: ledger.Session, Person: person.ID, Expires: later})}
			for _, headers := range [][]string{bearer(token), session} {
				if w := c.try(r, person, headers); r.isOperation() {
					described(r, w.Code, w.Body.Bytes())
				}
			}
		}
	}
	for live := true; live; time.Sleep(20 * time.Millisecond) {
		list, err := c.runs.Select(ctx, ledger.RunFilter{Live: true, Limit: 1})
		live = err == nil && len(list.Runs) > 0
	}
}

// try requires that a route gives someone who is signed in what they are due, and nothing of another team's run.
func (c cast) try(r route, person ledger.Person, headers []string) *httptest.ResponseRecorder {
	route, body := c.request(r, person)
	w := c.do(route, body, headers...)
	if want := wanted(r.pattern, person.Team, c.other); want != 0 && w.Code != want || want == 0 && w.Code >= 400 {
		c.t.Errorf("%s gives team %q %d, want %d (0 is success)\n%.300s", r.pattern, person.TeamName, w.Code, want, w.Body)
	}
	text := w.Body.String()
	if person.Team == c.other && (strings.Contains(text, "private\n") || w.Code < 400 && strings.Contains(text, c.run)) {
		c.t.Errorf("%s shows another team the run:\n%s", r.pattern, text)
	}
	return w
}

// wanted returns the refusal that a route gives someone who is signed in, or 0.
func wanted(pattern string, team, other ledger.TeamID) int {
	switch {
	case team != ledger.NoTeam && forAdmins.MatchString(pattern):
		return http.StatusForbidden
	case team == other && strings.Contains(pattern, "{run}"):
		return http.StatusNotFound
	case pattern == "POST /api/v1/runs":
		return http.StatusUnprocessableEntity // the file is for the local engine
	}
	return 0
}

// describedAnswers returns a test that the OpenAPI document has an operation, and that an answer is what it says.
func describedAnswers(t *testing.T) func(r route, status int, body []byte) {
	text, err := json.Marshal(openAPI(true))
	must(t, err)
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("urn:openapi", document))
	return func(r route, status int, body []byte) {
		method, path, _ := strings.Cut(strings.Replace(r.pattern, "...", "", 1), " ")
		key, mediaType := strconv.Itoa(status), r.mediaType
		if status >= 400 {
			key, mediaType = "default", "application/json"
		}
		escape := func(s string) string { return url.PathEscape(strings.ReplaceAll(s, "/", "~1")) }
		schema, err := compiler.Compile("urn:openapi#/paths/" + escape(path) + "/" + strings.ToLower(method) +
			"/responses/" + key + "/content/" + escape(mediaType) + "/schema")
		must(t, err)
		for decoder := json.NewDecoder(bytes.NewReader(body)); strings.HasSuffix(mediaType, "json") && decoder.More(); {
			var answer any
			must(t, decoder.Decode(&answer))
			if err := schema.Validate(answer); err != nil {
				t.Errorf("%s: %v; want the answer that the OpenAPI document describes", r.pattern, err)
			}
		}
	}
}

func TestAMemberCannotNameWhatIsAnotherTeams(t *testing.T) {
	c := newCast(t)
	_, token := c.join(c.other)
	victim, victimsToken := c.join(c.own)
	secrets, err := c.ledger.Secrets(t.Context(), victim.ID)
	must(t, err)
	for route, status := range map[string]int{
		"GET /api/v1/runs/saving": 404, "GET /api/v1/runs/sav": 404, "GET /api/v1/runs?team=own": 403, "GET /runs?team=own": 403,
		"GET /api/v1/entries?team=own": 403, "GET /history?team=own": 403, "POST /api/v1/uploads?team=own": 403,
		fmt.Sprint("DELETE /api/v1/secrets/", secrets[0].ID): 404, "DELETE /api/v1/secrets/0": 404,
	} {
		c.want(status, route, "", bearer(token)...)
	}
	c.want(http.StatusForbidden, "POST /api/v1/templates/saving/runs", `{"team": "own"}`, bearer(token)...)
	if text := c.want(http.StatusOK, "GET /api/v1/templates", "", bearer(token)...).Body.String(); strings.Contains(text, "echo") {
		t.Errorf("a member sees a template's text:\n%s", text)
	}
	c.want(http.StatusOK, "GET /api/v1/runs/sav", "", bearer(victimsToken)...)
	c.want(http.StatusOK, fmt.Sprint("DELETE /api/v1/secrets/", secrets[0].ID), "", bearer(victimsToken)...)
	c.want(http.StatusUnauthorized, "GET /api/v1/runs", "", bearer(victimsToken)...)
}

func TestNoTwoTypesShareASchema(t *testing.T) {
	named := map[string]reflect.Type{}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		switch kind := of.Kind(); {
		case kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Map:
			visit(of.Elem())
		case kind != reflect.Struct || named[schemaName(of)] == of:
		case named[schemaName(of)] != nil:
			t.Errorf("%v and %v are both %s", of, named[schemaName(of)], schemaName(of))
		default:
			named[schemaName(of)] = of
			for _, f := range api.Fields(of) {
				visit(f.Type)
			}
		}
	}
	visit(reflect.TypeFor[api.Error]())
	for _, r := range routesOf(true) {
		if r.isOperation() {
			visit(r.answer)
		}
	}
}

func TestEachAdminPageMarksItsOwnTab(t *testing.T) {
	f := start(t, StartOptions{Team: true})
	_, token := f.join(ledger.NoTeam)
	for _, path := range []string{"/admin", "/admin/templates", "/history", "/admin/settings"} {
		_, tabs, _ := strings.Cut(f.want(http.StatusOK, "GET "+path, "", bearer(token)...).Body.String(), `aria-label="Admin"`)
		if want := `href="` + path + `" aria-current`; !strings.Contains(tabs, want) {
			t.Errorf("%s: got %.400s, want %s", path, tabs, want)
		}
	}
}
