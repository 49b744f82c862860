// Package other knows the instance types of AWS and Azure, and nothing else of those clouds.
// That catches a wrong type or GPU in a request to one of them for as long as it has no provider of its own.
package other

import (
	_ "embed"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

//go:embed machines.csv
var machinesCSV string

// instanceType is one of AWS or Azure.
type instanceType struct {
	cloud, name string
	gpu         string // "gpu" where the model is not known
	count       float64
}

// Provider returns one that sells nothing, so that its rule sees the requests which no seller takes.
func Provider() cloud.Provider {
	types := sync.OnceValue(readTypes)
	return cloud.Provider{Name: "other-clouds", Rules: []check.Rule{{
		ID: "shape/other-cloud", Summary: "the AWS or Azure instance type does not exist, or has other GPUs",
		Detail:      "Only the instance type and its GPUs are checked on those clouds.",
		Alternative: func(a *check.Alternative) { checkType(a, types()) },
	}}}
}

func readTypes() (all []instanceType) {
	for line := range strings.Lines(machinesCSV) {
		cells := strings.Split(strings.TrimSpace(line), ",")
		if line[0] == '#' || cells[0] == "cloud" {
			continue
		}
		count, _ := strconv.ParseFloat(cells[5], 64) // empty without GPUs
		all = append(all, instanceType{cloud: cells[0], name: cells[1], gpu: cells[4], count: count})
	}
	return all
}

func checkType(a *check.Alternative, known []instanceType) {
	types := slices.DeleteFunc(slices.Clone(known), func(t instanceType) bool { return t.cloud != a.Cloud })
	if len(types) == 0 {
		return
	}
	if a.Machine.Known() {
		i := slices.IndexFunc(types, func(t instanceType) bool { return strings.EqualFold(t.name, a.Machine.V) })
		if i < 0 {
			unknownType(a, types)
			return
		}
		types = types[i : i+1]
	}
	// The tables give no memory size, and list neither the makers' own chips nor models that have left the price lists.
	wanted := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(a.Accelerator.V), "-80gb"), "-32gb")
	isListed := slices.ContainsFunc(known, func(t instanceType) bool { return t.gpu == wanted })
	if a.Accelerator.Stated() && (isListed || a.Model != nil) {
		checkGPUs(a, wanted, types)
	}
}

// unknownType is certain only of a type that is known to be another cloud's.
func unknownType(a *check.Alternative, types []instanceType) {
	f := a.Report(check.ErrorIf(a.Type != nil), a.Machine.At, "the catalog has no instance type %s on %s", a.Machine.V, a.Cloud)
	f.Remedy = suggest.Hint(a.Machine.V, prose.Names(types, func(t instanceType) string { return t.name }))
}

func checkGPUs(a *check.Alternative, wanted string, types []instanceType) {
	var counts []float64
	for _, t := range types {
		if t.gpu == wanted || t.gpu == "gpu" && len(types) == 1 {
			counts = append(counts, t.count)
		}
	}
	slices.Sort(counts)
	counts = slices.Compact(counts)
	count, model := a.Count.Or(1), a.Accelerator.V
	switch {
	case count < 1 || slices.Contains(counts, count) || a.Count.Origin == job.Unknown || len(counts) == 1 && counts[0] < 1:
	case len(types) == 1:
		has := "no GPU"
		if types[0].gpu != "" {
			has = prose.Number(types[0].count) + " " + strings.ToUpper(types[0].gpu)
		}
		a.Fail(a.Machine.At, "%s has %s, not %s %s, so the request is refused", types[0].name, has, prose.Number(count), model).
			WithRemedy("remove instance_type, and let SkyPilot choose")
	case len(counts) == 0:
		a.Warn(a.Accelerator.At, "no instance type of %s in the catalog has %s", a.Cloud, model).
			WithRemedy("`sky show-gpus --cloud %s` lists what it has", a.Cloud)
	default:
		// An older type may have had that number, but none has one that is no power of two.
		isImpossible := math.Log2(count) != math.Trunc(math.Log2(count))
		a.Report(check.ErrorIf(isImpossible), a.Accelerator.At,
			"on %s a machine has %s %s, not %s", a.Cloud, prose.Choices(counts), model, prose.Number(count)).
			WithRemedy("ask for one of those")
	}
}
