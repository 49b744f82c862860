package api_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

func TestARequestSurvivesItsQuery(t *testing.T) {
	want := api.FileLaunch{Sent: team.Sent{Name: "a b&c", Ignore: []string{"quota", "fit/host"}, Strict: true}, BudgetUSD: new(0.0), Pilot: 2}
	var got api.FileLaunch
	if err := api.DecodeQuery(api.Encode(want), &got); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}

func TestAMistakeInAQueryIsNamed(t *testing.T) {
	for key, want := range map[string]string{"pilots": "no parameter", "pilot": "must be a number", "strict": "true or false"} {
		err := api.DecodeQuery(url.Values{key: {"many"}}, &api.FileLaunch{})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s=many: got %v, want an error with %q", key, err, want)
		}
	}
}

func TestAClientWaitsOutTheRateAndReturnsARefusal(t *testing.T) {
	bodies := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
		if len(bodies) == 1 {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		http.Error(w, `{"error": "paused"}`, http.StatusConflict)
	}))
	defer server.Close()
	client, err := api.NewServerClient(server.URL, "token")
	if err == nil {
		_, err = api.Send[api.Nothing](t.Context(), client, http.MethodPut, "/pause", api.Pause{Paused: true})
	}
	if refusal, _ := errors.AsType[*api.Error](err); refusal == nil || refusal.Status != http.StatusConflict || refusal.Message != "paused" {
		t.Fatalf("got %v, want the second answer's refusal", err)
	}
	if first, second := <-bodies, <-bodies; first != second {
		t.Errorf("the second try sent %q, want %q again", second, first)
	}
}
