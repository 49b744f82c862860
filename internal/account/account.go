// Package account is a dated snapshot of what one Google Cloud project or one cluster allows. What it does not hold is unknown.
package account

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Account is what is known of a project. The zero Account knows nothing.
type Account struct {
	Project, Date job.Value[string]
	Billing       job.Value[bool]
	// APIs and Permissions are complete where they are given.
	APIs, Permissions job.Value[[]string]

	// ServiceAccounts, of which a disabled one is none, and Subnets are complete too.
	ServiceAccounts job.Value[[]string]
	Subnets         job.Value[[]Subnet]
	Policies        map[string]Policy

	// Clusters are those that the account files describe.
	Clusters []*Cluster

	quotas map[key]offering.Limit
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
func (a *Account) HasQuotas() bool { return len(a.quotas) > 0 }

// Limit returns false for a quota that is not known. Of two names for one quota, the more generous counts.
func (a *Account) Limit(m offering.Metric, region string) (offering.Limit, bool) {
	if !a.HasQuotas() || m.Name == "" {
		return offering.Limit{}, false
	}
	if m.Global {
		region = global
	}
	limit, known := a.find(newKey(m.Name, m.Family, region))
	for _, name := range otherNames(m) {
		if other, ok := a.find(newKey(name, "", region)); ok && (!known || other.Max >= limit.Max) {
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

func (a *Account) find(k key) (offering.Limit, bool) {
	for _, k := range []key{k, {k.metric, "", k.region}, {k.metric, k.family, everyRegion}, {k.metric, "", everyRegion}} {
		if limit, ok := a.quotas[k]; ok {
			return limit, true
		}
	}
	return offering.Limit{}, false
}

// set lets a later limit replace an earlier one, and keeps the usage if the later source has none.
func (a *Account) set(k key, limit float64, usage job.Value[float64]) {
	if a.quotas == nil {
		a.quotas = map[key]offering.Limit{}
	}
	a.quotas[k] = offering.Limit{limit, usage.Or(a.quotas[k].Used)}
}
