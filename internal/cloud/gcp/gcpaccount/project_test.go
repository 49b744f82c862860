package gcpaccount_test

import (
	"math"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

func read(texts ...string) (*gcpaccount.Project, error) {
	accounts := &account.Inventory{Clouds: map[string]account.Account{catalog.Cloud: &gcpaccount.Project{}}}
	for _, text := range texts {
		if _, err := accounts.Add(&source.File{Name: "a", Text: text}); err != nil {
			return nil, err
		}
	}
	return gcpaccount.In(accounts), nil
}

const (
	regions = `[{"kind": "compute#region", "name": "us-east4", "selfLink": "https://example.com/projects/demo/regions/us-east4",
		"quotas": [{"metric": "CPUS", "limit": 24.0, "usage": 4.0}, {"metric": "N2_CPUS"}, {"metric": "NVIDIA_L4_GPUS", "limit": 2}]},
		{"name": "us-west1", "quotaStatusWarning": {}}]`
	project    = "kind: compute#project\nname: demo\nquotas:\n- {metric: GPUS_ALL_REGIONS, limit: 8}\n- {metric: IN_USE_ADDRESSES, limit: 1}\n"
	quotaInfos = `{"quotaInfos": [
		{"quotaId": "GPUS-PER-GPU-FAMILY-per-project-region", "metric": "compute.googleapis.com/gpus_per_gpu_family",
		 "dimensions": ["region", "gpu_family"],
		 "dimensionsInfos": [
			{"dimensions": {"region": "us-east4", "gpu_family": "NVIDIA_H100"}, "details": {"value": "8"}, "applicableLocations": ["us-east4"]},
			{"details": {}, "applicableLocations": ["us-east4", "us-west1"]}]},
		{"quotaId": "CPUS-per-project-region", "metric": "compute.googleapis.com/cpus", "dimensions": ["region"],
		 "dimensionsInfos": [{"details": {"value": "32"}, "applicableLocations": ["us-east4"]}, {"details": {"value": "-1"}}]},
		{
			"quotaId": "CPUS-per-project-zone", "metric": "compute.googleapis.com/cpus", "dimensions": ["zone"],
			"dimensionsInfos": [{"details": {"value": "1"}}],
		}]}`
	byHand = "quotas:\n- {metric: n4_cpus, region: us-east4, limit: '16'}\n- {metric: custom_model_training_cpus, limit: 20}\n"
)

func TestLimitsFromEverySource(t *testing.T) {
	a, err := read(regions, project, quotaInfos, byHand)
	if err != nil {
		t.Fatal(err)
	}
	quota := catalog.Embedded().Quota
	for name, c := range map[string]struct {
		metric offering.Metric
		region string
		want   *offering.Limit
	}{
		"a later limit keeps the usage":         {quota("n1").Standard, "us-east4", &offering.Limit{Max: 32, Used: 4}},
		"unlimited, and not by zone":            {quota("n1").Standard, "asia-east1", &offering.Limit{Max: math.Inf(1)}},
		"a limit left out is zero":              {quota("n2").Standard, "us-east4", &offering.Limit{}},
		"a region without quotas":               {quota("n2").Standard, "us-west1", nil},
		"by family":                             {quota("h100").Standard, "us-east4", &offering.Limit{Max: 8}},
		"every other family":                    {quota("h100").Standard, "us-west1", &offering.Limit{}},
		"the more generous of two names":        {quota("l4").Standard, "us-east4", &offering.Limit{Max: 2}},
		"global":                                {quota("l4").Global, "us-west1", &offering.Limit{Max: 8}},
		"the project's addresses are not these": {quota(catalog.ExternalIP).Standard, "us-east4", nil},
		"named by analogy":                      {quota("n4").Standard, "us-east4", &offering.Limit{Max: 16}},
		"no region is every region":             {quota("n1").Vertex, "us-west1", &offering.Limit{Max: 20}},
	} {
		if got, known := a.Limit(c.metric, c.region); known != (c.want != nil) || known && got != *c.want {
			t.Errorf("%s: got %v, %v; want %v", name, got, known, c.want)
		}
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"quota: []":                                      `a:1:1: an account file has no key "quota"; did you mean "quotas"?`,
		"quotas: [{metric: CPUS}]":                       "a:1:10: a quota needs a metric and a limit",
		"quotas: [{metric: CPUS, limit: some}]":          "a:1:32: limit must be a number",
		"quotas: [{metric: A, limit: 1, region: $HERE}]": "a:1:40: an account file cannot hold a placeholder",
		"cloud: aws":                                     `gonogo knows no accounts of the cloud "aws"`,
		"project: another":                               "is about demo",
	} {
		if _, err := read(project, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
