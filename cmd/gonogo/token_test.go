//go:build linux || darwin

package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

func TestOnlyItsOwnUserReachesAServer(t *testing.T) {
	s := serve(t, nil)
	for _, address := range []string{s.URL, strings.Replace(s.URL, "127.0.0.1", "localhost", 1)} {
		if out, status := s.gonogo(nil, "status", "--server", address); status != 0 {
			t.Errorf("status --server %s gives %d, want 0:\n%s", address, status, out)
		}
	}
	out, _ := s.gonogo([]string{"GONOGO_HOME=" + t.TempDir()}, "status", "--server", s.URL)
	wantIn(t, out, "GONOGO_TOKEN", "server-token")

	info, err := os.Stat(filepath.Join(s.home, "server-token"))
	must(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file has the mode %s, want 0600", info.Mode())
	}
	user := s.owner()
	must(t, s.signal(syscall.SIGTERM))
	s.start()
	ask[run.RunList](user, "GET /runs", api.Nothing{})
	if strings.Contains(s.log(), user.token) {
		t.Error("the server's log has its token")
	}
}

func TestTheKeptTokenIsNotSentToAnotherListener(t *testing.T) {
	s := serve(t, nil)
	_ = s.signal(syscall.SIGKILL) // which is its error
	sent := make(chan string, 1)
	keepToken := func(_ http.ResponseWriter, r *http.Request) { sent <- r.Header.Get("Authorization") }
	other := httptest.NewUnstartedServer(http.HandlerFunc(keepToken))
	must(t, other.Listener.Close())
	var err error
	other.Listener, err = new(net.ListenConfig).Listen(t.Context(), "tcp", strings.TrimPrefix(s.URL, "http://"))
	must(t, err)
	other.Start()
	defer other.Close()

	out, _ := s.gonogo(nil, "status", "--server", s.URL)
	if len(sent) == 0 {
		t.Fatalf("no request came:\n%s", out)
	}
	if header := <-sent; header != "" {
		t.Errorf("the listener that took over the port was sent %q, want no token", header)
	}
}

func TestAServerTakesItsTokenFromTheEnvironment(t *testing.T) {
	s := serve(t, []string{"GONOGO_TOKEN=chosen"})
	ask[run.RunList](s.as("chosen"), "GET /runs", api.Nothing{})
	s.as("other").refusedWith(http.StatusUnauthorized, "token", "GET /runs", api.Nothing{})
	if _, err := os.Stat(filepath.Join(s.home, "server-token")); err == nil {
		t.Error("a token that was given is stored")
	}
}
