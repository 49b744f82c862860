package fix_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/preflight"
)

// These tests generate files whose faults they know, fix them, and have a YAML library or bash say what each text means.

const seeds = 60

func TestMain(m *testing.M) {
	if err := errors.Join(os.Setenv("GONOGO_CONTAINER_RUNTIME", "none"), os.Setenv("GONOGO_HOME", os.DevNull)); err != nil {
		panic(err)
	}
	m.Run()
}

// eachSeed fixes a generated text for each seed. generate returns it with the check of its fixed form.
func eachSeed(t *testing.T, generate func(r *rand.Rand) (text string, judge func(fixed string) error)) {
	t.Helper()
	a, changed := config.New(builtin.Adapters(), nil), 0
	for seed := range uint64(seeds) {
		text, judge := generate(rand.New(rand.NewPCG(seed, 15)))
		a.Stdin = strings.NewReader(text)
		checker, err := preflight.NewChecker(a, preflight.Options{AsOf: "2026-12-25"})
		if err != nil {
			t.Fatal(err)
		}
		result := checker.Fix(checker.Check(config.Stdin))
		if result.Verdict == preflight.Unreadable {
			t.Fatalf("seed %d: %v in\n%s", seed, result.Findings, text)
		}
		if err := judge(result.Text()); err != nil {
			t.Errorf("seed %d: %v\n%s\nwas fixed with\n%s", seed, err, text, result.Diff)
		}
		if result.Diff != "" {
			changed++
		}
	}
	if changed < seeds/4 {
		t.Errorf("%d of %d files were fixed; want a quarter, or the property holds for nothing", changed, seeds)
	}
}

func pick[T any](r *rand.Rand, all ...T) T { return all[r.IntN(len(all))] }

type size struct{ gpus, cpus, gib float64 }

// unsold are the sizes that some names plainly mean, though no such type exists.
var unsold = map[string]size{
	"a2-highgpu-16g": {gpus: 16}, "a2-highgpu-3g": {gpus: 3}, "a2-standard-8": {1, 8, 0},
	"n1-standard-6": {0, 6, 22.5}, "n2-highmem-20": {0, 20, 160},
}

// hardware is a machine type, and attached GPUs if there are any.
type hardware struct{ machine, gpu, count string }

func anyMachine(r *rand.Rand) string {
	if r.IntN(4) == 0 {
		return pick(r, "a2-highgpu-16g", "a2-highgpu-3g", "a2-standard-8", "n1-standard-6", "n2-highmem-20")
	}
	return pick(r, "n1-standard-4", "n1-standard-8", "n1-standard-8", "n1-highmem-16", "n2-standard-32", "m1-ultramem-40")
}

func withAnyGPU(r *rand.Rand, machine string) hardware {
	if r.IntN(2) == 0 {
		return hardware{machine: machine}
	}
	return hardware{machine, pick(r, "nvidia-tesla-t4", "nvidia-l4", "nvidia-tesla-a100"), pick(r, "1", "1", "2", "3")}
}

func (h hardware) isFaulty() bool {
	_, isUnsold := unsold[h.machine]
	attaches := h.gpu == "nvidia-tesla-t4" && strings.HasPrefix(h.machine, "n1-") && h.count != "3"
	return isUnsold || h.gpu != "" && !attaches
}

var facts = catalog.Embedded()

func (h hardware) size() size {
	s := unsold[h.machine]
	if m, err := facts.Machine(h.machine); err == nil {
		s = size{m.Count, float64(m.VCPUs), m.MemoryGiB}
	}
	count, _ := strconv.ParseFloat(h.count, 64)
	s.gpus = max(s.gpus, count)
	return s
}

func (h hardware) keeps(old hardware) error {
	is, was := h.size(), old.size()
	if is.gpus < was.gpus || is.cpus < was.cpus || is.gib < was.gib || h.gpu != old.gpu {
		return fmt.Errorf("%v %v became %v %v; want nothing smaller", old, was, h, is)
	}
	return nil
}

// country knows the locations that the tests write, and those that a fix could reach from them.
func country(location string) string {
	for _, known := range [][2]string{
		{"europe-west2", "GB"}, {"europe-west6", "CH"}, {"europe-", "EU"}, {"eu-", "EU"}, {"us-", "US"}, {"australia-", "AU"},
		{"northamerica-northeast", "CA"}, {"asia-south1", "IN"}, {"asia-south2", "IN"},
	} {
		if strings.HasPrefix(location, known[0]) {
			return known[1]
		}
	}
	return location
}

func TestAFixedJobFileKeepsItsSoundJobs(t *testing.T) {
	eachSeed(t, func(r *rand.Rand) (string, func(string) error) {
		region := pick(r, "us-central1", "us-central1", "europe-west4", "europe-west9",
			"australia-southeast1", "eu-central-1", "northamerica-northeast2")
		text := fmt.Sprintf("gonogo: 1\nengine: batch\nregions: [%s]\nlabels: {%s: a, %s: b}\njobs:\n",
			region, pick(r, "Team", "team"), pick(r, "TEAM", "owner"))
		text += fmt.Sprintf("  first:\n    run: x\n    resources: &base {machine: %s}\n", anyMachine(r))
		for i := range 1 + r.IntN(3) {
			gpu := withAnyGPU(r, "")
			own := "cpus: 1"
			if gpu.gpu != "" {
				own = fmt.Sprintf("accelerator: '%s:%s'", gpu.gpu, gpu.count)
			}
			text += fmt.Sprintf("  job%d:\n    run: x\n    resources: %s\n", i, pick(r,
				"*base", "{<<: *base, "+own+"}", "\n      <<: *base\n      "+own, "{machine: "+anyMachine(r)+", "+own+"}"))
		}
		return text, func(fixed string) error { return compareJobFiles(text, fixed) }
	})
}

type jobFile struct {
	Regions []string
	Labels  map[string]string
	Jobs    map[string]struct{ Resources map[string]string }
}

func hardwareOf(resources map[string]string) hardware {
	gpu, count, _ := strings.Cut(resources["accelerator"], ":")
	return hardware{resources["machine"], gpu, count}
}

func compareJobFiles(text, fixed string) error {
	var before, after jobFile
	// The library refuses a repeated key.
	if err := errors.Join(yaml.Unmarshal([]byte(text), &before), yaml.Unmarshal([]byte(fixed), &after)); err != nil {
		return err
	}
	if country(before.Regions[0]) != country(after.Regions[0]) {
		return fmt.Errorf("%s became %s; want the same country", before.Regions, after.Regions)
	}
	var errs []error
	for name, was := range before.Jobs {
		old, is := hardwareOf(was.Resources), after.Jobs[name]
		if errs = append(errs, hardwareOf(is.Resources).keeps(old)); !old.isFaulty() && !reflect.DeepEqual(was, is) {
			errs = append(errs, fmt.Errorf("the sound job %s went from %v to %v", name, was, is))
		}
	}
	return errors.Join(errs...)
}

func TestAFixedScriptKeepsItsOtherCommands(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("bash says what a script means")
	}
	eachSeed(t, func(r *rand.Rand) (string, func(string) error) {
		text := anyScript(r)
		return text, func(fixed string) error {
			before, after := commandsOf(t, text), commandsOf(t, fixed)
			if len(before) != len(after) {
				return fmt.Errorf("%d commands became %d", len(before), len(after))
			}
			var errs []error
			for i := range before {
				errs = append(errs, compareCommands(before, after, i))
			}
			return errors.Join(errs...)
		}
	})
}

func anyZone(r *rand.Rand) string {
	return pick(r, "us-central1-a", "us-central1-a", "us-central1-a", "us-east1-c", "europe-west9-a", "asia-south1-a", "eu-central-1a")
}

func anyScript(r *rand.Rand) string {
	lines := []string{"#!/bin/bash", pick(r, "", "export ") + "MT=" + anyMachine(r), "ZONE=" + anyZone(r), "SIZE=$MT"}
	names := []string{"Train_VM", "train-vm", "DB", "worker"}
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	for i, name := range names[:1+r.IntN(3)] {
		if r.IntN(2) == 0 {
			lines, name = append(lines, fmt.Sprintf("NAME%d=%s", i, name)), fmt.Sprintf("$NAME%d", i)
		}
		zone, h := pick(r, "$ZONE", anyZone(r)), withAnyGPU(r, pick(r, "$MT", `"${SIZE}"`, anyMachine(r)))
		create := fmt.Sprintf("gcloud compute instances create %s --zone %s --machine-type %s --maintenance-policy TERMINATE",
			name, zone, h.machine)
		if h.gpu != "" {
			create += fmt.Sprintf(" --accelerator type=%s,count=%s", h.gpu, h.count)
		}
		lines = append(lines, pick(r, create, create, fmt.Sprintf("up%d() { %s; }; up%[1]d", i, create)), pick(r, "", "", "",
			fmt.Sprintf("gcloud compute instances delete %s --zone %s", name, zone),
			fmt.Sprintf("gcloud compute scp data me@%s:in --zone=%s", name, zone),
			fmt.Sprintf("trap 'gcloud compute ssh %s --zone %s' EXIT", name, zone),
			"gcloud container node-pools create pool --num-nodes 50 --machine-type $MT",
			`if [ -n "$MT" ]; then tool --family "${MT%%-*}" "$MT"; fi`,
			"tool",
		))
	}
	return strings.Join(lines, "\n") + "\n"
}

// commandsOf runs a script whose programs only print their arguments. The tool prints what it inherits too.
func commandsOf(t *testing.T, script string) (commands [][]string) {
	t.Helper()
	const stubs = "gcloud() { echo gcloud \"$@\"; }\ntool() { echo tool \"$@\" $(export -p | grep ' MT='); }\n"
	out, err := exec.CommandContext(t.Context(), "bash", "-c", stubs+script).Output()
	if err != nil {
		t.Fatalf("%v in\n%s", err, script)
	}
	for line := range strings.Lines(string(out)) {
		commands = append(commands, strings.FieldsFunc(line, func(r rune) bool { return strings.ContainsRune(" \n=,@:", r) }))
	}
	return commands
}

func wordAfter(words []string, key string) string {
	if i := slices.Index(words, key); i >= 0 {
		return words[i+1]
	}
	return ""
}

type vm struct {
	name, zone string
	hardware
}

func created(words []string) (vm, bool) {
	h := hardware{wordAfter(words, "--machine-type"), wordAfter(words, "type"), wordAfter(words, "count")}
	return vm{wordAfter(words, "create"), wordAfter(words, "--zone"), h}, wordAfter(words, "instances") == "create"
}

func compareCommands(before, after [][]string, i int) error {
	was, isLaunch := created(before[i])
	is, _ := created(after[i])
	if slices.Equal(before[i], after[i]) {
		return nil
	}
	// Every machine that the tests name, and each GPU, is in us-central1-a. Elsewhere only a GPU or a rare family can be missing.
	isRare := was.size().gpus > 0 || !strings.HasPrefix(was.machine, "n2-")
	mayLackHardware := isRare && was.zone != "us-central1-a" || was.zone == "eu-central-1a"
	switch {
	case !isLaunch:
		return fmt.Errorf("%v became %v; want no other command changed", before[i], after[i])
	case is.hardware != was.hardware && !was.isFaulty(), is.zone != was.zone && !mayLackHardware:
		return fmt.Errorf("%v became %v; want no change to what had no fault", was, is)
	case country(is.zone) != country(was.zone):
		return fmt.Errorf("%s became %s; want the same country", was.zone, is.zone)
	}
	for n, other := range after {
		switch twin, isLaunch := created(other); {
		case n == i:
		case isLaunch && twin.name == is.name:
			return fmt.Errorf("two VMs are named %s", is.name)
		case !isLaunch && slices.Contains(other, was.name) && (is.name != was.name || is.zone != was.zone):
			return fmt.Errorf("%v became %v, and %v still means the first", was, is, other)
		}
	}
	return is.keeps(was.hardware)
}

func TestFixedManifestsRepeatNoName(t *testing.T) {
	const manifest = `---
apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: %s, image: a}, {name: %s, image: a}]}}}
`
	eachSeed(t, func(r *rand.Rand) (text string, judge func(string) error) {
		jobs := []string{"Train_Job", "train-job", "TRAIN-JOB", "Eval"}
		for _, i := range r.Perm(len(jobs))[:2] {
			text += fmt.Sprintf(manifest, jobs[i], pick(r, "main", "Main"), pick(r, "MAIN", "side"))
		}
		return text, func(fixed string) error {
			var names []string
			for i, doc := range strings.Split(fixed, "---")[1:] {
				var job struct {
					Metadata struct{ Name string }
					Spec     struct {
						Template struct {
							Spec struct{ Containers []struct{ Name string } }
						}
					}
				}
				if err := yaml.Unmarshal([]byte(doc), &job); err != nil {
					return err
				}
				names = append(names, job.Metadata.Name)
				for _, container := range job.Spec.Template.Spec.Containers {
					names = append(names, fmt.Sprint(i, "/", container.Name))
				}
			}
			if slices.Sort(names); len(slices.Compact(slices.Clone(names))) < len(names) {
				return fmt.Errorf("the names are %v; want each once", names)
			}
			return nil
		}
	})
}
