// Package doctor says what each engine still needs on this machine.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/rules"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine/local"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

// Readiness is how one need stands.
type Readiness string

// The readinesses, from best to worst.
const (
	Ready     Readiness = "ready"
	Limited   Readiness = "limited" // some jobs cannot run
	Uncertain Readiness = "unknown"
	Missing   Readiness = "not-ready"
)

// Checkup is what is ready for each engine.
type Checkup struct {
	Project string          `json:"project"`
	Engines []EngineCheckup `json:"engines"`
}

// EngineCheckup has the state of its worst need.
type EngineCheckup struct {
	Engine job.Engine `json:"engine"`
	State  Readiness  `json:"state"`
	Needs  []Need     `json:"needs"`
}

// Need is one thing that an engine depends on, with the command that closes the gap if there is one.
type Need struct {
	Name    string    `json:"name"`
	State   Readiness `json:"state"`
	Detail  string    `json:"detail,omitempty"`
	Command string    `json:"command,omitempty"`
}

// Examine examines one engine, or all for "". It looks for credentials only if one of Google's is among them.
func Examine(ctx context.Context, c snapshot.Subject) (Checkup, error) {
	engines := []job.Engine{job.Local, job.Batch, job.Vertex, job.Dataflow, job.Kubernetes, job.Slurm}
	if only := job.Engine(c.Engine); only != "" {
		engines = []job.Engine{only}
	}
	var s snapshot.Snapshot
	var err error
	if slices.ContainsFunc(engines, func(e job.Engine) bool { return e.Service() != "" }) {
		s, err = snapshot.Pull(ctx, c.Config, c.Project)
	}
	up := Checkup{Project: s.Project}
	for _, e := range engines {
		needs := []Need{unreachable(err)}
		switch {
		case e == job.Local:
			needs = localNeeds(ctx)
		case e.IsCluster() && len(engines) > 1 && !slices.Contains(c.ClustersAtHand(), e):
			needs = []Need{{"cluster", Missing, "this machine is set up for none", "gonogo doctor --engine " + string(e)}}
		case e.IsCluster():
			pulled, err := c.PullCluster(ctx, e)
			needs = clusterNeeds(e, pulled.Cluster, err)
		case err == nil:
			needs = cloudNeeds(e, s.File)
		}
		order := []Readiness{Ready, Limited, Uncertain, Missing}
		worst := slices.MaxFunc(needs, func(a, b Need) int { return slices.Index(order, a.State) - slices.Index(order, b.State) })
		up.Engines = append(up.Engines, EngineCheckup{e, worst.State, needs})
	}
	return up, nil
}

func localNeeds(ctx context.Context) []Need {
	if !local.Supported {
		return []Need{{Name: "system", State: Missing, Detail: "tasks run only on Linux and macOS, not on " + runtime.GOOS}}
	}
	program, err := local.WorkingRuntime(ctx)
	if err != nil {
		command := map[bool]string{true: "brew install podman && podman machine init --now", false: "sudo apt-get install podman"}[runtime.GOOS == "darwin"]
		return []Need{{"containers", Limited, "no Docker or Podman answers, so a job with an image needs --no-container", command}}
	}
	return []Need{{Name: "containers", State: Ready, Detail: program}}
}

func unreachable(err error) Need {
	switch {
	case errors.Is(err, config.ErrNoProject):
		return Need{"project", Missing, "none is named by --project, $GONOGO_PROJECT, the config file or gcloud", "gcloud config set project PROJECT"}
	case errors.Is(err, gcpapi.ErrNoCredentials):
		return Need{"credentials", Missing, "there are no usable Application Default Credentials", "gcloud auth application-default login"}
	}
	return Need{"project", Uncertain, fmt.Sprint(err), "gcloud projects list"}
}

func cloudNeeds(e job.Engine, f account.File) []Need {
	apis, permission, role := rules.Entry(e)
	grant := func(role string) string {
		return fmt.Sprintf(`gcloud projects add-iam-policy-binding %s --member="user:$(gcloud config get account)" --role=%s`, f.Project, role)
	}
	billing := Need{Name: "billing", State: Ready}
	if f.Billing == nil {
		billing = unread(f, "billing", "billing")
	} else if !*f.Billing {
		billing = Need{"billing", Missing, "it is off", "gcloud billing projects link " + f.Project + " --billing-account ACCOUNT"}
	}
	needs := []Need{{Name: "credentials", State: Ready}, billing}
	has := func(part string, held *[]string, name string, without Readiness, detail, command string) {
		switch {
		case held == nil:
			needs = append(needs, unread(f, name, part))
		case slices.Contains(*held, name):
			needs = append(needs, Need{Name: name, State: Ready})
		default:
			needs = append(needs, Need{name, without, detail, command})
		}
	}
	enable := func(api string) string { return "gcloud services enable " + api + " --project " + f.Project }
	for _, api := range apis {
		has("apis", f.APIs, api, Missing, "it is not enabled", enable(api))
	}
	has("apis", f.APIs, "logging.googleapis.com", Limited, "it is not enabled, so the service's own logs are lost", enable("logging.googleapis.com"))
	has("permissions", f.Permissions, permission, Missing, "you lack it", grant(role))
	has("permissions", f.Permissions, "logging.logEntries.list", Limited, "you lack it, so failures of the service cannot be diagnosed", grant("roles/logging.viewer"))
	if e != job.Vertex {
		has("permissions", f.Permissions, "iam.serviceAccounts.actAs", Limited, "you lack it on the project, so you need it on the job's service account", grant("roles/iam.serviceAccountUser"))
		needs = append(needs, network(f))
	}
	if e != job.Dataflow {
		has("permissions", f.Permissions, "storage.buckets.create", Limited, "you lack it, so a job file must name its staging", grant("roles/storage.admin"))
	}
	return needs
}

func network(f account.File) Need {
	switch {
	case f.Subnets == nil:
		return unread(f, "network", "subnets")
	case !slices.ContainsFunc(*f.Subnets, func(s account.Subnet) bool { return s.Network == "default" }):
		return Need{"network", Limited, "there is no default network, so a job must name its subnetwork", "gcloud compute networks create default --project " + f.Project}
	case f.Policies[account.ExternalIPPolicy].DenyAll:
		return Need{Name: "network", State: Limited, Detail: "a policy forbids external addresses, so a job needs public_ip: false"}
	}
	return Need{Name: "network", State: Ready}
}

// unread gives Google's reason for refusing one part of a pull.
func unread(f account.File, name, part string) Need {
	need := Need{Name: name, State: Uncertain}
	for _, line := range f.Unknown {
		if reason, ok := strings.CutPrefix(line, part+": "); ok {
			need.Detail = reason
		}
	}
	return need
}
