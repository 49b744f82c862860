package token_test

import (
	"errors"
	"testing"

	"github.com/gonogo-run/gonogo/internal/server/token"
)

func TestTheTokenGoesOnlyToARegisteredServer(t *testing.T) {
	home := t.TempDir()
	kept, keepErr := token.Keep(home)
	release, err := token.Register(home, "127.0.0.1:8080")
	if err = errors.Join(keepErr, err); err != nil {
		t.Fatal(err)
	}
	want := func(server, wantToken, wantURL string) {
		t.Helper()
		if got, to, err := token.Find(home, server); got != wantToken || to != wantURL || err != nil {
			t.Errorf("%s: got %q for %s, %v; want %q for %s", server, got, to, err, wantToken, wantURL)
		}
	}
	want("http://localhost:8080", kept, "http://127.0.0.1:8080")
	want("http://127.0.0.1:8081", "", "http://127.0.0.1:8081")
	release()
	want("http://127.0.0.1:8080", "", "http://127.0.0.1:8080")
}
