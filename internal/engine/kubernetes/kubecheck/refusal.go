package kubecheck

import (
	"regexp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var symptoms = []cluster.Symptom{
	{Rule: cluster.QuotaRule, Phrases: []string{"quota"}},
	{Rule: cluster.LimitRule, Phrases: []string{"usage per", "ratio per"}},
	{Rule: cluster.NameRule, Phrases: []string{"not found"}},
	{Rule: cluster.AccessRule, Phrases: []string{"cannot create", "not permitted", "denied", "podsecurity"}},
}

// Diagnose implements cluster.Cluster.
func (*Facts) Diagnose(refusal string, fit cluster.JobFit, launching bool) cluster.Diagnosis {
	d := cluster.Diagnose(refusal, symptoms)
	d.Temporary = IsOnlyUsedUp(refusal)
	says := func(phrase string) bool { return strings.Contains(refusal, phrase) }
	switch isManifest := fit.Primary().Pool.Pod != nil; {
	case !isManifest && says(`PodSecurity "restricted`):
		d.Remedy = "set run_as under kubernetes to a user id that is not root's, such as 1000, which also drops the pod's privileges"
	case !isManifest || launching:
	case says("cannot create resource") && !says(`"jobs"`):
		d.Untried = "the pod" // someone who applies a manifest needs no right but that to its Job
	case d.Rule == cluster.NameRule && len(fit.Job.Cluster.Objects) > 0 || says("already exists"):
		// Its namespace or service account may come with it, and its name is free again once the last such Job is deleted.
		d.Temporary = true
	}
	return d
}

// IsOnlyUsedUp reports whether a refusal would end with the jobs that run now.
func IsOnlyUsedUp(refusal string) bool {
	match := regexp.MustCompile(`exceeded quota: .*requested: (\S+), used: \S+, limited: (\S+)`).FindStringSubmatch(refusal)
	if match == nil {
		return strings.Contains(refusal, "status unknown for quota")
	}
	quantity := func(entry string) float64 {
		n, _ := unit.Quantity(entry[strings.LastIndex(entry, "=")+1:])
		return n
	}
	limits := strings.Split(match[2], ",")
	for i, request := range strings.Split(match[1], ",") {
		if i < len(limits) && quantity(request) > quantity(limits[i]) {
			return false
		}
	}
	return true
}
