package check_test

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/offering/offeringtest"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// toyLister has, of what a cloud.Lister adds to a seller, only what a plan asks for.
type toyLister struct{ *offeringtest.Toy }

func (toyLister) Shapes([]*offering.Machine, *offering.Accelerator) []offering.Shape { return nil }
func (toyLister) Services() []job.Service                                            { return nil }
func (toyLister) AcceleratorQuotas(string) map[job.Service]offering.Metric           { return nil }
func (toyLister) PriceNotes([]*offering.Offering) (first, last []string) {
	return []string{"toy prices"}, nil
}

func (toyLister) OfferedBy(job.Service, offering.Shape, *offering.Region) offering.Presence {
	return offering.Presence{}
}

// withToy returns a checker that also has a made-up cloud called aws, and writes a SkyPilot task for it to check.
func withToy(t *testing.T, task, accountFile string) preflight.Checker {
	t.Helper()
	t.Setenv("GONOGO_HOME", os.DevNull)
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"task.yaml": task + "\nrun: x\n", "account.yaml": accountFile} {
		if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	adapters := builtin.Adapters()
	adapters.Clouds = append(adapters.Clouds, cloud.Provider{
		Name:       "aws",
		Seller:     toyLister{Toy: offeringtest.NewToy("aws")},
		NewAccount: func() account.Account { return &offeringtest.Account{Cloud: "aws"} },
	})
	options := preflight.Options{AsOf: "2026-12-25", Accounts: []string{"account.yaml"}}
	checker, err := preflight.NewChecker(config.New(adapters, nil), options)
	if err != nil {
		t.Fatal(err)
	}
	return checker
}

func TestASecondCloudIsCheckedByItself(t *testing.T) {
	// Nothing can run in this project.
	const google = "{billing: false, apis: [], quotas: [{metric: NVIDIA_L4_GPUS, limit: 0}, {metric: Q-1234, limit: 0}]}"
	for name, c := range map[string]struct {
		resources, account string
		verdict            preflight.Verdict
		says               string
	}{
		"its names are its own": {
			"infra: aws/north-1/north-1a, instance_type: toy.large", google,
			preflight.Go, "toy.large",
		},
		"its quota counts": {
			"infra: aws/north-1, accelerators: L4", "{cloud: aws, gpus: {north-1: 0, south-1: 1}}",
			preflight.NoGo, "the limit of Q-1234 in north-1 is 0",
		},
		"its quota is not Google's": {
			"infra: gcp, accelerators: L4", "{cloud: aws, gpus: {north-1: 0}}",
			preflight.Go, "no quotas are known",
		},
		"it is a way to run": {
			"accelerators: L4, any_of: [{infra: gcp}, {infra: aws}]", google,
			preflight.Go, "toy.large",
		},
		"an unlisted cloud is not read": {
			"infra: lambda/us-central1, accelerators: 'A100:3'", google,
			preflight.Go, "the request to lambda",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result := withToy(t, "resources: {"+c.resources+"}", c.account).Check("task.yaml")
			text, _ := json.Marshal(result)
			if result.Verdict != c.verdict || !strings.Contains(string(text), c.says) {
				t.Errorf("the result is %s, want %s with %q", text, c.verdict, c.says)
			}
		})
	}
}

func TestAnyCloudRanksTheOfferingsOfAll(t *testing.T) {
	ranked, err := withToy(t, "resources: {accelerators: L4}", "quotas: []").Plan("task.yaml", 0)
	if err != nil {
		t.Fatal(err)
	}
	machines := prose.Names(ranked.Placements, func(p preflight.Placement) string { return p.Jobs[0].Machine })
	if len(machines) < 3 || machines[0] != "toy.large" || machines[1] != "g2-standard-4" || machines[len(machines)-1] != "toy.large" {
		t.Errorf("the machines are %v, want Google's between the toy's cheap and costly regions", machines)
	}
}

func TestAnUnlistedCloudIsNotPlaced(t *testing.T) {
	ranked, err := withToy(t, "resources: {infra: lambda/us-central1, accelerators: L4}", "quotas: []").Plan("task.yaml", 0)
	if err != nil || len(ranked.Placements) > 0 {
		t.Errorf("the placements are %v (%v), want none", ranked.Placements, err)
	}
}
