//go:build linux || darwin

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/team"
)

// gated holds a dollar, notes each start, and ends when the file GATE exists.
const gated = `gonogo: 1
parameters:
  GATE: {type: text}
rate: 6
timeout: 10m
run: |
  echo started >> "$GONOGO_SHARED_DIR/starts"
  until [ -e "$GATE" ]; do sleep 0.2; done
`

func with(parameters map[string]any) api.TemplateLaunch {
	return api.TemplateLaunch{Parameters: parameters}
}

// serveTeams returns a team server with its admin, who has published some templates.
func serveTeams(t *testing.T, env []string, templates map[string]string) (*served, caller) {
	s := serve(t, env, "--team", "--request-limit", "1000")
	admin := s.join(s.AdminLink, "organiser")
	for name, text := range templates {
		ask[team.Template](admin, "PUT /templates/"+name, text)
	}
	return s, admin
}

// launchAtOnce makes so many launches together, and counts those that are admitted and those that are refused as overdrafts.
func launchAtOnce(member caller, n int, gate string, onAdmission func(admitted int32)) (admitted, overdrawn int) {
	var counts [2]atomic.Int32
	var all sync.WaitGroup
	begin := make(chan struct{})
	for range n {
		all.Go(func() {
			<-begin
			_, err := try[run.Status](member, "POST /templates/gated/runs", with(map[string]any{"GATE": gate}))
			if refusal, ok := errors.AsType[*api.Error](err); err == nil {
				onAdmission(counts[0].Add(1))
			} else if ok && refusal.Status == http.StatusPaymentRequired && refusal.Overdraft.Balance < refusal.Overdraft.Needed {
				counts[1].Add(1)
			}
		})
	}
	close(begin)
	all.Wait()
	return int(counts[0].Load()), int(counts[1].Load())
}

// wantEachRunSettled requires that each of a team's runs has ended with one start, one hold and one settlement,
// and was charged what it cost.
func wantEachRunSettled(t *testing.T, member caller, runs int) {
	t.Helper()
	list := ask[run.RunList](member, "GET /runs", api.RunsQuery{Limit: 100}).Runs
	var cost ledger.AllowanceAmount
	for _, run := range list {
		if run = member.ended(run.ID); run.State != ledger.Succeeded || member.read("/runs/"+run.ID+"/outputs/shared/starts") != "started\n" {
			t.Errorf("run %s %s, or started twice", run.ID, run.State)
		}
		cost += ledger.AmountOf(run.CostUSD)
	}
	var sum ledger.AllowanceAmount
	kinds := map[ledger.EntryKind]int{}
	for _, e := range ask[api.Entries](member, "GET /entries", api.EntriesQuery{}).Entries {
		sum += e.Amount
		kinds[e.Kind]++
	}
	team := member.allowance()
	if len(list) != runs || kinds[ledger.HoldEntry] != runs || kinds[ledger.SettlementEntry] != runs {
		t.Errorf("there are %d runs, with the entries %v; want %d of each", len(list), kinds, runs)
	}
	if team.Held != 0 || team.Balance != sum || cost == 0 || max(team.Spent-cost, cost-team.Spent) > ledger.AllowanceAmount(runs) {
		t.Errorf("the allowance is %+v, their entries add up to %v, and the runs cost %v", team, sum, cost)
	}
}

func TestFiftyLaunchesAgainstAnAllowanceForTenAdmitTen(t *testing.T) {
	s, admin := serveTeams(t, nil, map[string]string{"gated": gated})
	member, gate := s.addTeam(admin, "ravens", ledger.Dollars, 10), filepath.Join(s.home, "gate")
	if admitted, overdrawn := launchAtOnce(member, 50, gate, func(int32) {}); admitted != 10 || overdrawn != 40 {
		t.Fatalf("%d were admitted, and %d refused as overdrafts", admitted, overdrawn)
	}
	_ = s.signal(syscall.SIGKILL)
	s.start()
	if team := member.allowance(); team.Balance != 0 || team.Held != ledger.AmountOf(10) {
		t.Errorf("after a kill the allowance is %+v", team)
	}
	// This one comes as the runs are ending.
	s.write("gate", "")
	waitUntil(t, "a hold is settled", func() bool { return member.allowance().Balance > 0 })
	_ = s.signal(syscall.SIGKILL)
	s.start()
	wantEachRunSettled(t, member, 10)
	if folders, _ := os.ReadDir(filepath.Join(s.home, "runs")); len(folders) != 10 {
		t.Errorf("there are %d folders of runs", len(folders))
	}
}

func TestAKillAmongFiftyLaunchesLeavesTheAllowanceBalanced(t *testing.T) {
	s, admin := serveTeams(t, nil, map[string]string{"gated": gated})
	member, gate := s.addTeam(admin, "ravens", ledger.Dollars, 10), filepath.Join(s.home, "gate")
	launchAtOnce(member, 50, gate, func(admitted int32) {
		if admitted == 1 {
			_ = s.signal(syscall.SIGKILL)
		}
	})
	s.start()
	recorded := len(ask[run.RunList](member, "GET /runs", api.RunsQuery{}).Runs)
	if team := member.allowance(); team.Held != ledger.AmountOf(float64(recorded)) || team.Spent != 0 {
		t.Errorf("with %d runs the allowance is %+v", recorded, team)
	}
	if admitted, _ := launchAtOnce(member, 50, gate, func(int32) {}); recorded+admitted != 10 {
		t.Errorf("%d were admitted before the kill, and %d after it", recorded, admitted)
	}
	s.write("gate", "")
	wantEachRunSettled(t, member, 10)
}

func TestAShutdownLeavesRunsForTheNextStart(t *testing.T) {
	s, admin := serveTeams(t, nil, map[string]string{"gated": gated})
	member := s.addTeam(admin, "ravens", ledger.Dollars, 1)
	status := ask[run.Status](member, "POST /templates/gated/runs", with(map[string]any{"GATE": filepath.Join(s.home, "gate")}))
	waitUntil(t, "it runs", func() bool {
		return ask[run.Status](member, "GET /runs/"+status.ID, api.StatusQuery{}).State == ledger.Running
	})
	// Open feeds, of which nobody has more than their share, do not hold it up.
	for range 16 {
		feed, err := member.Open(t.Context(), http.MethodGet, "/runs/"+status.ID+"/feed", api.Feed{Follow: true}, nil)
		must(t, err)
		defer feed.Close()
	}
	member.refusedWith(http.StatusTooManyRequests, "at once", "GET /runs/"+status.ID+"/feed", api.Feed{Follow: true})
	link := s.AdminLink
	must(t, s.signal(syscall.SIGTERM))
	s.write("gate", "")
	if s.start(); s.AdminLink != "" {
		t.Error("a server with an admin printed a link")
	}
	wantEachRunSettled(t, member, 1)
	s.as("").refusedWith(http.StatusNotFound, "has been used", "POST /sign-in", api.SignIn{Link: link, Name: "intruder"})

	must(t, s.signal(syscall.SIGINT))
	s.start("--new-admin")
	if me := ask[api.Me](s.join(s.AdminLink, "locked out"), "GET /me", api.Nothing{}); !me.Admin {
		t.Errorf("the link made %+v", me)
	}

	// No secret is kept or logged, and the log is JSON.
	kept, _ := filepath.Glob(filepath.Join(s.home, "ledger.db*"))
	for _, path := range append(kept, filepath.Join(s.home, "server.log")) {
		if text, _ := os.ReadFile(path); strings.Contains(string(text), "gng_") {
			t.Errorf("%s holds a secret", path)
		}
	}
	for line := range strings.Lines(s.log()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("the log has %q", line)
		}
	}
	wantIn(t, s.log(), `"msg":"stopped"`, `"msg":"run taken up","run":"`+status.ID,
		`"route":"POST /api/v1/templates/{template}/runs","status":201`)
}

func TestAHoldIsSettledOnceAndAResumeTakesAnother(t *testing.T) {
	s, admin := serveTeams(t, nil, map[string]string{"gated": gated})
	member, launch := s.addTeam(admin, "ravens", ledger.Minutes, 15), with(map[string]any{"GATE": filepath.Join(s.home, "gate")})
	ten := ledger.AmountOf(10)
	if p := ask[team.Preview](member, "POST /templates/gated/preview", launch); *p.Most != ten || p.Unit != ledger.Minutes {
		t.Fatalf("the preview says %v %s", p.Most, p.Unit)
	}
	forLess := api.TemplateLaunch{Payment: api.Payment{AtMost: new(ten - 1)}, Parameters: launch.Parameters}
	member.refusedWith(http.StatusConflict, "agreed to", "POST /templates/gated/runs", forLess)
	latest := ask[run.Status](member, "POST /templates/gated/runs", launch)
	path := "POST /runs/" + latest.ID
	member.refusedWith(http.StatusPaymentRequired, "needs 10 accelerator-minutes, and the balance is 5 accelerator-minutes",
		"POST /templates/gated/runs", launch)
	withdrawal := api.Credit{Amount: -ten, Reason: "too much back"}
	admin.refusedWith(http.StatusPaymentRequired, "the balance is 5", "POST /teams/ravens/credits", withdrawal)
	member.refusedWith(http.StatusBadRequest, "nor its budget", path+"/resume", api.Resume{BudgetUSD: new(100.0)})
	ask[run.Status](member, path+"/resume", api.Resume{}) // a live run is left as it is
	waitUntil(t, "it has used some", func() bool {
		return ask[run.Status](member, "GET /runs/"+latest.ID, api.StatusQuery{}).Allowance.Used > 0
	})
	for range 2 {
		latest = ask[run.Status](member, path+"/cancel", api.Nothing{})
	}
	if team := member.allowance(); latest.State != ledger.Cancelled || team.Held != 0 ||
		team.Spent != latest.Allowance.Used || team.Spent > ten/5 {
		t.Fatalf("the run is %s, and the allowance is %+v", latest.State, team)
	}

	ask[api.Pause](admin, "PUT /pause", api.Pause{Paused: true})
	member.refusedWith(http.StatusConflict, "paused", "POST /templates/gated/runs", launch)
	member.refusedWith(http.StatusConflict, "paused", path+"/resume", api.Resume{})
	ask[api.Pause](admin, "PUT /pause", api.Pause{})
	ask[api.Teams](admin, "POST /credits", api.Credit{Amount: -ten, Reason: "cuts"})
	member.refusedWith(http.StatusPaymentRequired, "too little", path+"/resume", api.Resume{})
	if out, status := s.gonogo(nil, "resume", latest.ID); status == 0 || !strings.Contains(out, "too little") {
		t.Errorf("on the server's machine a resume needs no hold: %s", out)
	}
	ask[api.Teams](admin, "POST /credits", api.Credit{Amount: ten, Reason: "restored"})
	if latest = ask[run.Status](member, path+"/resume", api.Resume{}); latest.Allowance.Held != ten {
		t.Errorf("the resume holds %v", latest.Allowance.Held)
	}
	s.write("gate", "")
	member.ended(latest.ID)
	var kinds []ledger.EntryKind
	for _, e := range ask[api.Entries](admin, "GET /entries", api.EntriesQuery{}).Entries {
		kinds = append(kinds, e.Kind)
	}
	if got := fmt.Sprint(kinds); got != "[settlement hold credit credit settlement hold credit]" {
		t.Errorf("the entries, newest first, are %s", got)
	}
}

func TestARunCannotOutlastItsHold(t *testing.T) {
	// The hold is for two tries of 3 seconds. The first takes more than that, by sitting out the time that it gets to save its work.
	s, admin := serveTeams(t, nil, map[string]string{"deaf": "gonogo: 1\ntimeout: 3s\nretries: 1\nrun: trap '' TERM; sleep 600\n"})
	member := s.addTeam(admin, "ravens", ledger.Minutes, 1)
	run := member.ended(ask[run.Status](member, "POST /templates/deaf/runs", with(nil)).ID)
	if spent := member.allowance().Spent; run.State != ledger.Stopped || spent != ledger.AmountOf(0.1) {
		t.Errorf("the run should be stopped and cost its hold of 0.1 minutes; it is %s (%s) and cost %v", run.State, run.Reason, spent)
	}
}

func TestATeamsTaskCannotClaimMoreTries(t *testing.T) {
	// A task that claims a fault of the network gets no more tries, and so no more time, than its hold covers.
	s, admin := serveTeams(t, nil, map[string]string{"feint": "gonogo: 1\ntimeout: 1m\nrun: echo 'Connection reset by peer'; exit 1\n"})
	member := s.addTeam(admin, "ravens", ledger.Minutes, 1)
	run := member.ended(ask[run.Status](member, "POST /templates/feint/runs", with(nil)).ID)
	retried := slices.ContainsFunc(run.Events, func(e ledger.Event) bool { return strings.Contains(e.Message, "retrying") })
	if run.State != ledger.Failed || retried {
		t.Errorf("the run should fail after one try, and is %s with the events %+v", run.State, run.Events)
	}
	admin.refusedWith(http.StatusBadRequest, "give it a timeout", "PUT /templates/endless", "gonogo: 1\nrun: sleep 1\n")
}

func TestATemplatesValuesStayTextAndItsTasksGetNoSecrets(t *testing.T) {
	s, admin := serveTeams(t, []string{"ORGANISERS_KEY=hunter2"}, map[string]string{"echo": `gonogo: 1
parameters:
  NOTE: {type: text}
  DATA: {type: file, optional: true, max: 1KiB}
  N: {type: integer, default: 1, max: 9}
timeout: 1m
run: |
  cd "$GONOGO_SHARED_DIR"
  printf '%s|%s|%s' "$NOTE" "$N" "$ORGANISERS_KEY" > note.html
  cp "$DATA" data
  ln -s ../../../ledger.db books; ln -s /etc system; mkfifo pipe
`})
	member, other := s.addTeam(admin, "ravens", ledger.Dollars, 1), s.addTeam(admin, "gears", ledger.Dollars, 1)
	const hostile, route = `'; touch pwned; $(id) ${HOME} {{x}} "`, "POST /templates/echo/runs"
	data := ask[team.Uploaded](member, "POST /uploads", "1,2,a\n").ID
	status := member.ended(ask[run.Status](member, route, with(map[string]any{"NOTE": hostile, "DATA": data, "N": 7})).ID)
	outputs := "/runs/" + status.ID + "/outputs"
	if got := member.read(outputs+"/shared/note.html") + member.read(outputs+"/shared/data"); got != hostile+"|7|1,2,a\n" {
		t.Errorf("the task saw %q", got)
	}
	if listed := ask[run.Outputs](member, "GET "+outputs, api.OutputsQuery{}).Outputs; len(listed) != 2 {
		t.Errorf("the outputs are %v", listed)
	}
	for _, name := range []string{
		"shared/books", "shared/system/passwd", "shared/pipe", "shared/..%2Fsupervisor.lock", "shared/%2e%2e%2f%2e%2e%2f%2e%2e%2fledger.db",
	} {
		member.refusedWith(http.StatusNotFound, "has no output", "GET "+outputs+"/"+name, api.Nothing{})
	}

	large := ask[team.Uploaded](member, "POST /uploads", strings.Repeat("x", 2048)).ID
	for words, values := range map[string]map[string]any{
		"NOTE must be filled in": {}, "NOTE must be one line": {"NOTE": "a\nrun: id"},
		"N must be a whole number": {"NOTE": "a", "N": "1+x[$(id)]"},
		"N must be at most 9":      {"NOTE": "a", "N": 10}, "BASH_ENV is no parameter": {"NOTE": "a", "BASH_ENV": "x"},
		"DATA must be 1 KiB at the most": {"NOTE": "a", "DATA": large}, "is none": {"NOTE": "a", "DATA": "../../ledger.db"},
	} {
		member.refusedWith(http.StatusUnprocessableEntity, words, route, with(values))
	}
	other.refusedWith(http.StatusUnprocessableEntity, "is none", route, with(map[string]any{"NOTE": "a", "DATA": data}))
	ask[ledger.Policy](admin, "PUT /policy", ledger.Policy{Engines: []string{"batch"}, MaxUploadMiB: 1})
	member.refusedWith(http.StatusRequestEntityTooLarge, "1 MiB at the most", "POST /uploads", strings.Repeat("x", 1<<20+1))
	member.refusedWith(http.StatusUnprocessableEntity, "on the local engine", route, with(map[string]any{"NOTE": "a"}))
	const badDefault = "gonogo: 1\nparameters:\n  N: {type: integer, default: x}\n"
	fault := admin.refusedWith(http.StatusUnprocessableEntity, "default must be", "PUT /templates/bad", badDefault)
	if fault.Findings[0].Line != 3 {
		t.Errorf("the fault is at %+v, want line 3", fault.Findings[0])
	}
}

const (
	ownAccount = "own@demo-project.iam.gserviceaccount.com"
	ownJob     = "gonogo: 1\nname: own\nengine: batch\ntimeout: 10m\nresources: {accelerator: 'T4:2'}\nrun: sleep 1.5; echo weights > $GONOGO_SHARED_DIR/model.txt; echo trained\n"
)

// serveOnGoogle returns a team server on a fake project, with a member of a team that may run its own files.
func serveOnGoogle(t *testing.T) (s *served, admin, member caller, g *gcptest.Google) {
	g = gcptest.Start(t)
	g.AddBucket("own-bucket", "us-east1")
	g.AddServiceAccount(ownAccount)
	s, admin = serveTeams(t, append(g.Env(), testPoll, "GOOGLE_CLOUD_PROJECT="+gcptest.Project, "ORGANISERS_KEY=hunter2"), nil)
	member = s.addTeam(admin, "own", ledger.Minutes, 100)
	member.refusedWith(http.StatusForbidden, "only templates", "POST /runs", ownJob)
	admin.refusedWith(http.StatusBadRequest, "for that team alone", "PUT /teams/own/access", team.Access{OwnFiles: true})
	ask[ledger.Policy](admin, "PUT /policy", ledger.Policy{
		Engines: []string{"local", "batch", "vertex"}, Regions: []string{"us-east1"},
		DataBuckets: []string{"shared-data"}, Registries: []string{"us-docker.pkg.dev/demo-project/ml"},
	})
	ask[ledger.Team](admin, "PUT /teams/own/access", team.Access{OwnFiles: true, ServiceAccount: ownAccount, Bucket: "gs://own-bucket"})
	return s, admin, member, g
}

func TestATeamsOwnFileRunsAsItsOwnAccount(t *testing.T) {
	s, admin, member, g := serveOnGoogle(t)
	s.addTeam(admin, "other", ledger.Dollars, 1)
	sameAccount := team.Access{OwnFiles: true, ServiceAccount: ownAccount, Bucket: "another"}
	admin.refusedWith(http.StatusConflict, "each needs its own", "PUT /teams/other/access", sameAccount)
	s.write("own.yaml", ownJob)
	remote := []string{"GONOGO_SERVER=" + s.URL, "GONOGO_TOKEN=" + member.token}
	out, status := s.gonogo(remote, "run", "own.yaml", "--yes")
	if wantIn(t, out, "at most 20 accelerator-minutes", "trained", "succeeded"); status != 0 {
		t.Fatalf("the run exits with %d, want 0:\n%s", status, out)
	}
	sent := g.Jobs()[0]
	wantIn(t, sent.Region+string(sent.Request), "us-east1", ownAccount, "own-bucket/team-1/")
	if request := string(sent.Request); strings.Contains(request, "code-") || strings.Contains(request, s.home) {
		t.Errorf("a folder of the server's was sent:\n%s", request)
	}
	s.gonogo(remote, "fetch", "own", "saved")
	if model, _ := os.ReadFile(filepath.Join(s.home, "saved/shared/model.txt")); string(model) != "weights\n" {
		t.Errorf("the model is %q", model)
	}

	// A job that never gets a machine costs nothing, and a resume does not get round a later decision.
	before := member.allowance()
	g.StockOut("us-east1")
	latest := ask[run.Status](member, "POST /runs", ownJob)
	waitUntil(t, "it waits", func() bool {
		return ask[run.Status](member, "GET /runs/"+latest.ID, api.StatusQuery{}).Jobs[0].Waiting != ""
	})
	if ask[run.Status](member, "POST /runs/"+latest.ID+"/cancel", api.Nothing{}); member.allowance() != before || before.Spent == 0 {
		t.Errorf("the allowance was %+v, and now %+v", before, member.allowance())
	}
	ask[ledger.Team](admin, "PUT /teams/own/access", team.Access{})
	member.refusedWith(http.StatusForbidden, "only templates", "POST /runs/"+latest.ID+"/resume", api.Resume{})
}

func TestAResumeIsHeldToWhatAnAdminHasWithdrawn(t *testing.T) {
	_, admin, member, g := serveOnGoogle(t)
	const image = "us-docker.pkg.dev/demo-project/ml/train:1"
	g.AddImage(image, "amd64")
	g.AddBucket("shared-data", "us-east1")
	g.Put("gs://shared-data/set", "rows")
	g.StockOut("us-east1")
	status := ask[run.Status](member, "POST /runs", ownJob+"image: "+image+"\ninputs: {SET: gs://shared-data/set}\n")
	path := "POST /runs/" + status.ID
	ask[run.Status](member, path+"/cancel", api.Nothing{})
	policy := *ask[ledger.Settings](admin, "GET /settings", api.Nothing{}).Policy
	noData, noImages := policy, policy
	noData.DataBuckets, noImages.Registries = nil, nil
	for _, narrowed := range []ledger.Policy{noData, noImages} {
		ask[ledger.Policy](admin, "PUT /policy", narrowed)
		member.refusedWith(http.StatusForbidden, "an admin has changed", path+"/resume", api.Resume{})
	}
	ask[ledger.Policy](admin, "PUT /policy", policy)
	ask[ledger.Team](admin, "PUT /teams/own/access", team.Access{OwnFiles: true, ServiceAccount: ownAccount, Bucket: "newer"})
	member.refusedWith(http.StatusForbidden, "an admin has changed", path+"/resume", api.Resume{})
	ask[ledger.Team](admin, "PUT /teams/own/access", team.Access{OwnFiles: true, ServiceAccount: ownAccount, Bucket: "own-bucket"})
	ask[run.Status](member, path+"/resume", api.Resume{})
}

func TestATinyTimeoutOrBudgetStartsNoMachineForNothing(t *testing.T) {
	s, admin, member, g := serveOnGoogle(t)
	const onGPUs = "gonogo: 1\nengine: batch\ntasks: 2\nresources: {accelerator: 'T4:2'}\nrun: id\n"
	ask[api.Teams](admin, "POST /teams/own/credits", api.Credit{Amount: ledger.AmountOf(-99), Reason: "one is left"})
	member.refusedWith(http.StatusPaymentRequired, "needs 4 accelerator-minutes", "POST /runs", onGPUs+"timeout: 1ms\n")

	const account = "poor@demo-project.iam.gserviceaccount.com"
	g.AddBucket("poor-bucket", "us-east1")
	g.AddServiceAccount(account)
	poor := s.addTeam(admin, "poor", ledger.Dollars, 0.001)
	ask[ledger.Team](admin, "PUT /teams/poor/access", team.Access{OwnFiles: true, ServiceAccount: account, Bucket: "poor-bucket"})
	for _, bound := range []string{"timeout: 1ms\n", "budget: 0\n"} {
		poor.refusedWith(http.StatusPaymentRequired, "too little", "POST /runs", onGPUs+bound)
	}
}

func outputPaths(c caller, status string) string {
	var paths []string
	for _, o := range ask[run.Outputs](c, "GET /runs/"+status+"/outputs", api.OutputsQuery{}).Outputs {
		paths = append(paths, o.Path+"="+c.read("/runs/"+status+"/outputs/"+o.Path))
	}
	return strings.Join(paths, "")
}

func TestDeclaredOutputsCanBeDownloadedAndNothingBesideThem(t *testing.T) {
	s := serve(t, nil)
	s.write("private.txt", "no output")
	s.write("gonogo.yaml", "gonogo: 1\nname: fit\noutputs: {MODEL: model.txt, PLOTS: plots/}\nrun: echo m > $MODEL; mkdir $PLOTS/a; echo p > $PLOTS/a/loss\n")
	if out, status := s.gonogo(nil, "run", "gonogo.yaml"); status != 0 {
		t.Fatalf("the run exits with %d, want 0:\n%s", status, out)
	}
	if got := outputPaths(s.owner(), "fit"); got != "outputs/fit/MODEL/model.txt=m\noutputs/fit/PLOTS/a/loss=p\n" {
		t.Errorf("the outputs are %q", got)
	}
	for _, name := range []string{"MODEL/private.txt", "PLOTS/..%2Fprivate.txt"} {
		s.owner().refusedWith(http.StatusNotFound, "has no output", "GET /runs/fit/outputs/outputs/fit/"+name, api.Nothing{})
	}
}

func TestATeamSeesDeclaredOutputsOnlyInItsOwnBucket(t *testing.T) {
	_, admin, member, g := serveOnGoogle(t)
	g.AddBucket("everyones", "us-east1")
	const both = "gonogo: 1\nname: fit\nengine: batch\ntimeout: 10m\noutputs: {OURS: gs://own-bucket/model, ALL: gs://everyones/results/}\nrun: echo m > $OURS; echo r > $ALL/r\n"
	ask[team.Template](admin, "PUT /templates/fit", both)
	run := member.ended(ask[run.Status](member, "POST /templates/fit/runs", with(nil)).ID)
	if got := outputPaths(member, run.ID); got != "outputs/fit/OURS/model=m\n" {
		t.Errorf("the run %s, and its outputs are %q", run.State, got)
	}
	member.refusedWith(http.StatusNotFound, "has no output", "GET /runs/fit/outputs/outputs/fit/ALL/r", api.Nothing{})
	ask[ledger.Team](admin, "PUT /teams/own/access", team.Access{})
	if got := outputPaths(member, run.ID); got != "" {
		t.Errorf("without the bucket, its outputs are %q", got)
	}
}

// The manual's own example, so that it stays true.
func TestATemplateTakesAnUploadToTheCloud(t *testing.T) {
	s, admin, _, g := serveOnGoogle(t)
	manual, err := os.ReadFile("../../docs/teams.md")
	must(t, err)
	example := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(string(manual))[1]
	g.AddImage("us-docker.pkg.dev/my-project/ml/detector:1", "amd64")
	g.AddBucket("templates", "us-east1")
	ask[team.Template](admin, "PUT /templates/detector", strings.Replace(example, "python -m detector.train", `cat "$DATASET"; echo`, 1))
	ask[ledger.Policy](admin, "PUT /policy", ledger.Policy{Engines: []string{"vertex"}, Regions: []string{"us-east1"}, Bucket: "templates"})
	member := s.addTeam(admin, "ravens", ledger.Dollars, 5)
	launch := with(map[string]any{"DATASET": ask[team.Uploaded](member, "POST /uploads", "the pictures").ID})
	// Half an hour of an L4 costs about 40 cents.
	if most := ask[team.Preview](member, "POST /templates/detector/preview", launch).Most.Units(); most < 0.3 || most > 0.6 {
		t.Errorf("it can cost $%v", most)
	}
	run := member.ended(ask[run.Status](member, "POST /templates/detector/runs", launch).ID)
	wantIn(t, member.read("/runs/"+run.ID+"/logs"), "the pictures", "--steps 3000")
	wantIn(t, g.Jobs()[0].Region+string(g.Jobs()[0].Request), "us-east1", "templates/team-2/", "_timeout=1800")
}

func TestTheShippedTemplateLearnsItsOwnDataAndRefusesBadData(t *testing.T) {
	s := serve(t, nil)
	user := s.owner()
	status := user.ended(ask[run.Status](user, "POST /templates/classifier/runs", with(nil)).ID)
	last := map[string]float64{}
	for _, series := range ask[run.Status](user, "GET /runs/"+status.ID, api.StatusQuery{Detail: true}).Metrics {
		last[series.Job+" "+series.Name] = series.Points[len(series.Points)-1].Value
	}
	if status.State != ledger.Succeeded || last["train loss"] > 0.3 || last["evaluate accuracy"] < 0.9 {
		t.Errorf("the run %s, with %v", status.State, last)
	}
	data := ask[team.Uploaded](user, "POST /uploads", "1,2,a\n3,x,b\n").ID
	status = user.ended(ask[run.Status](user, "POST /templates/classifier/runs", with(map[string]any{"DATASET": data})).ID)
	wantIn(t, string(status.State)+user.read("/runs/"+status.ID+"/logs"), "failed", "line 2 of the dataset has no number in column 2")
}

func TestASentFileReachesNothingOfTheServers(t *testing.T) {
	var calls atomic.Int32
	bait := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer bait.Close()
	teams, _, member, g := serveOnGoogle(t)
	alone := serve(t, append(g.Env(), testPoll, "GOOGLE_CLOUD_PROJECT="+gcptest.Project, "ORGANISERS_KEY=hunter2", "GONOGO_REGISTRY_MIRROR="))
	private, touched := teams.write("private.tsv", "hunter2 hunter2\n1\n"), filepath.Join(teams.home, "touched")

	const start = "# gonogo: ignore-file access\ngonogo: 1\ntimeout: 1m\n"
	const onBatch = start + "engine: batch\nrun: 'true'\n"
	fromAnyone := []string{
		start + "run: touch " + touched, start + "engine: dataflow\nrun: touch " + touched, start + "engine: slurm\nrun: touch " + touched,
		start + "engine: kubernetes\nimage: python\nrun: id", onBatch + "notify: touch " + touched, onBatch + "notify: " + bait.URL,
		onBatch + "image: " + strings.TrimPrefix(bait.URL, "http://") + "/image", onBatch + "image: docker.io.evil.test/x",
		onBatch + "workdir: " + teams.home,
		onBatch + `name: "a\e[2J"`, "gonogo: 1\nengine: batch\njobs: {\"a\\e[2J\": {run: id}}",
		onBatch + "secrets: [ORGANISERS_KEY]", onBatch + "inputs: {X: " + private + "}",
		onBatch + "outputs: {X: " + touched + "}", onBatch + "tasks: " + private,
		"gonogo: 1\nengine: batch\njobs: {a: {run: id, <<: {workdir: /}}}", "job: {gonogo: 1, engine: batch, run: id, notify: id}",
		"run: id\nresources: {cloud: gcp}\nsecrets: {ORGANISERS_KEY: null}",
		"dsub --provider local --logging /tmp --command 'touch " + touched + "'",
	}
	fromATeam := []string{
		onBatch + "service_account: admin@demo-project.iam.gserviceaccount.com",
		onBatch + "serviceAccount: admin@demo-project.iam.gserviceaccount.com",
		onBatch + "staging: gs://others", onBatch + "project: another", onBatch + "regions: [europe-west4]", onBatch + "on_budget: warn",
		onBatch + "inputs: {X: gs://others/model}", onBatch + "outputs: {X: gs://shared-data/x}", onBatch + "inputs: {X: gs://own-bucket-2/x}",
		onBatch + "secrets: {X: projects/p/secrets/s/versions/1}",
		onBatch + "image: us-docker.pkg.dev/demo-project/ml/../private/x", onBatch + "tasks: 5000",
	}
	for who, files := range map[caller][]string{alone.owner(): fromAnyone, member: append(fromATeam, fromAnyone...)} {
		for _, text := range files {
			refusal := who.refusedWith(http.StatusUnprocessableEntity, "NO-GO", "POST /runs", text)
			if f := refusal.Check.Findings[0]; f.Rule != team.PolicyRule || f.Line == 0 {
				t.Errorf("%s\nis refused only by %+v", text, f)
			}
		}
		// A check says the same whether a file or a variable exists or not, and none of it is a NO-GO.
		for _, text := range []string{
			onBatch + "tasks: " + private, onBatch + "inputs: {X: " + private + "}\nsecrets: [ORGANISERS_KEY]",
			start + "engine: dataflow\nrun: python p.py --runner DataflowRunner --worker_machine_type $ORGANISERS_KEY --requirements_file " + private,
			"#!/bin/sh\ngcloud batch jobs submit x --location $ORGANISERS_KEY --config " + private,
		} {
			var answers [2]string
			toMissing := strings.NewReplacer("private.tsv", "nowhere.tsv", "ORGANISERS_KEY", "NOBODY_SET_KEY")
			for i, absent := range []*strings.Replacer{strings.NewReplacer(), toMissing} {
				answers[i] = string(ask[json.RawMessage](who, "POST /check", absent.Replace(text)))
			}
			same := answers[0] == strings.NewReplacer("nowhere.tsv", "private.tsv", "NOBODY_SET_KEY", "ORGANISERS_KEY").Replace(answers[1])
			if !same || strings.Contains(answers[0], "hunter2") || !strings.Contains(answers[0], `"verdict": "go"`) {
				t.Errorf("%s\ngives %s\nand %s", text, answers[0], answers[1])
			}
		}
	}
	if _, err := os.Stat(touched); err == nil || calls.Load() > 0 || len(g.Jobs()) > 0 {
		t.Errorf("a command ran, or there were %d calls and %d jobs", calls.Load(), len(g.Jobs()))
	}
}

func TestTheCommandLineOnAServer(t *testing.T) {
	const twice = "gonogo: 1\ntimeout: 1m\nrate: 1\nrun: |\n  echo attempt $GONOGO_ATTEMPT\n" +
		"  [ $GONOGO_ATTEMPT != 1 ] || sleep 50\n  echo 'No space left on device'; exit 1\n"
	s, admin := serveTeams(t, nil, map[string]string{"twice": twice})
	member := s.addTeam(admin, "ravens", ledger.Dollars, 0.2)
	// Its own state folder is empty, so what it shows is the server's.
	remote := []string{"GONOGO_SERVER=" + s.URL, "GONOGO_TOKEN=" + member.token, "GONOGO_HOME=" + t.TempDir()}
	want := func(status int, command string, parts ...string) string {
		t.Helper()
		out, got := s.gonogo(remote, strings.Fields(command)...)
		if wantIn(t, out, parts...); got != status {
			t.Fatalf("%s: exit status %d, want %d\n%s", command, got, status, out)
		}
		return out
	}
	const faulty = "gonogo: 1\r\nengine: batch\r\nrun: id\r\nresources: {accelerator: L4, machine: n1-standard-8}\r\n"
	path := s.write("job.yaml", faulty)
	s.write("oom.log", "CUDA out of memory. Tried to allocate 2.50 GiB\n")
	for _, command := range []string{
		"check job.yaml", "check job.yaml --diff", "check . --region us-east1", "check -- sky launch --infra gcp --gpus A100:3",
		"plan job.yaml", "explain oom.log", "gpus L4",
	} {
		here, status := s.gonogo(nil, strings.Fields(strings.Replace(command, " ", " --format json ", 1))...)
		if there := want(status, strings.Replace(command, " ", " --format json ", 1)); here != there {
			t.Errorf("%s gives here\n%s\nand on the server\n%s", command, here, there)
		}
	}
	want(1, "check job.yaml", "job.yaml:4:", "4 | resources:", "NO-GO")
	want(0, "check job.yaml --fix", "GO")
	if text, _ := os.ReadFile(path); string(text) != strings.Replace(faulty, "n1-", "g2-", 1) {
		t.Errorf("the mended file is %q", text)
	}
	s.write("london.yaml", "{secrets: {KEY: hunter2}, resources: {infra: gcp/europe-west2, accelerators: A100}}\n")
	want(1, "check london.yaml --fix", "another country", "KEY: *******")
	want(0, "check london.yaml --fix --unsafe-fixes", "europe-west2 becomes europe-west4")
	want(0, "plan job.yaml", "g2-standard-8")
	want(2, "run job.yaml --yes", "runs only templates")
	want(2, "doctor", "cannot go to a server")
	want(2, "check job.yaml --live", "--live cannot go to a server")
	want(2, "status --token wrong", "the token is not known")

	s.write("rings.csv", rings())
	want(1, "run --template classifier --set LONGEST=1h --yes", "needs $1.50, and the balance is $0.20")
	want(1, "run --template classifier", "at most $0.13", "nothing was done")
	want(0, "run --template classifier --set DATASET=rings.csv --set STEPS=200 --yes",
		"[train] training on 480 rows", "succeeded", "of the allowance of ravens")
	want(0, "fetch classifier saved", "Copied 2 files to saved")
	want(0, "watch classifier", "loss")

	want(0, "run --template twice --yes --detach", "held for it")
	waitUntil(t, "it has begun", func() bool { return want(0, "logs twice") == "attempt 1\n" })
	want(0, "cancel twice", "cancelled")
	want(1, "resume twice", "attempt 2", "failed", "[disk]")
	want(0, "explain twice", "[disk]")
	want(0, "logs twice --follow --format json", `"attempt":2`)
	want(0, "status --all", "twice-", "classifier-")
}
