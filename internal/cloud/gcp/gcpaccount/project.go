// Package gcpaccount is a dated snapshot of what one Google Cloud project allows. What it does not hold is unknown.
package gcpaccount

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Project is what is known of a project. The zero Project knows nothing.
type Project struct {
	ID, Date job.Value[string]
	Billing  job.Value[bool]
	// APIs and Permissions are complete where they are given.
	APIs, Permissions job.Value[[]string]

	// ServiceAccounts, of which a disabled one is none, and Subnets are complete too.
	ServiceAccounts job.Value[[]string]
	Subnets         job.Value[[]Subnet]
	Policies        map[string]Policy

	quotas map[key]offering.Limit
}

// In returns the project among some accounts, which may be nil.
func In(accounts *account.Set) *Project {
	if p, ok := accounts.Of(catalog.Cloud).(*Project); ok {
		return p
	}
	return &Project{}
}

// Identity implements account.Account.
func (p *Project) Identity() (id, date string) { return p.ID.V, p.Date.V }

// Is returns false only if a name is certain to be another project's. A number could be any project's.
func (p *Project) Is(name string) bool {
	return p.ID.V == "" || name == p.ID.V || strings.Trim(name, "0123456789") == ""
}

// Limits implements account.Account.
func (p *Project) Limits(named string) offering.Limits {
	if !p.HasQuotas() || !p.Is(named) {
		return nil
	}
	return p
}

// The places of a quota that belongs to no one region.
const (
	everyRegion = ""
	global      = "global"
)

type key struct{ metric, family, region string }

// newKey gives a quota one name, whichever of Google's APIs it was read from.
func newKey(metric, family, region string) key {
	metric = strings.ToUpper(metric)
	metric = strings.TrimPrefix(strings.TrimPrefix(metric, "COMPUTE.GOOGLEAPIS.COM/"), "AIPLATFORM.GOOGLEAPIS.COM/")
	return key{metric, strings.ToUpper(family), strings.ToLower(region)}
}

// HasQuotas reports whether any quota is known.
func (p *Project) HasQuotas() bool { return len(p.quotas) > 0 }

// Limit returns false for a quota that is not known. Of two names for one quota, the more generous counts.
func (p *Project) Limit(m offering.Metric, region string) (offering.Limit, bool) {
	if !p.HasQuotas() || m.Name == "" {
		return offering.Limit{}, false
	}
	if m.Global {
		region = global
	}
	limit, known := p.find(newKey(m.Name, m.Family, region))
	for _, name := range otherNames(m) {
		if other, ok := p.find(newKey(name, "", region)); ok && (!known || other.Max >= limit.Max) {
			limit, known = other, true
		}
	}
	return limit, known
}

// otherNames includes what people write by analogy with the older metrics: NVIDIA_H100_GPUS, N4_CPUS.
func otherNames(m offering.Metric) []string {
	if m.AlsoNamed != "" {
		return []string{m.AlsoNamed}
	}
	if resource, _, ok := strings.Cut(m.Name, "_PER_"); ok {
		return []string{m.Family + "_" + resource}
	}
	return nil
}

func (p *Project) find(k key) (offering.Limit, bool) {
	for _, k := range []key{k, {k.metric, "", k.region}, {k.metric, k.family, everyRegion}, {k.metric, "", everyRegion}} {
		if limit, ok := p.quotas[k]; ok {
			return limit, true
		}
	}
	return offering.Limit{}, false
}

// set lets a later limit replace an earlier one, and keeps the usage if the later source has none.
func (p *Project) set(k key, limit float64, usage job.Value[float64]) {
	if p.quotas == nil {
		p.quotas = map[key]offering.Limit{}
	}
	p.quotas[k] = offering.Limit{limit, usage.Or(p.quotas[k].Used)}
}
