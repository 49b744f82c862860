//go:build linux || darwin

package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/task"
)

func TestARemovedAdminCannotComeBackByALinkOfTheirMaking(t *testing.T) {
	f := start(t, StartOptions{Team: true})
	stays, stayer := f.join(ledger.NoTeam)
	leaves, leaver := f.join(ledger.NoTeam)
	f.want(http.StatusCreated, "POST /api/v1/teams", `{"name": "ravens"}`, bearer(leaver)...)
	var links []string
	for _, path := range []string{"invitations", "teams/ravens/invitations", fmt.Sprintf("people/%d/links", stays.ID)} {
		var issued api.Issued
		must(t, json.NewDecoder(f.want(http.StatusCreated, "POST /api/v1/"+path, "", bearer(leaver)...).Body).Decode(&issued))
		links = append(links, issued.Link)
	}
	f.says(`"team": "ravens"`, http.StatusOK, "GET /api/v1/invitations", "", bearer(stayer)...)
	f.want(http.StatusOK, fmt.Sprint("DELETE /api/v1/people/", leaves.ID), "", bearer(stayer)...)
	for _, link := range links {
		f.want(http.StatusNotFound, "POST /api/v1/sign-in", `{"name": "again", "link": "`+link+`"}`)
	}
}

func TestALocalJobIsNotHeldToATeamServersMachine(t *testing.T) {
	const large = "gonogo: 1\nrun: id\nresources: {cpus: 4096}\n"
	start(t, StartOptions{}).says("fit/host", http.StatusOK, "POST /api/v1/check", large)
	f := start(t, StartOptions{Team: true})
	_, token := f.join(ledger.NoTeam)
	f.says(`"verdict": "go"`, http.StatusOK, "POST /api/v1/check", large, bearer(token)...)
	f.says("fits your machine", http.StatusOK, "POST /api/v1/check", large, bearer(token)...)
	f.says(`"placements": []`, http.StatusOK, "POST /api/v1/plan", large, bearer(token)...)
	f.says("fit/host", http.StatusOK, "POST /api/v1/check?on=e2-standard-4", large, bearer(token)...)
	f.says("fit/host", http.StatusUnprocessableEntity, "PUT /api/v1/templates/large", large+"timeout: 1m\n", bearer(token)...)
}

func TestAServerWithoutCredentialsSaysThatTheFaultIsItsOwn(t *testing.T) {
	f := start(t, StartOptions{})
	text := f.want(http.StatusServiceUnavailable, "POST /api/v1/runs?project=demo-project", cloudJob).Body.String()
	if strings.Contains(text, "none.json") {
		t.Errorf("it names its files: %s", text)
	}
}

// The engines of clusters bring a run's folders back to where the local engine has them, unless they are on a claim.
func TestTheOutputsOfAClustersRunCanBeDownloaded(t *testing.T) {
	f := start(t, StartOptions{})
	folders := task.Root(filepath.Join(os.Getenv("GONOGO_HOME"), "runs"))
	for _, name := range []string{"slurm", "kubernetes"} {
		j := engine.TaskSpec{Run: name, Name: "train", Tasks: 1}
		must(t, f.ledger.Create(t.Context(), ledger.Run{ID: name, Engine: name}, []engine.JobSpec{{Job: j}}))
		for shown, dir := range map[string]string{"shared": folders.SharedDir(&j), "checkpoints/train": folders.CheckpointsDir(&j)} {
			must(t, os.MkdirAll(dir, 0o700))
			must(t, os.WriteFile(filepath.Join(dir, "model"), []byte("weights"), 0o600))
			f.says(shown+"/model", http.StatusOK, "GET /runs/"+name, "")
			f.says("weights", http.StatusOK, "GET /api/v1/runs/"+name+"/outputs/"+shown+"/model", "")
		}
	}
	onClaim := engine.TaskSpec{Name: "train", Tasks: 1}
	(&kubernetes.Settings{Claim: "data"}).Store(&onClaim)
	must(t, f.ledger.Create(t.Context(), ledger.Run{ID: "claimed", Engine: "kubernetes"}, []engine.JobSpec{{Job: onClaim}}))
	f.says("gonogo fetch claimed", http.StatusOK, "GET /runs/claimed", "")
}
