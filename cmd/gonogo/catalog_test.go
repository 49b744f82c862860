package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcptest"
	"github.com/gonogo-run/gonogo/internal/offering"
)

type listed = map[string]any

// shop is the three calls of a refresh, for a project that sees only us-central1, and a gonogo that calls them.
type shop struct {
	t   *testing.T
	dir string
	env []string

	// The test holds mu except while gonogo runs.
	mu           sync.Mutex
	types        map[string]map[string]listed // by the call, and then by zone/name
	skus         []listed
	unreachables []string
	refused      string // the call whose second page fails
}

func openShop(t *testing.T) *shop {
	t.Parallel()
	s := &shop{t: t, dir: t.TempDir(), types: map[string]map[string]listed{"machineTypes": {}, "acceleratorTypes": {}}}
	s.mu.Lock()
	c := catalog.Embedded()
	region, _ := c.Locate("us-central1")
	for _, m := range c.Machines() {
		for _, zone := range region.ZoneNames(c.Presence(c.Bare(m), region).Sure) {
			if m.Status == offering.Active {
				s.machine(zone, m.Name, m.VCPUs, m.MemoryGiB)
			}
		}
	}
	for _, a := range c.Accelerators() {
		for _, zone := range region.ZoneNames(c.AcceleratorPresence(a, region).Sure) {
			if a.Names[catalog.ComputeName] != "" {
				s.accelerator(zone, a.Names[catalog.ComputeName])
			}
		}
	}
	s.sku("Storage PD Capacity", "GiBy.mo", 0, 0.04)

	fake := gcptest.Start(t)
	t.Cleanup(s.mu.Unlock)
	fake.Handle("GET /compute/v1/projects/"+gcptest.Project+"/aggregated/{call}", s.serve)
	fake.Handle("GET /cloudbilling/v1/services/6F81-5844-456A/{call}", s.serve)
	s.env = slices.Concat(os.Environ(), fake.Env(), []string{"GONOGO_HOME=" + s.dir, "GORACE=atexit_sleep_ms=0"})
	return s
}

func (s *shop) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	call, reply := r.PathValue("call"), listed{}
	page, _ := strconv.Atoi(r.FormValue("pageToken"))
	if call == s.refused && page == 1 {
		http.Error(w, `{"error": {"code": 403, "message": "The API is disabled."}}`, http.StatusForbidden)
		return
	}
	if page == 0 {
		reply["nextPageToken"] = "1"
	}
	if call == "skus" {
		reply[call] = halfOf(s.skus, page)
	} else {
		items, all := map[string]listed{}, slices.Sorted(maps.Keys(s.types[call]))
		for _, key := range all {
			items["zones/"+filepath.Dir(key)] = listed{"warning": listed{"code": "NO_RESULTS_ON_PAGE"}}
		}
		for _, key := range halfOf(all, page) {
			scope := "zones/" + filepath.Dir(key)
			before, _ := items[scope][call].([]listed)
			items[scope] = listed{call: append(before, s.types[call][key])}
		}
		reply["items"], reply["unreachables"] = items, s.unreachables
	}
	_ = json.NewEncoder(w).Encode(reply)
}

func halfOf[T any](all []T, page int) []T {
	return all[page*len(all)/2 : (page+1)*len(all)/2]
}

func (s *shop) machine(zone, name string, vcpus int, gib float64) listed {
	s.types["machineTypes"][zone+"/"+name] = listed{"name": name, "guestCpus": vcpus, "memoryMb": int(gib * 1024), "architecture": "X86_64"}
	return s.types["machineTypes"][zone+"/"+name]
}

func (s *shop) accelerator(zone, name string) {
	s.types["acceleratorTypes"][zone+"/"+name] = listed{"name": name}
}

// drop takes the matching zone/name pairs out of a call's list.
func (s *shop) drop(call, pattern string) {
	form := regexp.MustCompile(pattern)
	maps.DeleteFunc(s.types[call], func(key string, _ listed) bool { return form.MatchString(key) })
}

func (s *shop) sku(description, unit string, tiers ...float64) {
	usage, rates := "OnDemand", []listed{}
	if strings.Contains(description, "Spot") {
		usage = "Preemptible"
	}
	for _, usd := range tiers {
		units, part := math.Modf(usd)
		price := listed{"currencyCode": "USD", "units": fmt.Sprint(units), "nanos": int(math.Round(part * 1e9))}
		rates = append(rates, listed{"unitPrice": price})
	}
	s.skus = append(s.skus, listed{
		"description": description, "serviceRegions": []string{"us-central1"}, "category": listed{"usageType": usage},
		"pricingInfo": []listed{{"pricingExpression": listed{"usageUnit": unit, "tieredRates": rates}}},
	})
}

// family prices a vCPU and a GiB, and both at half that as Spot.
func (s *shop) family(name string, vcpu, gib float64) {
	for share, prefix := range map[float64]string{1: "", 0.5: "Spot Preemptible "} {
		s.sku(prefix+name+" Instance Core running in Americas", "h", vcpu*share)
		s.sku(prefix+name+" Instance Ram running in Americas", "GiBy.h", gib*share)
	}
}

func (s *shop) write(name, text string) {
	if err := os.WriteFile(filepath.Join(s.dir, name), []byte(text), 0o600); err != nil {
		s.t.Fatal(err)
	}
}

func (s *shop) read(name string) string {
	text, _ := os.ReadFile(filepath.Join(s.dir, name))
	return string(text)
}

// run requires an exit status and that the output matches each pattern, or does not match one that starts with "!".
func (s *shop) run(status int, command string, patterns ...string) string {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), "gonogo", strings.Fields(command)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	s.mu.Unlock()
	out, _ := cmd.CombinedOutput()
	s.mu.Lock()
	if cmd.ProcessState.ExitCode() != status {
		s.t.Errorf("gonogo %s exits with %d, want %d:\n%s", command, cmd.ProcessState.ExitCode(), status, out)
	}
	for _, pattern := range patterns {
		if form, absent := strings.CutPrefix(pattern, "!"); regexp.MustCompile(form).Match(out) == absent {
			s.t.Errorf("gonogo %s: want %q in\n%s", command, pattern, out)
		}
	}
	return string(out)
}

// job returns the name of a Batch job's file.
func (s *shop) job(place, resources string) string {
	s.write("job.yaml", fmt.Sprintf("gonogo: 1\nengine: batch\nregions: [%s]\nimage: debian\nrun: date\nresources: {%s}\n", place, resources))
	return "job.yaml"
}

func TestRefreshedPricesAndMachinesAreUsed(t *testing.T) {
	s := openShop(t)
	s.machine("us-central1-b", "n2-standard-24", 24, 96)
	s.family("N2", 0.04, 0.005)
	s.sku("N2 Custom Instance Core running in Americas", "h", 0.05)
	s.sku("Commitment v1: N2 Cpu in Americas for 1 Year", "h", 0.02)
	s.sku("N2 Sole Tenancy Instance Core running in Americas", "h", 0.06)
	s.run(1, "check "+s.job("us-central1", "machine: n2-standard-24"))

	s.run(0, "catalog refresh", `New machine types: n2-standard-24\n`,
		`n2 +us-central1 +on-demand +vcpu-hour +0.031611 +0.040000 +\+26.5%`, "!No longer|Resized")
	s.run(0, "plan job.yaml --format json", `"machine_hourly_usd": 1.44\b`, `"zones": \[\s+"us-central1-b"\s+\]`)
	s.run(0, "machines n2-standard-8", `0\.4800 +~0\.2400 +us-central1 .* \d{4}-\d\d-\d\d\n`, `europe-west4 .* 2026-\d\d\n`)
	s.run(0, "catalog refresh --format json", `"new_machines": \[\]`, `"offers": \[\]`, `"prices": \[\]`, `"rates_read": 5`)
}

func TestWhatARefreshMissesIsOnlyDoubtful(t *testing.T) {
	s := openShop(t)
	s.machine("us-central1-b", "n2-standard-24", 24, 96)
	s.run(0, "catalog refresh")
	s.drop("machineTypes", `/(n2-standard-24|c2-.*)$|-a/e2-standard-4$|-f/n2`)
	s.drop("acceleratorTypes", `/nvidia-tesla-t4`)
	s.machine("us-central1-a", "n2-standard-8", 8, 32)["deprecated"] = listed{"state": "OBSOLETE"}
	s.unreachables = []string{"zones/us-central1-f"}
	s.run(0, "catalog refresh", `No longer listed, so doubtful: c2-standard-4, .* n2-standard-24\n`,
		`t4 +us-central1-a, us-central1-b and us-central1-c\n`)

	const doubt = "warning: Google's lists do not agree"
	s.run(0, "check "+s.job("us-central1", "machine: n2-standard-24"), doubt)
	s.run(0, "check "+s.job("us-central1-a", "machine: c2-standard-4"), doubt)
	s.run(0, "check "+s.job("us-central1-a", "machine: e2-standard-4"), doubt)
	s.run(0, "check "+s.job("us-central1-a", "machine: n2-standard-8"), doubt)
	s.run(0, "check "+s.job("us-central1-b", "machine: e2-standard-4"), "!"+doubt)
	s.run(0, "check "+s.job("us-central1-f", "machine: n2-standard-4"), "!"+doubt)
	s.run(0, "check "+s.job("europe-west4", "accelerator: T4"), "!"+doubt)
	s.run(0, "check "+s.job("us-central1-a", "accelerator: T4"), doubt)

	s.accelerator("us-central1-a", "nvidia-tesla-t4")
	s.run(0, "catalog refresh")
	s.run(0, "check job.yaml", "!"+doubt)
}

func TestARefreshTurnsNoWarningIntoARefusal(t *testing.T) {
	s := openShop(t)
	s.machine("us-central1-a", "n9-standard-4", 4, 16)
	s.machine("us-central1-a", "n2-standard-8-lssd", 8, 32)["bundledLocalSsds"] = listed{"partitionCount": 2}
	unknownGPUs := []listed{{"guestAcceleratorType": "nvidia-z900", "guestAcceleratorCount": 8}}
	s.machine("us-central1-a", "a9-highgpu-8g", 96, 680)["accelerators"] = unknownGPUs
	s.machine("us-central1-a", "n2-standard-160", 160, 640) // beyond the table of local SSDs
	s.machine("us-central1-a", "n2-bad,name", 2, 8)
	s.machine("us-east6-a", "n2-standard-4", 4, 16)
	s.machine("mars-north1-a", "n2-standard-4", 4, 16)
	s.family("N9", 0.04, 0.005)
	s.run(0, "catalog refresh", `New machine types: n2-standard-160, n2-standard-8-lssd and n9-standard-4\n`,
		`New zones: us-east6-a\n`, `Left out.*: a9-highgpu-8g, mars-north1-a and n2-bad,name\n`)

	s.run(0, "machines n9-standard-4", `new +0\.2400 +~0\.1200 +us-central1 +unconfirmed`)
	s.run(0, "machines n2-standard-160", ` new `)
	s.run(0, "machines n2-standard-8-lssd", ` 750 +new `)
	for _, machine := range []string{"n9-standard-4", "n9-standard-8", "n9-custom-4-8192", "n2-standard-8-lssd", "a9-highgpu-8g"} {
		s.run(0, "check "+s.job("europe-west4", "machine: "+machine), "warning")
		s.run(0, "check job.yaml --engine vertex")
	}
	s.run(0, "check "+s.job("us-east6", "accelerator: L4"), "warning")
	s.run(0, "check "+s.job("us-east6-c", "machine: n2-standard-4"), "warning")
	s.run(0, "check "+s.job("us-east6-a", "machine: n2-standard-4"), "!location/")
}

func TestAnUnsurePriceKeepsItsValueAndDate(t *testing.T) {
	s := openShop(t)
	s.family("E2", 0.03, 0.004)
	s.sku("E2 Instance Core running in Iowa", "h", 0.035)
	s.sku("Spot Preemptible E2 Instance Core running in Iowa", "h", 0.02)
	s.sku("C3 Instance Core running in Americas", "h", 0.04)
	s.sku("C3 Instance Ram running in Americas", "GiBy.s", 0.005)
	s.family("N4", 3, 0.4)
	s.family("G2", 0.03, 0.004) // its split with the L4 is assumed, and that has no SKU
	s.family("N1 Predefined", 0.04, 0.005)
	s.sku("Nvidia Tesla T4 GPU running in Americas", "h", 0.4)
	commands := []string{"machines e2-standard-4", "machines c3-standard-4", "machines n4-standard-4", "machines g2-standard-4"}
	rows := func() (all []string) {
		for _, command := range commands {
			all = append(all, regexp.MustCompile(`.*us-central1.*`).FindString(s.run(0, command)))
		}
		return all
	}
	before := rows()
	s.run(0, "catalog refresh", `Not taken.*n4 in us-central1`)
	if after := rows(); !slices.Equal(before, after) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(after, "\n"), strings.Join(before, "\n"))
	}
	s.run(0, "machines n1-standard-4 --accelerator T4 --region us-central1", `0\.6350 .* 2026-02\n`)
}

func TestABadReplyChangesNothing(t *testing.T) {
	for message, spoil := range map[string]func(*shop){
		"prices cannot be read: HTTP error 403: The API is disabled": func(s *shop) { s.refused = "skus" },
		"machine types of demo-project cannot be read":               func(s *shop) { s.refused = "machineTypes" },
		"no machine types were listed":                               func(s *shop) { s.drop("machineTypes", "") },
		"% of the machine types":                                     func(s *shop) { s.drop("machineTypes", "/[cn]") },
		"only 0% of the GPUs":                                        func(s *shop) { s.drop("acceleratorTypes", "") },
		"no known zone was listed in full":                           func(s *shop) { s.unreachables = []string{"regions/us-central1"} },
		"no price was recognised":                                    func(s *shop) { s.skus = nil },
		"prices are too far":                                         func(s *shop) { s.family("N2", 4, 0.5) },
	} {
		t.Run(message, func(t *testing.T) {
			s := openShop(t)
			s.run(0, "catalog refresh")
			before := s.read("cache/catalog")
			s.machine("us-central1-b", "e2-standard-64", 64, 256)
			spoil(s)
			if s.run(2, "catalog refresh", "the catalog is unchanged", message); s.read("cache/catalog") != before {
				t.Error("the cache changed")
			}
		})
	}
}

func TestADamagedCacheIsPassedOver(t *testing.T) {
	s := openShop(t)
	s.family("N2", 0.04, 0.005)
	s.run(0, "catalog refresh")
	sound := s.read("cache/catalog")
	for _, damaged := range []string{
		"", "\f", sound[:len(sound)/2], strings.Replace(sound, "n2-standard-8,", "n2-standard-9,", 1),
		regexp.MustCompile(`^(gonogo catalog \d+) \w+`).ReplaceAllString(sound, "$1 00000000"),
		string(catalog.Pack(catalog.Tables{"dates": "subject,date\ncompiled,2020-01-01\n", "machines": "name\n"})),
	} {
		s.write("cache/catalog", damaged)
		s.run(0, "machines n2-standard-8 --region us-central1", `0\.3885`)
	}
	s.run(0, "catalog refresh")
	s.run(0, "machines n2-standard-8 --region us-central1", `0\.4800`)
}

func TestRefreshingAFolderKeepsWhatIsCurated(t *testing.T) {
	s := openShop(t)
	if err := os.CopyFS(filepath.Join(s.dir, "data"), os.DirFS("../../internal/cloud/gcp/catalog/data")); err != nil {
		t.Fatal(err)
	}
	machines := strings.Replace(s.read("data/machines.csv"), "\nn4-highcpu-2,", "\n# A remark.\nn4-highcpu-2,", 1)
	s.write("data/machines.csv", machines)
	s.machine("us-central1-b", "n2-standard-24", 24, 96)
	s.machine("us-central1-a", "a2-ultragpu-1g", 12, 180)
	s.sku("Nvidia Tesla T4 GPU running in Americas", "h", 0.4)
	s.sku("Nvidia Tesla T4 GPU attached to Spot Preemptible VMs running in Americas", "h", 0.2)
	s.run(0, "catalog refresh --into data", "Resized: a2-ultragpu-1g")

	want := strings.Replace(machines, "a2-ultragpu-1g,a2,12,170,", "a2-ultragpu-1g,a2,12,180,", 1)
	want = regexp.MustCompile(`\nn2-standard-16,.*\n`).ReplaceAllString(want, "${0}n2-standard-24,n2,24,96,amd64,,,,,,,\n")
	if s.read("data/machines.csv") != want {
		t.Error(udiff.Unified("want", "got", want, s.read("data/machines.csv")))
	}
	t4Rate := regexp.MustCompile(`\nt4,us-central1,0.4,0.2,,\d{4}-\d\d-\d\d,`)
	if !t4Rate.MatchString(s.read("data/accelerator-rates.csv")) || s.read("cache/catalog") != "" {
		t.Error("the T4's rate is not in the folder, or the cache was written")
	}
	s.run(2, "catalog refresh --into nowhere", "there is no folder nowhere")
	s.write("data/regions.csv", "name,zones\nus-central1\n")
	s.run(2, "catalog refresh --into data", "malformed: catalog table regions")
}
