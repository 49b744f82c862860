//go:build linux || darwin

package main

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// served is `gonogo serve` in a process of its own.
type served struct {
	URL        string `json:"url"`
	AdminLink  string `json:"admin_link"`
	SignInLink string `json:"sign_in_link"`

	t         *testing.T
	home      string
	args, env []string
	cmd       *exec.Cmd
}

// serve starts a server on a new state folder, with variables added to an environment that reaches nothing.
func serve(t *testing.T, env []string, args ...string) *served {
	t.Helper()
	home := t.TempDir()
	s := &served{t: t, home: home, args: args, env: append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GONOGO_HOME=" + home,
		"GONOGO_CONTAINER_RUNTIME=none", "GONOGO_REGISTRY_MIRROR=not a registry",
		"GOOGLE_APPLICATION_CREDENTIALS=" + filepath.Join(home, "no-credentials.json"), "GORACE=atexit_sleep_ms=0",
	}, env...)}
	s.start()
	t.Cleanup(func() {
		_ = s.signal(syscall.SIGTERM) // a test may have ended it
		var list run.RunList
		out, _ := s.gonogo(nil, "status", "--all", "--format", "json")
		_ = json.Unmarshal([]byte(out), &list) // then there are no runs
		for _, run := range list.Runs {
			if run.Ended.IsZero() {
				s.gonogo(nil, "cancel", run.ID)
			}
		}
		if log := s.log(); t.Failed() {
			t.Log(log[max(len(log)-3000, 0):])
		}
	})
	return s
}

// start runs the server, at the address that it had before if it had one.
func (s *served) start(more ...string) {
	s.t.Helper()
	listen := "127.0.0.1:0"
	if s.URL != "" {
		_, listen, _ = strings.Cut(s.URL, "://")
	}
	log, err := os.OpenFile(filepath.Join(s.home, "server.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(s.t, err)
	defer log.Close()
	args := slices.Concat([]string{"serve", "--format", "json", "--listen", listen}, s.args, more)
	s.cmd = exec.Command("gonogo", args...) //nolint:noctx // it is ended by a signal
	s.cmd.Env, s.cmd.Stderr, s.cmd.Dir, s.AdminLink = s.env, log, s.home, ""
	out, err := s.cmd.StdoutPipe()
	must(s.t, errors.Join(err, s.cmd.Start()))
	if err := json.NewDecoder(out).Decode(s); err != nil {
		s.t.Fatalf("the server did not start: %v\n%s", err, s.log())
	}
}

// signal returns how the server ended.
func (s *served) signal(signal syscall.Signal) error {
	return errors.Join(s.cmd.Process.Signal(signal), s.cmd.Wait())
}

func (s *served) log() string {
	text, _ := os.ReadFile(filepath.Join(s.home, "server.log"))
	return string(text)
}

// gonogo runs a command in the server's folder and environment, and returns its output and its exit status.
func (s *served) gonogo(env []string, args ...string) (string, int) {
	cmd := exec.Command("gonogo", args...) //nolint:noctx // it also cleans up after a test
	cmd.Env, cmd.Dir = slices.Concat(s.env, env), s.home
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

func (s *served) write(name, text string) string {
	path := filepath.Join(s.home, name)
	must(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// caller is someone who uses the API.
type caller struct {
	*api.ServerClient
	t     *testing.T
	token string
}

func (s *served) as(token string) caller {
	client, err := api.NewServerClient(s.URL, token)
	must(s.t, err)
	return caller{client, s.t, token}
}

// owner is the single user.
func (s *served) owner() caller {
	link, err := url.Parse(s.SignInLink)
	must(s.t, err)
	return s.as(link.Query().Get("token"))
}

func (s *served) join(link, name string) caller {
	return s.as(ask[api.Issued](s.as(""), "POST /sign-in", api.SignIn{Link: link, Name: name}).Token)
}

// addTeam returns a member of a new team with an allowance.
func (s *served) addTeam(admin caller, name string, unit ledger.AllowanceUnit, allowance float64) caller {
	s.t.Helper()
	ask[ledger.Team](admin, "POST /teams", team.NewTeam{Name: name, Unit: unit})
	ask[api.Teams](admin, "POST "+api.Path("teams", name, "credits"), api.Credit{Amount: ledger.AmountOf(allowance), Reason: "the season"})
	return s.join(ask[api.Issued](admin, "POST "+api.Path("teams", name, "invitations"), team.NewSecret{}).Link, "one of "+name)
}

// try makes a request. A string is its body, and anything else its JSON or its query.
func try[Answer any](c caller, route string, request any) (Answer, error) {
	method, path, _ := strings.Cut(route, " ")
	if text, ok := request.(string); ok {
		return api.Call[Answer](c.t.Context(), c.ServerClient, method, path, api.Nothing{}, strings.NewReader(text))
	} else if method == http.MethodGet {
		return api.Get[Answer](c.t.Context(), c.ServerClient, path, request)
	}
	return api.Send[Answer](c.t.Context(), c.ServerClient, method, path, request)
}

func ask[Answer any](c caller, route string, request any) Answer {
	c.t.Helper()
	answer, err := try[Answer](c, route, request)
	must(c.t, err)
	return answer
}

// refusedWith requires a request to be refused with a status and some words.
func (c caller) refusedWith(status int, words, route string, request any) api.Error {
	c.t.Helper()
	_, err := try[any](c, route, request)
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Status != status || !strings.Contains(refusal.Message, words) {
		c.t.Fatalf("%s: got %#v, want %d with %q", route, err, status, words)
	}
	return *refusal
}

func (c caller) allowance() ledger.Team { return *ask[api.Me](c, "GET /me", api.Nothing{}).Allowance }

func (c caller) ended(id string) (status run.Status) {
	c.t.Helper()
	waitUntil(c.t, "run "+id+" ends", func() bool {
		status = ask[run.Status](c, "GET /runs/"+id, api.StatusQuery{})
		return !status.Ended.IsZero()
	})
	return status
}

func (c caller) read(path string) string {
	c.t.Helper()
	content, err := c.Open(c.t.Context(), http.MethodGet, path, api.Nothing{}, nil)
	must(c.t, err)
	defer content.Close()
	text, err := io.ReadAll(content)
	must(c.t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until " + what)
		}
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("no %q in\n%s", part, text)
		}
	}
}
