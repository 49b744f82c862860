//go:build linux || darwin

package server

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/team"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == task.Command {
		os.Exit(task.Main(os.Args[2:], builtin.Adapters().Storage()))
	}
	os.Exit(m.Run())
}

// fixture is a server in this process.
type fixture struct {
	*Server
	t *testing.T
}

func tryStart(t *testing.T, o StartOptions) (fixture, error) {
	home := t.TempDir()
	for name, value := range map[string]string{
		"GONOGO_HOME": home, "GONOGO_CONTAINER_RUNTIME": "none", "GONOGO_REGISTRY_MIRROR": "not a registry", "GORACE": "atexit_sleep_ms=0",
		"GOOGLE_APPLICATION_CREDENTIALS": filepath.Join(home, "none.json"),
	} {
		t.Setenv(name, value)
	}
	a := config.New(builtin.Adapters(), nil)
	checker, err := preflight.NewChecker(a, preflight.Options{})
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	s, err := Start(ctx, a, checker, o, slog.New(slog.DiscardHandler))
	if err != nil {
		stop()
		return fixture{}, err
	}
	served := make(chan error)
	go func() { served <- s.Serve() }()
	t.Cleanup(func() {
		stop()
		must(t, <-served)
	})
	return fixture{s, t}, nil
}

func start(t *testing.T, o StartOptions) fixture {
	o.Listen = "127.0.0.1:0"
	f, err := tryStart(t, o)
	must(t, err)
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// do makes a request, as the single user if there is one. Its headers are pairs of a name and a value.
func (f fixture) do(route, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(route, " ")
	r, w := httptest.NewRequestWithContext(f.t.Context(), method, f.URL+path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Content-Type", "application/x-www-form-urlencoded") // as curl has it
	if !f.isTeam {
		r.Header.Set("Authorization", "Bearer "+f.owner.token)
	}
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	f.ServeHTTP(w, r)
	return w
}

func (f fixture) want(status int, route, body string, headers ...string) *httptest.ResponseRecorder {
	f.t.Helper()
	w := f.do(route, body, headers...)
	if w.Code != status {
		f.t.Fatalf("%s with %q: got %d, want %d\n%.500s", route, headers, w.Code, status, w.Body)
	}
	return w
}

func bearer(token string) []string { return []string{"Authorization", "Bearer " + token} }

// join returns a new person of a team, with a token.
func (f fixture) join(of ledger.TeamID) (ledger.Person, string) {
	f.t.Helper()
	invitation, err := f.issue(f.t.Context(), ledger.Secret{Kind: ledger.Invitation, Team: of}, team.NewSecret{})
	must(f.t, err)
	var issued api.Issued
	answer := f.want(http.StatusCreated, "POST /api/v1/sign-in", `{"name": "someone", "link": "`+invitation.Link+`"}`)
	must(f.t, json.NewDecoder(answer.Body).Decode(&issued))
	person, err := f.ledger.Bearer(f.t.Context(), ledger.Token, issued.Token)
	must(f.t, err)
	return person, issued.Token
}
