package plan_test

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"pgregory.net/rapid"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/quota"
	"github.com/gonogo-run/gonogo/internal/source"
)

var (
	facts   = catalog.Embedded()
	sellers = offering.Sellers{offer.Seller{Catalog: facts}}
	today   = time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC)
)

func TestMain(m *testing.M) {
	// -rapid.seed on the command line still wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	m.Run()
}

type request struct {
	accelerator  string
	count        float64
	cpus, memory float64
	mode         job.Mode
	arch         string
}

func drawRequest(t *rapid.T) request {
	r := request{
		accelerator: rapid.SampledFrom([]string{"", "", "", "t4", "l4", "v100", "a100", "h100", "rtx-pro-6000"}).Draw(t, "accelerator"),
		cpus:        float64(rapid.IntRange(1, 40).Draw(t, "cpus")),
		memory:      float64(rapid.IntRange(1, 400).Draw(t, "half GiB")) / 2,
		mode:        rapid.SampledFrom([]job.Mode{job.OnDemand, job.Spot}).Draw(t, "mode"),
		arch:        offering.AMD64,
	}
	if r.accelerator != "" {
		r.count = rapid.SampledFrom([]float64{1, 2, 4, 8}).Draw(t, "count")
	} else if rapid.IntRange(0, 4).Draw(t, "arm") == 4 {
		r.arch = offering.ARM64
	}
	return r
}

func (r request) resources(more string) string {
	accelerator := "none"
	if r.accelerator != "" {
		accelerator = fmt.Sprintf("%s:%v", r.accelerator, r.count)
	}
	return fmt.Sprintf("{accelerator: %q, cpus: %v, memory: %v, provisioning: %s, arch: %s%s}",
		accelerator, r.cpus, r.memory, r.mode, r.arch, more)
}

func read(t rapid.TB, text string) *job.Group {
	groups, err := builtin.Adapters().Read(field.Input{
		File: &source.File{Name: "job.yaml", Text: text}, Files: fstest.MapFS{}, Catalog: facts,
	})
	if err != nil {
		t.Fatalf("%v in\n%s", err, text)
	}
	return groups[0]
}

func planner(g *job.Group, a *account.Inventory) *plan.Planner {
	var pools []plan.Candidates
	for _, j := range g.Jobs {
		var pool plan.Candidates
		for _, option := range j.Pools[0].Options {
			r := sellers.Resolve(today, g, j, j.Pools[0], option)
			pool = append(pool, r.Offerings(r.Places, offering.Tally{})...)
		}
		pools = append(pools, pool)
	}
	return plan.New(g, pools, quota.LimitsByCloud{catalog.Cloud: gcpaccount.In(a)})
}

func quotas(t rapid.TB, text string) *account.Inventory {
	a := builtin.Adapters().NewAccounts()
	if _, err := a.Add(&source.File{Name: "account.yaml", Text: "quotas:\n" + text}); err != nil {
		t.Fatal(err)
	}
	return a
}

// everyMachine spells out custom names for the catalog's parser to check, so it shares nothing with the planner's generator.
func everyMachine(cpus int, memory float64) []*offering.Machine {
	machines := slices.Clone(facts.Machines())
	prefixes := map[string]float64{"e2-custom-micro-": 2, "e2-custom-small-": 1, "e2-custom-medium-": 2}
	for _, family := range []string{"n1", "n2", "n2d", "n4", "n4a", "e2", "g2"} {
		for vcpus := cpus; vcpus <= 96; vcpus++ {
			prefixes[fmt.Sprintf("%s-custom-%d-", family, vcpus)] = float64(vcpus)
		}
	}
	for prefix, vcpus := range prefixes {
		// The least memory of a type is some number of GiB for each vCPU, or one of a few fixed sizes.
		for _, floor := range []float64{0.5 * vcpus, 0.9 * vcpus, 2 * vcpus, 3 * vcpus, 4 * vcpus, 54} {
			for _, step := range []float64{256, 1024} {
				if m, err := facts.Machine(fmt.Sprint(prefix, int(math.Ceil(max(memory, floor)*1024/step)*step))); err == nil {
					machines = append(machines, m)
				}
			}
		}
	}
	return machines
}

func bruteForce(r request, regions []*offering.Region) float64 {
	best := math.Inf(1)
	for _, m := range everyMachine(int(r.cpus), r.memory) {
		shape := facts.Bare(m)
		if model := facts.Accelerator(r.accelerator); model != nil && m.Family == "n1" {
			if limit, ok := facts.HostLimit(model, r.count); ok && limit.Allows(m) {
				shape.Accelerator, shape.Count = model, r.count
			}
		}
		if shape.AcceleratorName() != r.accelerator || shape.Count != r.count || float64(m.VCPUs) < r.cpus || m.MemoryGiB < r.memory ||
			m.Arch != r.arch || m.Status != offering.Active || !facts.Accepts(catalog.Batch, m) {
			continue
		}
		for _, region := range regions {
			if price, ok := facts.Price(shape, region, r.mode); ok && facts.Presence(shape, region).Sure&region.Usual != 0 {
				best = min(best, price.Hourly)
			}
		}
	}
	return best
}

func TestFirstChoiceIsTheCheapestThereIs(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r, regions, names := drawRequest(t), facts.Regions(), []string{}
		if rapid.Bool().Draw(t, "some regions") {
			regions = rapid.SliceOfN(rapid.SampledFrom(regions), 1, 5).Draw(t, "regions")
			for _, region := range regions {
				names = append(names, region.Name)
			}
		}
		g := read(t, fmt.Sprintf("gonogo: 1\nengine: batch\nrun: x\nregions: [%s]\nresources: %s", strings.Join(names, ", "), r.resources("")))
		got := math.Inf(1)
		if ranked := planner(g, nil).Rank(); len(ranked) > 0 && ranked[0].Tier == plan.Ready {
			got, _ = ranked[0].Hourly()
		}
		if want := bruteForce(r, regions); got != want && math.Abs(got-want) > 1e-6 {
			t.Fatalf("the first choice costs %v, and a brute-force search finds %v", got, want)
		}
	})
}

func TestEveryPlacementPassesCheck(t *testing.T) {
	regions := []string{"us-central1", "europe-west4", "asia-southeast1", "me-west1"}
	metrics := strings.Fields(`CPUS N2_CPUS N2D_CPUS CPUS_PER_VM_FAMILY CPUS_ALL_REGIONS GPUS_ALL_REGIONS NVIDIA_T4_GPUS NVIDIA_L4_GPUS
		PREEMPTIBLE_CPUS PREEMPTIBLE_NVIDIA_L4_GPUS IN_USE_ADDRESSES custom_model_training_cpus custom_model_training_nvidia_l4_gpus`)
	checked := 0
	rapid.Check(t, func(t *rapid.T) {
		var limits strings.Builder
		for _, metric := range rapid.SliceOfN(rapid.SampledFrom(metrics), 0, 8).Draw(t, "metrics") {
			fmt.Fprintf(&limits, "- {metric: %s, limit: %d}\n", metric, rapid.SampledFrom([]int{0, 2, 8, 48}).Draw(t, "limit"))
		}
		a, engine := quotas(t, limits.String()), rapid.SampledFrom([]string{"batch", "vertex"}).Draw(t, "engine")
		requests := rapid.SliceOfN(rapid.Custom(drawRequest), 1, 3).Draw(t, "jobs")
		after := rapid.SampledFrom([]string{"", "j0"}).Draw(t, "after")
		file := func(where []string, machine func(job int) string) *job.Group {
			text := fmt.Sprintf("gonogo: 1\nengine: %s\nregions: [%s]\njobs:\n", engine, strings.Join(where, ", "))
			for i, r := range requests {
				text += fmt.Sprintf("  j%d: {run: x, after: [%s], resources: %s}\n", i, after[:min(i, 1)*len(after)], r.resources(machine(i)))
			}
			return read(t, text)
		}
		verdict := func(g *job.Group) []check.Finding {
			return check.Run(g, check.Facts{Rules: builtin.Adapters().Rules(), Catalog: sellers, Accounts: a, Day: today}).Findings
		}

		open := file(regions, func(int) string { return "" })
		ranked := planner(open, a).Rank()
		if len(ranked) > 0 && check.HasError(verdict(open)) {
			t.Fatalf("there are placements for a NO-GO: %v", verdict(open))
		}
		for _, p := range ranked {
			first := p.Choices[0]
			pinned := file([]string{first.Region.Name}, func(i int) string { return ", machine: " + p.Choices[i].Machine.Name })
			checked++
			if check.HasError(verdict(pinned)) {
				t.Fatalf("%s is offered, but draws %v", pinned.File.Text, verdict(pinned))
			}
		}
	})
	if checked < 100 {
		t.Errorf("only %d placements were checked", checked)
	}
}

func TestAGroupSharesQuotaAtTheLeastCost(t *testing.T) {
	// One L4 is to be had. Giving it to the first job would leave the second an A100.
	g := read(t, `{gonogo: 1, engine: batch, regions: us-central1, jobs: {
		a: {run: x, resources: {accelerator: [L4, V100]}}, b: {run: x, resources: {accelerator: [L4, A100]}}}}`)
	best := planner(g, quotas(t, "- {metric: NVIDIA_L4_GPUS, limit: 1}")).Rank()[0]
	if a, b := best.Choices[0].AcceleratorName(), best.Choices[1].AcceleratorName(); a != "v100" || b != "l4" {
		t.Errorf("a gets %s and b %s", a, b)
	}
}

func TestRoomNowBeatsALowerPrice(t *testing.T) {
	g := read(t, "{gonogo: 1, engine: batch, regions: [us-central1, europe-west4], run: x, resources: {machine: g2-standard-4}}")
	ranked := planner(g, quotas(t, "- {metric: NVIDIA_L4_GPUS, region: us-central1, limit: 1, usage: 1}")).Rank()
	if len(ranked) != 2 || ranked[0].Choices[0].Region.Name != "europe-west4" || ranked[1].Tier != plan.Waiting {
		t.Errorf("got %+v; want europe-west4 first, and then a placement that waits", ranked)
	}
}

func TestSlotsOnAHost(t *testing.T) {
	host := account.Host{CPUs: 8, MemoryGiB: 16, Count: 2}
	for keys, want := range map[string]int{
		"tasks: 3":                   3,
		"tasks: 99":                  8,
		"tasks: 99, parallelism: 50": 50,
		"tasks: 99, parallelism: 50, resources: {cpus: 3}": 2,
		"tasks: 99, resources: {cpus: 0.5}":                16,
		"tasks: 99, resources: {memory: 5}":                3,
		"tasks: 99, resources: {accelerator: L4}":          2,
	} {
		if got := plan.Slots(host, read(t, "{gonogo: 1, run: x, "+keys+"}").Jobs[0]); got != want {
			t.Errorf("%s: got %d, want %d", keys, got, want)
		}
	}
}
