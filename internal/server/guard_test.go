//go:build linux || darwin

package server

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/team"
)

func TestCredentialsComeBeforeAnyOtherCheck(t *testing.T) {
	f := start(t, StartOptions{Team: true, Rate: 1})
	for _, route := range []string{
		"GET /nowhere", "GET /api/v2/runs", "PATCH /api/v1/runs", "OPTIONS /runs", "POST /healthz", "DELETE /sign-in", "HEAD /runs",
		"GET /assets/../runs", "GET //runs", "GET /runs/", "GET /assets/", "GET /sign-in/a/b", "POST /api/v1/check",
	} {
		f.want(http.StatusUnauthorized, route, strings.Repeat("x", maxJobBytes+1), "Host", "evil.test", "Origin", "https://evil.test")
	}
	f.want(http.StatusNotFound, "GET /assets/..%2Flayout.html", "")
	f.want(http.StatusOK, "GET /healthz", "", "Host", "any.balancer.test")
}

func TestGuardsInBothModes(t *testing.T) {
	for _, isTeam := range []bool{false, true} {
		f := start(t, StartOptions{Team: isTeam})
		var who []string
		if isTeam {
			_, token := f.join(ledger.NoTeam)
			who = bearer(token)
		}
		const check = "POST /api/v1/check"
		for _, c := range []struct {
			status      int
			route, body string
			headers     []string
			says        string
		}{
			{200, check, cloudJob, nil, `"verdict": "go"`},
			{200, check, cloudJob, []string{"Content-Type", "multipart/form-data"}, `"verdict": "go"`},
			{200, check, "\x00\xff{", nil, `"verdict": "unreadable"`},
			{200, check, "#!/bin/sh\n" + strings.Repeat("sky launch --gpus L4\n", 129), nil, "up to 128 alternatives"},
			{200, check, cloudJob, []string{"Host", "localhost:1", "Origin", "http://localhost:1"}, "results"},
			{403, check, cloudJob, []string{"Origin", "https://evil.test"}, "another site"},
			{403, check, cloudJob, []string{"Origin", "null"}, "another site"},
			{403, "POST /check", "", []string{"Sec-Fetch-Site", "same-site"}, "another site"},
			{403, "GET /api/v1/runs", "", []string{"Host", "rebound.test"}, "does not answer"},
			{403, "GET /runs", "", []string{"Host", "localhost.rebound.test:80"}, "does not answer"},
			{413, check, strings.Repeat("x", maxJobBytes+1), nil, "4 MiB"},
			{413, "POST /api/v1/runs/x/cancel", strings.Repeat(" ", maxFormBytes+1), nil, "64 KiB"},
			{405, "GET /api/v1/check", "", nil, "takes POST"},
			{404, "GET /api/v1/nothing", "", nil, "nothing at this address"},
			{400, check + "?regoin=x", cloudJob, nil, "region"},
			{400, "GET /api/v1/runs?limit=1.5", "", nil, "limit cannot be"},
			{400, "POST /api/v1/runs/x/resume", `{"budget_usd": "much"}`, nil, "budget_usd"},
			{400, "POST /api/v1/runs/x/resume", `{"budget`, nil, "cannot be read"},
			{404, "GET /runs/%3Cscript%3E", "", nil, "&lt;script&gt;"},
		} {
			w := f.want(c.status, c.route, c.body, append(c.headers, who...)...)
			if !strings.Contains(w.Body.String(), c.says) || !strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'") {
				t.Errorf("%s says, with %v,\n%s", c.route, w.Header(), w.Body)
			}
		}
	}
}

func TestRatesAreLimitedForEachPerson(t *testing.T) {
	f := start(t, StartOptions{Team: true, Rate: 0.5})
	_, greedy := f.join(ledger.NoTeam)
	_, modest := f.join(ledger.NoTeam)
	refused := 0
	for range 10 {
		if w := f.do("GET /api/v1/me", "", bearer(greedy)...); w.Code == http.StatusTooManyRequests && w.Header().Get("Retry-After") != "" {
			refused++
		}
	}
	if f.want(http.StatusOK, "GET /api/v1/me", "", bearer(modest)...); refused == 0 {
		t.Error("none of 10 requests was refused")
	}
	for tries := 0; f.do("POST /api/v1/sign-in", `{"link": "guess"}`).Code != http.StatusTooManyRequests; tries++ {
		if tries > 10_000 {
			t.Fatal("links can be guessed without end")
		}
	}
}

func TestSlowSendersHoldUpOnlyThemselves(t *testing.T) {
	f := start(t, StartOptions{Team: true})
	_, slow := f.join(ledger.NoTeam)
	_, other := f.join(ledger.NoTeam)
	send := func(ctx context.Context, body io.Reader) int {
		r, w := httptest.NewRequestWithContext(ctx, http.MethodPost, f.URL+"/api/v1/check", body), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+slow)
		f.ServeHTTP(w, r)
		return w.Code
	}
	var all sync.WaitGroup
	defer all.Wait()
	for range 2 {
		body, sender := io.Pipe()
		defer sender.Close()
		all.Go(func() { send(t.Context(), body) })
		_, err := sender.Write([]byte("#")) // it returns once the server is reading
		must(t, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if send(ctx, strings.NewReader(cloudJob)) == http.StatusOK {
		t.Error("a third file was worked on")
	}
	f.want(http.StatusOK, "POST /api/v1/check", cloudJob, bearer(other)...)
}

func TestConcurrentChecksAgree(t *testing.T) {
	f := start(t, StartOptions{})
	const faulty = cloudJob + "resources: {accelerator: L4, machine: n1-standard-8}\n"
	answers := make([]string, 16)
	var all sync.WaitGroup
	for i := range answers {
		all.Go(func() {
			answers[i] = f.do("POST /api/v1/check?fix=true", faulty).Body.String()
		})
	}
	if all.Wait(); len(slices.Compact(slices.Clone(answers))) != 1 || !strings.Contains(answers[0], "g2-standard-8") {
		t.Errorf("the answers are %q", answers)
	}
}

func TestAnInvitationAdmitsOnlyItsNumber(t *testing.T) {
	f := start(t, StartOptions{Team: true})
	invitation, err := f.issue(t.Context(), ledger.Secret{Kind: ledger.Invitation}, team.NewSecret{Uses: 3})
	must(t, err)
	f.want(http.StatusOK, "GET /sign-in/"+linkValue(invitation.Link), "") // a look uses nothing up
	f.want(http.StatusBadRequest, "POST /api/v1/sign-in", `{"link": "`+invitation.Link+`"}`)
	var joined atomic.Int32
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() {
			if f.do("POST /api/v1/sign-in", `{"name": "x", "link": "`+invitation.Link+`"}`).Code == http.StatusCreated {
				joined.Add(1)
			}
		})
	}
	if all.Wait(); joined.Load() != 3 {
		t.Errorf("%d joined", joined.Load())
	}
}

func TestOnlyATeamServerWithAURLListensBeyondLoopback(t *testing.T) {
	for o, says := range map[StartOptions]string{
		{Listen: ":0"}: "only on loopback", {Listen: "0.0.0.0:0"}: "only on loopback",
		{Listen: "127.0.0.1:0", URL: "https://a.test"}: "only on loopback",
		{Listen: ":0", Team: true}:                     "pass --url", {Listen: "8080"}: "--listen must be",
		{Listen: "127.0.0.1:0", Team: true, URL: "a.test"}: "--url must be",
	} {
		if _, err := tryStart(t, o); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%+v: %v; want an error with %q", o, err, says)
		}
	}
}

func TestBehindAProxy(t *testing.T) {
	f := start(t, StartOptions{Team: true, URL: "https://gonogo.example.test/"})
	form := url.Values{"link": {f.AdminLink}, "name": {"Ada"}, "confirmed": {""}}.Encode()
	w := f.want(http.StatusSeeOther, "POST /sign-in", form, "Host", "127.0.0.1:8080", "Origin", "https://gonogo.example.test")
	cookie, err := http.ParseSetCookie(w.Header().Get("Set-Cookie"))
	must(t, err)
	if !strings.HasPrefix(f.AdminLink, "https://gonogo.example.test/sign-in/") ||
		!cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the link is %s, and the cookie %s", f.AdminLink, cookie)
	}
	session := []string{"Cookie", cookie.Name + "=" + cookie.Value}
	f.want(http.StatusConflict, "DELETE /api/v1/people/1", "", session...) // the last admin
	f.want(http.StatusSeeOther, "POST /sign-out", "", session...)
	f.want(http.StatusUnauthorized, "GET /admin", "", session...)
}

func TestTLSFromFiles(t *testing.T) {
	// It is only here for its certificate, and a client that trusts that.
	lender := httptest.NewTLSServer(nil)
	defer lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	must(t, err)
	file := filepath.Join(t.TempDir(), "both.pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	must(t, os.WriteFile(file, text, 0o600))
	f := start(t, StartOptions{Team: true, CertFile: file, KeyFile: file})
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, f.AdminLink, nil)
	must(t, err)
	response, err := lender.Client().Do(request)
	must(t, err)
	defer response.Body.Close()
	if response.TLS == nil || response.StatusCode != http.StatusOK {
		t.Errorf("%s answers %s", f.URL, response.Status)
	}
}
