package rules

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

func acceleratorRules() []check.Rule {
	return []check.Rule{{
		ID: "shape/unknown-accelerator", Summary: "Google Cloud has no such accelerator",
		Detail:      "It is another cloud's, or mistyped. A name in Google's own form that resembles no known one may be newer, and is a warning.",
		Alternative: onAlternative(unknownAccelerator),
	}, {
		ID: "shape/accelerator-name", Summary: "the accelerator is not named as the API demands",
		Detail:      "Batch wants nvidia-tesla-t4 and Vertex AI NVIDIA_TESLA_T4, each with a count. Vertex AI wants them even where the machine type fixes both.",
		Alternative: onAlternative(acceleratorName),
	}, {
		ID: "shape/gpu-host", Summary: "the accelerator cannot be on that machine type",
		Detail:      "T4, P4 and V100 attach to N1 machines. Every other accelerator comes only with its own machine types.",
		Alternative: onAlternative(gpuHost),
	}, {
		ID: "shape/gpu-count", Summary: "that number of GPUs is not sold",
		Detail:      "GPUs come in fixed numbers, and a type with built-in GPUs has exactly one number. A share of a GPU needs a machine that exists already.",
		Alternative: onAlternative(gpuCount),
	}, {
		ID: "shape/host-size", Summary: "the machine is too large for so few GPUs",
		Detail:      "Each number of attached GPUs allows a host up to a certain number of vCPUs and amount of memory.",
		Alternative: onAlternative(hostSize),
	}, {
		ID: "shape/tpu-slice", Summary: "that TPU slice is not sold",
		Detail:      "A slice has a listed size, on its own machine type. Above 64 chips, v4, v5p and 7x take any AxBxC in multiples of 4.",
		Alternative: onAlternative(tpuSlice),
	}}
}

func unknownAccelerator(a *alternative) {
	if !a.Accelerator.Known() || a.Model != nil {
		return
	}
	name := a.Accelerator.V
	var spellings, current []string
	for _, model := range a.Catalog.Accelerators() {
		spellings = append(spellings, a.Spelling(model))
		if !model.TPU && !model.End.Passed(a.Day) && (a.Naming != catalog.VertexName || model.Names[catalog.VertexName] != "") {
			current = append(current, a.Spelling(model))
		}
	}
	hint, foreign := suggest.Hint(name, spellings), a.Catalog.SoldElsewhere(name)
	lower := strings.ToLower(name)
	inGooglesForm := strings.HasPrefix(lower, "nvidia-") || strings.HasPrefix(lower, "nvidia_") || strings.HasPrefix(lower, "tpu")
	// A new model's name differs from an old one's in its digits alone: B200, B300.
	mayBeNewer := inGooglesForm && !foreign && (hint == "" || sameButDigits(suggest.Closest(name, spellings), name))
	if foreign || hint == "" {
		hint = "use one of " + prose.Or(current)
	}
	if mayBeNewer {
		a.mayBeNewer(a.Accelerator, a.Catalog.Dates().Machines).Remedy = hint
		return
	}
	f := a.Fail(a.Accelerator.At, "Google Cloud has no accelerator %s, so the request is refused", name)
	f.Remedy = hint
	if !foreign {
		f.Change(a.Accelerator, suggest.Closest(name, spellings))
	}
}

func sameButDigits(a, b string) bool {
	digit := regexp.MustCompile(`\d`)
	return strings.EqualFold(digit.ReplaceAllString(a, "0"), digit.ReplaceAllString(b, "0"))
}

func acceleratorName(a *alternative) {
	service := catalog.Title(a.Job.Service)
	onVertex := a.Naming == catalog.VertexName && a.Job.Native.Has("jobSpec") // and not AI Platform's
	written := strings.TrimSuffix(path.Base(a.Accelerator.V), "-vws")
	switch {
	case a.Naming == job.AnyName || a.Elsewhere.Given() && !a.Accelerator.Given():
	case a.Count.Known() && !a.Accelerator.Given() && !a.Job.Supports.OnCluster():
		a.Fail(a.Count.At, "the accelerator has a count but no type, so %s refuses the request", service).
			WithRemedy("name the type, or remove the count")
	case a.Type == catalog.CloudTPU && !a.Accelerator.Given():
		a.Fail(a.Machine.At, "cloud-tpu needs an accelerator type, so %s refuses the request", service).
			WithRemedy("add TPU_V2 or TPU_V3, with a count of 8")
	case a.Model == nil || a.Model.TPU:
	case !a.Accelerator.Given() && onVertex:
		vertexName := a.Model.Names[catalog.VertexName]
		f := a.Fail(a.Machine.At, "%s comes with %s, and %s refuses it unless the request says so", a.Type.Name, a.Accelerators(), service)
		f.WithRemedy("add acceleratorType: %s and acceleratorCount: %s", vertexName, prose.Number(a.Number))
		for _, spec := range a.Job.Native.Find("jobSpec.workerPoolSpecs.machineSpec") {
			if key := spec.Field("machineType").Key; spec.Get("machineType").Span() == a.Machine.At {
				f.AddFix(f.Remedy, source.AddBefore(key, "acceleratorType", strconv.Quote(vertexName)),
					source.AddBefore(key, "acceleratorCount", prose.Number(a.Number)))
				f.AddFix(f.Remedy, a.Machine.At.Append(",accelerator-type="+vertexName+",accelerator-count="+prose.Number(a.Number)))
			}
		}
	case !a.Accelerator.Known():
	case !strings.EqualFold(written, a.Spelling(a.Model)):
		f := a.Fail(a.Accelerator.At, "%s does not know the name %s, so the request is refused", service, a.Accelerator.V)
		f.WithRemedy("write %s", a.Spelling(a.Model))
		f.Change(a.Accelerator, a.Spelling(a.Model))
	case !a.Count.Given():
		a.Report(check.ErrorIf(onVertex && !a.Model.Attachable), a.Accelerator.At,
			"%s has no count above 0, so %s refuses the request or gives it no GPU", a.Accelerator.V, service).
			WithRemedy("add a count of %s", prose.Number(a.Number))
	}
}

func gpuHost(a *alternative) {
	if a.Type == nil || !a.refused(a.Host, offering.NoAccelerator) {
		return
	}
	if a.Type == catalog.CloudTPU && slices.ContainsFunc(a.Catalog.Slices(a.Model), catalog.Slice.ViaCloudTPU) {
		return // shape/tpu-slice's to report
	}
	families := strings.ToUpper(prose.Or(a.Model.Families))
	f := a.Fail(a.Machine.At, "%s%s comes only with %s machines, so on %s the job would never start",
		a.Model, a.Accelerator.Provenance(), cmp.Or(families, "cloud-tpu"), a.Type.Name)
	switch builtIn := a.Catalog.Bare(a.Type); {
	case builtIn.Accelerator != nil:
		f.Message = fmt.Sprintf("%s comes with %s and takes no %s, so the job would never start", a.Type.Name, builtIn.Accelerator, a.Model)
	case a.Model.Attachable:
		f.Message = fmt.Sprintf("%s%s attaches only to %s machines, so on %s the job would never start",
			a.Model, a.Accelerator.Provenance(), families, a.Type.Name)
	}
	a.suggestMachine(f)
}

func gpuCount(a *alternative) {
	if a.Model == nil || a.Model.TPU || a.Number == 0 || !a.Resolved() {
		return
	}
	at, whole := a.Count.At.Or(a.Accelerator.At), a.WholeNumber()
	switch {
	case !slices.Contains(a.Model.Counts, whole):
		f := a.Fail(at, "a machine has %s %s, never %s, so the request is refused",
			prose.Choices(a.Model.Counts), a.Model, prose.Number(a.Number))
		a.fixHardware(f, a.Model)
		if i, _ := slices.BinarySearch(a.Model.Counts, whole); i < len(a.Model.Counts) {
			f.WithRemedy("ask for %s", prose.Number(a.Model.Counts[i]))
		} else {
			most := a.Model.Counts[i-1]
			f.WithRemedy("use %s with %s each", prose.Count(math.Ceil(whole/most), "node"), prose.Number(most))
		}
	case a.Type != nil && a.refused(a.Host, offering.WrongCount):
		a.suggestMachine(a.Fail(at, "%s comes with exactly %s %s, not %s, so the request is refused",
			a.Type.Name, prose.Number(a.Type.Count), a.Model, prose.Number(a.Number)))
	case whole != a.Number:
		a.Warn(at, "%s is a share of a GPU, which only a machine that exists already can give; a new one has and bills %s",
			a.Accelerators(), prose.Number(whole)).
			WithRemedy("check against that machine with --on MACHINE+%s:N, or ask for %s", a.Model, prose.Number(whole))
	}
}

func hostSize(a *alternative) {
	if a.Type == nil || !a.refused(a.Host, offering.HostTooLarge) {
		return
	}
	limit, _ := a.Catalog.HostLimit(a.Model, cmp.Or(a.WholeNumber(), slices.Max(a.Model.Counts)))
	f := a.Fail(a.Machine.At, "with %s a machine may have at most %d vCPUs and %s GiB, and %s has %d and %s, so the job would never start",
		a.Accelerators(), limit.VCPUs, prose.Number(limit.MemoryGiB), a.Type.Name, a.Type.VCPUs, prose.Number(a.Type.MemoryGiB))
	f.WithRemedy("use a machine within those limits")
	a.fixHardware(f, a.Model)
	if o := a.withMoreAccelerators(); o != nil {
		f.WithRemedy("attach %s %s, or use a machine within those limits", prose.Number(o.Count), a.Model)
	}
}

func tpuSlice(a *alternative) {
	if a.Model == nil || !a.Model.TPU || !a.Resolved() || a.Failed() {
		return
	}
	_, wired := catalog.TopologyChips(a.Topology.V)
	noSlice := a.why == offering.WrongCount || a.why == offering.NoAccelerator
	if !noSlice && (wired || !a.Topology.Known()) {
		return
	}
	var sizes []string
	for _, s := range a.Catalog.Slices(a.Model) {
		switch {
		case a.Type == catalog.CloudTPU:
			sizes = append(sizes, prose.Number(float64(s.Chips)*a.Catalog.CoresPerChip(a.Model))+" cores")
		case a.Type == nil:
			sizes = append(sizes, s.Name+" ("+prose.Count(s.Chips, "chip")+")")
		case a.Type.Name == s.Machine:
			sizes = append(sizes, s.Topology+" ("+prose.Count(s.Chips, "chip")+")")
		}
	}
	asked := "slice of " + a.Accelerators()
	if a.Topology.Known() {
		asked = a.Model.String() + " topology " + a.Topology.V
	}
	if a.Type != nil {
		asked += " on " + a.Type.Name
	}
	f := a.Fail(a.Topology.At.Or(a.Count.At, a.Accelerator.At), "there is no %s, so the request is refused", asked)
	f.WithRemedy("the sizes are %s", prose.Some(slices.Compact(sizes), 6))
	if len(sizes) == 0 {
		a.suggestMachine(f)
	}
}
