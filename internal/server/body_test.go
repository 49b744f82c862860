//go:build linux || darwin

package server

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

const multipartType = "multipart/form-data; boundary=cut"

// formOf is what `curl -F file=@NAME` sends.
func formOf(name string, texts ...string) (form string) {
	for _, text := range texts {
		form += "--cut\r\nContent-Disposition: form-data; name=\"file\"; filename=\"" + name + "\"\r\n\r\n" + text + "\r\n"
	}
	return form + "--cut--\r\n"
}

func (f fixture) says(words string, status int, route, body string, headers ...string) {
	f.t.Helper()
	if text := f.want(status, route, body, headers...).Body.String(); !strings.Contains(text, words) {
		f.t.Errorf("%s does not say %q:\n%s", route, words, text)
	}
}

func TestAFileIsReadHoweverCurlSendsIt(t *testing.T) {
	f := start(t, StartOptions{})
	const check, text = "POST /api/v1/check", cloudJob + "name: a+b 100%25\n"
	want := f.want(http.StatusOK, check, text, "Content-Type", "text/plain").Body.String()
	const encoded = "application/x-www-form-urlencoded"
	for _, sent := range [][2]string{
		{"", text}, {"application/json", text}, {"not a type;", text},
		{encoded, text}, {encoded, url.QueryEscape(text)}, {encoded, "text=" + url.QueryEscape(text)},
		{multipartType, text}, {multipartType, formOf("job.yaml", text)},
	} {
		got := f.want(http.StatusOK, check, sent[1], "Content-Type", sent[0]).Body.String()
		if got != want || !strings.Contains(got, "a+b 100%25") {
			t.Errorf("%q gives\n%s", sent, got)
		}
	}
	f.says(`"file": "mine.yaml"`, http.StatusOK, check, formOf("mine.yaml", text), "Content-Type", multipartType)
	f.says(`"file": "named"`, http.StatusOK, check+"?name=named", formOf("mine.yaml", text), "Content-Type", multipartType)
	f.says("only one part", http.StatusBadRequest, check, formOf("a", text, text), "Content-Type", multipartType)
	f.says("EOF", http.StatusBadRequest, check, strings.TrimSuffix(formOf("a", text), "--cut--\r\n"), "Content-Type", multipartType)
	f.says("--data-binary", http.StatusOK, check, strings.ReplaceAll(text, "\n", ""))

	var uploaded team.Uploaded
	answer := f.want(http.StatusCreated, "POST /api/v1/uploads", formOf("rings.csv", "1,2,a\n"), "Content-Type", multipartType)
	must(t, json.NewDecoder(answer.Body).Decode(&uploaded))
	path, _, err := f.uploads.Find(ledger.NoTeam, uploaded.ID)
	must(t, err)
	if kept, _ := os.ReadFile(path); string(kept) != "1,2,a\n" || !strings.HasSuffix(path, ".csv") {
		t.Errorf("%s holds %q", path, kept)
	}
}

func TestNothingThatIsSentIsPassedOver(t *testing.T) {
	f := start(t, StartOptions{Team: true})
	_, token := f.join(ledger.NoTeam)
	f.says("no query", http.StatusBadRequest, "POST /api/v1/templates/classifier/runs?at_most=0.01", "", bearer(token)...)
	f.says("needs a body", http.StatusBadRequest, "PUT /api/v1/pause", "", bearer(token)...)
	f.says("needs a body", http.StatusBadRequest, "PUT /api/v1/policy", " ", bearer(token)...)
	f.says("one JSON object", http.StatusBadRequest, "POST /api/v1/teams", `{"name": "a"} {"name": "b"}`, bearer(token)...)
}

func TestASlowUploadHoldsUpNoOther(t *testing.T) {
	f := start(t, StartOptions{})
	body, sender := io.Pipe()
	slow := make(chan error)
	go func() {
		_, err := f.uploads.Add(ledger.NoTeam, "", body, 100)
		slow <- err
	}()
	_, err := sender.Write([]byte("slow")) // it returns once the server is reading
	must(t, err)
	f.want(http.StatusCreated, "POST /api/v1/uploads", "quick")
	must(t, sender.Close())
	must(t, <-slow)
}

func TestTheClientWaitsOutTheRate(t *testing.T) {
	f := start(t, StartOptions{Rate: 1})
	client, err := api.NewServerClient(f.URL, f.owner.token)
	must(t, err)
	for range 6 {
		report, err := api.Call[json.RawMessage](t.Context(), client, http.MethodPost, "/check", api.Nothing{}, strings.NewReader(cloudJob))
		if must(t, err); !strings.Contains(string(report), `"verdict": "go"`) {
			t.Fatalf("the answer is %s", report)
		}
	}
}
