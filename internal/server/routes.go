package server

import (
	"net/http"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

const (
	healthPattern = "GET /healthz"
	assetsPattern = "GET /assets/{name}"
)

// routesOf returns every route of a team server, or of the single user's.
func routesOf(isTeam bool) []route {
	if isTeam {
		return slices.Concat(operations(), pages(), teamOperations(), teamPages())
	}
	return slices.Concat(operations(), pages())
}

func operations() []route {
	return []route{
		operation("GET /openapi.json", member, "Describe this API", (*call).describe),
		operation("POST /check", member, "Say GO or NO-GO for a job file, a script or a command", (*call).check).takingText(maxJobBytes),
		operation("POST /plan", member, "Rank a job's placements by price", (*call).plan).takingText(maxJobBytes),
		operation("POST /explain", member, "Diagnose an error or a log", (*call).explain).takingText(maxLogBytes),
		operation("GET /gpus", member, "List accelerators with their prices and the project's quota", (*call).gpus),

		operation("POST /preview", member, "Give the verdict on a job file's launch, and the most it can cost",
			chain((*call).prepareFile, (*call).preview)).takingText(maxJobBytes).launching(),
		operation("POST /dry-run", member, "Show what a job file's engine would be sent", (*call).dryRun).takingText(maxJobBytes).launching(),
		operation("POST /runs", member, "Launch a job file",
			chain((*call).prepareFile, (*call).start)).takingText(maxJobBytes).launching().creating(),
		operation("GET /runs", member, "List runs, newest first", (*call).listRuns),
		operation("GET /runs/{run}", member, "Show how a run stands", (*call).status),
		operation("GET /runs/{run}/explanation", member, "Diagnose a run", (*call).explainRun),
		stream[run.Selection, api.Logs]("GET /runs/{run}/logs", member, "Read a run's output so far", "application/json", (*call).logs),
		stream[api.Feed, api.News]("GET /runs/{run}/feed", member, "Follow a run, with a line of JSON for each piece of news",
			"application/x-ndjson", (*call).feed),
		operation("GET /runs/{run}/outputs", member, "List the files that a run has saved", (*call).outputs),
		stream[api.Nothing, []byte]("GET /runs/{run}/outputs/{path...}", member, "Download one of them",
			"application/octet-stream", (*call).download),
		operation("POST /runs/{run}/cancel", member, "Stop a run, and answer when it has ended", (*call).cancel),
		operation("POST /runs/{run}/remainder", member, "Check and price a resume", (*call).previewResume).launching(),
		operation("POST /runs/{run}/resume", member, "Carry on with a run's unfinished tasks, on a new hold", (*call).resume).launching(),

		operation("GET /templates", member, "List the templates", (*call).templates),
		operation("GET /templates/{template}", member, "Describe a template's form", (*call).template),
		operation("POST /uploads", member, "Upload a file for a template", (*call).upload).takingUploads().creating(),
		operation("POST /templates/{template}/preview", member, "Give the verdict on a template's launch, and the most it can cost",
			chain((*call).prepareTemplate, (*call).preview)).launching(),
		operation("POST /templates/{template}/runs", member, "Launch a template",
			chain((*call).prepareTemplate, (*call).start)).launching().creating(),
	}
}

func teamOperations() []route {
	return []route{
		operation("POST /sign-in", anyone, "Use an invitation or a sign-in link for a token", (*call).signInForToken).creating(),
		operation("GET /me", member, "Say who you are, and what your team has left", (*call).me),
		operation("GET /entries", member, "List the credits, holds and charges of your team, or as an admin of all", (*call).entries),
		operation("POST /tokens", member, "Make an API token", (*call).newToken).creating(),
		operation("POST /links", member, "Make a link that signs you in elsewhere, once", (*call).newOwnLink).creating(),
		operation("GET /secrets", member, "List your tokens, links and sessions", (*call).secrets),
		operation("DELETE /secrets/{secret}", member, "Revoke one of yours, or as an admin anyone's, or an invitation", (*call).revoke),

		operation("GET /teams", admin, "List the teams with their allowances", (*call).teams),
		operation("POST /teams", admin, "Add a team", (*call).addTeam).creating(),
		operation("PUT /teams/{team}/access", admin, "Set whether a team may run its own job files, and as whom", (*call).setAccess),
		operation("POST /teams/{team}/credits", admin, "Credit a team", (*call).credit),
		operation("POST /credits", admin, "Credit every team", (*call).credit),
		operation("POST /teams/{team}/invitations", admin, "Invite people to a team", (*call).invite).creating(),
		operation("POST /invitations", admin, "Invite an admin", (*call).invite).creating(),
		operation("GET /invitations", admin, "List the open invitations", (*call).invitations),
		operation("GET /people", admin, "List everyone", (*call).people),
		operation("GET /people/{person}/secrets", admin, "List someone's tokens, links and sessions", chain((*call).named, (*call).secretsOf)),
		operation("POST /people/{person}/links", admin, "Make a link that signs someone in, once",
			chain((*call).named, (*call).newLink)).creating(),
		operation("DELETE /people/{person}", admin, "Remove someone, with all their secrets", chain((*call).named, (*call).removePerson)),
		operation("GET /settings", admin, "Show the policy, and whether launches are paused", (*call).settings),
		operation("PUT /policy", admin, "Fix the engines, regions, service account, buckets and registries", (*call).setPolicy),
		operation("PUT /pause", admin, "Pause all launches, or let them in again", (*call).pause),
		operation("PUT /templates/{template}", admin, "Publish a template", (*call).publish).takingText(maxJobBytes),
		operation("DELETE /templates/{template}", admin, "Withdraw a template", chain((*call).template, (*call).withdraw)),
	}
}

func pages() []route {
	run := page("GET /runs/{run}", member, (*call).runPage)
	return []route{
		page(healthPattern, anyone, (*call).health),
		page(assetsPattern, anyone, (*call).asset),
		page("GET /{$}", member, (*call).home),
		page("GET /check", member, withForm((*call).checkPage)),
		page("POST /check", member, withForm((*call).checkPage)).takingText(maxJobBytes),
		page("POST /check/launch", member, withForm((*call).launchPage)).takingText(maxJobBytes).launching(),
		page("GET /explain", member, withForm((*call).explainPage)),
		page("POST /explain", member, withForm((*call).explainPage)).takingText(maxLogBytes),
		page("GET /gpus", member, (*call).gpusPage),
		page("GET /runs", member, withForm((*call).runsPage)),
		run,
		page("GET /runs/{run}/logs", member, withForm((*call).plainLogs)),
		form("POST /runs/{run}/stop", run, (*call).stop),
		page("POST /runs/{run}/resume", member, (*call).resumePage).launching(),
		page("GET /templates", member, (*call).templatesPage),
		page("GET /templates/{template}", member, (*call).templatePage).launching(),
		page("POST /templates/{template}", member, (*call).templatePage).takingUploads().launching(),
	}
}

func teamPages() []route {
	account := page("GET /account", member, (*call).accountPage)
	teams := page("GET /admin", admin, (*call).teamsPage)
	team := page("GET /admin/teams/{team}", admin, (*call).teamPage)
	settings := page("GET /admin/settings", admin, (*call).settingsPage)
	publish := page("GET /admin/templates", admin, (*call).publishPage)
	newLink, removePerson := chain((*call).named, (*call).newLink), chain((*call).named, (*call).removePerson)
	return []route{
		page("GET /sign-in", anyone, (*call).signInPage),
		page("GET /sign-in/{link}", anyone, (*call).signInPage),
		page("POST /sign-in", anyone, (*call).signInPage),
		page("POST /sign-out", member, (*call).signOut),
		page("GET /history", member, withForm((*call).historyPage)),

		account,
		form("POST /account/tokens", account, (*call).newToken),
		form("POST /account/links", account, (*call).newOwnLink),
		form("POST /account/secrets/{secret}/revoke", account, (*call).revoke),

		teams,
		form("POST /admin/teams", teams, (*call).addTeam),
		form("POST /admin/credits", teams, (*call).credit),
		form("POST /admin/pause", teams, (*call).pause),

		team,
		form("POST /admin/teams/{team}/credits", team, (*call).credit),
		form("POST /admin/teams/{team}/access", team, (*call).setAccess),
		form("POST /admin/teams/{team}/invitations", team, (*call).invite),
		form("POST /admin/teams/{team}/secrets/{secret}/revoke", team, (*call).revoke),
		form("POST /admin/teams/{team}/people/{person}/links", team, newLink),
		form("POST /admin/teams/{team}/people/{person}/remove", team, removePerson),

		settings,
		form("POST /admin/settings/policy", settings, (*call).setPolicy),
		form("POST /admin/settings/invitations", settings, (*call).invite),
		form("POST /admin/settings/secrets/{secret}/revoke", settings, (*call).revoke),
		form("POST /admin/settings/people/{person}/links", settings, newLink),
		form("POST /admin/settings/people/{person}/remove", settings, removePerson),

		publish,
		form("POST /admin/templates", publish, (*call).publish).takingText(maxJobBytes),
		form("POST /admin/templates/{template}/withdraw", publish, chain((*call).template, (*call).withdraw)),
	}
}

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

// handler is what the API and a page's form have in common.
type handler[Request, Answer any] = func(*call, Request) (Answer, error)

// chain returns the handler that gives the answer of one to another, as when a launch is prepared and then started.
func chain[Request, Found, Answer any](first handler[Request, Found], then handler[Found, Answer]) handler[Request, Answer] {
	return func(c *call, request Request) (answer Answer, err error) {
		found, err := first(c, request)
		if err != nil {
			return answer, err
		}
		return then(c, found)
	}
}

// operation is a route of the API, whose answer is JSON.
func operation[Request, Answer any](pattern string, who role, summary string, do handler[Request, Answer]) route {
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
		if err := c.resolve(); err != nil {
			return err
		}
		return do(c, request)
	}
	return r
}

// page is a route of the dashboard.
func page(pattern string, who role, serve func(*call) error) route {
	return route{pattern: pattern, role: who, maxBody: maxFormBytes, serve: func(c *call) error {
		if err := c.resolve(); err != nil {
			return err
		}
		return serve(c)
	}}
}

// form is a form on a page that calls an operation. It leads back to the page, with what went wrong or the secret that was made.
func form[Request, Answer any](pattern string, on route, do handler[Request, Answer]) route {
	return page(pattern, on.role, func(c *call) error {
		var request Request
		var answer any
		err := c.readForm(&request)
		if err == nil {
			answer, err = do(c, request)
		}
		switch issued, isSecret := answer.(api.Issued); {
		case err != nil:
			c.note(err)
		case isSecret:
			c.issued = &issued
		default:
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
