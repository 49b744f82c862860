package google

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/rules"
	"github.com/gonogo-run/gonogo/internal/engine"
)

// examine says what a project lacks for the service.
func (s ServiceTraits) examine(_ context.Context, accounts engine.Accounts) []engine.Need {
	pulled, err := accounts.Project()
	if err != nil {
		return []engine.Need{unreachable(err)}
	}
	f := pulled.(*gcpaccount.ProjectFile)
	needs := []engine.Need{{Name: "credentials", State: engine.Ready}, billing(f)}
	has := func(part string, held *[]string, without engine.Need) {
		switch {
		case held == nil:
			needs = append(needs, unread(f, without.Name, part))
		case slices.Contains(*held, without.Name):
			needs = append(needs, engine.Need{Name: without.Name, State: engine.Ready})
		default:
			needs = append(needs, without)
		}
	}
	hasAPI := func(api string, without engine.Readiness, loss string) {
		has("apis", f.APIs, without.Need(api, "it is not enabled"+loss, "gcloud services enable "+api+" --project "+f.Project))
	}
	hasPermission := func(permission, role string, without engine.Readiness, loss string) {
		const grant = `gcloud projects add-iam-policy-binding %s --member="user:$(gcloud config get account)" --role=%s`
		has("permissions", f.Permissions, without.Need(permission, "you lack it"+loss, fmt.Sprintf(grant, f.Project, role)))
	}
	apis, permission, role := rules.Entry(s.Supports)
	for _, api := range apis {
		hasAPI(api, engine.Missing, "")
	}
	hasAPI("logging.googleapis.com", engine.Limited, ", so the service's own logs are lost")
	hasPermission(permission, role, engine.Missing, "")
	hasPermission("logging.logEntries.list", "roles/logging.viewer", engine.Limited, ", so failures of the service cannot be diagnosed")
	if !s.OwnNetwork {
		const loss = " on the project, so you need it on the job's service account"
		hasPermission("iam.serviceAccounts.actAs", "roles/iam.serviceAccountUser", engine.Limited, loss)
		needs = append(needs, network(f))
	}
	if !s.Supports.Pipelines { // whose own launcher stages its files
		hasPermission("storage.buckets.create", "roles/storage.admin", engine.Limited, ", so a job file must name its staging")
	}
	return needs
}

func unreachable(err error) engine.Need {
	switch {
	case errors.Is(err, cloud.ErrNoAccount):
		const detail = "none is named by --project, $GONOGO_PROJECT, the config file or gcloud"
		return engine.Missing.Need("project", detail, "gcloud config set project PROJECT")
	case errors.Is(err, gcpapi.ErrNoCredentials):
		return engine.Missing.Need("credentials", "there are no usable Application Default Credentials", "gcloud auth application-default login")
	}
	return engine.Uncertain.Need("project", err.Error(), "gcloud projects list")
}

func billing(f *gcpaccount.ProjectFile) engine.Need {
	switch {
	case f.Billing == nil:
		return unread(f, "billing", "billing")
	case !*f.Billing:
		return engine.Missing.Need("billing", "it is off", "gcloud billing projects link "+f.Project+" --billing-account ACCOUNT")
	}
	return engine.Need{Name: "billing", State: engine.Ready}
}

func network(f *gcpaccount.ProjectFile) engine.Need {
	switch {
	case f.Subnets == nil:
		return unread(f, "network", "subnets")
	case !slices.ContainsFunc(*f.Subnets, func(s gcpaccount.Subnet) bool { return s.Network == "default" }):
		create := "gcloud compute networks create default --project " + f.Project
		return engine.Limited.Need("network", "there is no default network, so a job must name its subnetwork", create)
	case f.Policies[gcpaccount.ExternalIPPolicy].DenyAll:
		return engine.Limited.Need("network", "a policy forbids external addresses, so a job needs public_ip: false", "")
	}
	return engine.Need{Name: "network", State: engine.Ready}
}

// unread gives Google's reason for refusing one part of a pull.
func unread(f *gcpaccount.ProjectFile, name, part string) engine.Need {
	need := engine.Need{Name: name, State: engine.Uncertain}
	for _, line := range f.Unknown {
		if reason, ok := strings.CutPrefix(line, part+": "); ok {
			need.Detail = reason
		}
	}
	return need
}
