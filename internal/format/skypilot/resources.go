package skypilot

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var resourceKeys = strings.Fields(`infra cloud region zone accelerators gpus cpus memory instance_type use_spot disk_size disk_tier
	network_tier ephemeral_storage local_disk max_hourly_cost image_id ports labels job_recovery spot_recovery autostop
	accelerator_args priority priority_class volumes any_of ordered`)

var clouds = strings.Fields(`gcp aws azure kubernetes slurm ssh cudo do fluidstack hyperbolic ibm lambda mithril nebius oci
	paperspace primeintellect runpod scp seeweb shadeform vast verda vsphere yotta`)

// pool multiplies out the alternatives: each entry of any_of or ordered, with each accelerator.
func (r reader) pool(resources *source.Node, task source.Span) *job.Pool {
	r.keys(resources)
	anyOf, ordered := resources.Get("any_of"), resources.Get("ordered")
	listed := accelerators(resources).Is(source.List)
	switch {
	case anyOf != nil && ordered != nil:
		r.Fail(job.Contradiction, resources.Field("ordered").Key.At, "any_of and ordered cannot be used together", "keep one of them")
	case listed && anyOf != nil:
		r.Fail(job.Contradiction, accelerators(resources).At, "a list of accelerators is an order of preference, which any_of contradicts",
			"write the accelerators as a set: {L4:1, T4:1}")
	}

	pool := &job.Pool{Ordered: listed || ordered != nil}
	entries := slices.Concat(anyOf.List(), ordered.List())
	if len(entries) == 0 {
		entries = []*source.Node{nil}
	}
	for _, entry := range entries {
		r.keys(r.AsMap(entry, "an alternative"))
		merged := inherit(entry, resources)
		merged.At = merged.At.Or(task)
		pool.Options = append(pool.Options, r.withAccelerators(r.resources(merged), merged)...)
	}
	return pool
}

// keys passes over SkyPilot's internal keys, which start with an underscore.
func (r reader) keys(n *source.Node) {
	public := slices.DeleteFunc(slices.Clone(n.Entries()), func(f source.Field) bool { return strings.HasPrefix(f.Key.Text, "_") })
	r.Keys(&source.Node{Fields: public}, "resources", resourceKeys...)
}

// inherit returns an alternative with those of the keys beside its list that it does not replace.
func inherit(entry, siblings *source.Node) *source.Node {
	inherited := slices.DeleteFunc(slices.Clone(siblings.Entries()), func(f source.Field) bool {
		key := f.Key.Text
		return entry.Has(key) || entry.Has("infra") && (key == "cloud" || key == "region" || key == "zone") ||
			entry.Has("cloud", "region", "zone") && key == "infra" ||
			entry.Has("accelerators", "gpus") && (key == "accelerators" || key == "gpus")
	})
	return &source.Node{Kind: source.Map, Fields: append(inherited, entry.Entries()...), At: entry.Span().Or(siblings.Span())}
}

// override lays a command's flags over resources, and over each of its alternatives.
func override(resources, flags *source.Node) *source.Node {
	if infra := resources.Get("infra"); infra != nil && flags.Has("region", "zone") && !flags.Has("cloud", "infra") {
		cloud, _, _ := strings.Cut(infra.Text, "/")
		flags = flags.With("cloud", source.Text(cloud, infra.At))
	}
	merged := inherit(flags, resources)
	for _, key := range []string{"any_of", "ordered"} {
		var entries []*source.Node
		for _, entry := range merged.Get(key).List() {
			entries = append(entries, override(entry, flags))
		}
		merged = merged.With(key, source.NewList(entries...))
	}
	return merged
}

func accelerators(resources *source.Node) *source.Node {
	return cmp.Or(resources.Get("accelerators"), resources.Get("gpus"))
}

func (r reader) resources(n *source.Node) *job.Resources {
	res := &job.Resources{
		At:        n.At,
		Machine:   r.Name(n, "instance_type"),
		CPUs:      field.Get(r.Reader, n, "cpus", parseCPUs),
		Memory:    field.Get(r.Reader, n, "memory", parseMemory),
		Mode:      r.Spot(n, "use_spot"),
		MaxHourly: field.Get(r.Reader, n, "max_hourly_cost", unit.Dollars),
		Disks:     []job.Disk{r.disk(n)},
	}
	r.place(res, n)
	return res
}

func (r reader) disk(n *source.Node) job.Disk {
	disk := job.Disk{
		Type: job.Imply("pd-balanced", n.At, "SkyPilot's default"),
		GiB:  field.Get(r.Reader, n, "disk_size", unit.GiB).Else(job.Imply(256.0, n.At, "SkyPilot's default")),
	}
	tier := field.Get(r.Reader, n, "disk_tier", field.OneOf("low", "medium", "high", "ultra", "best", "none"))
	because := "disk_tier " + tier.V
	switch tier.V {
	case "low":
		disk.Type = job.Imply("pd-standard", tier.At, because)
	case "high", "best":
		disk.Type = job.Imply("pd-ssd", tier.At, because)
	case "ultra": // the one tier that SkyPilot does not adapt to the machine
		disk.Type = job.Value[string]{V: "pd-extreme", At: tier.At, Origin: job.Written, Because: because}
	}
	return disk
}

// place reads infra, or the older cloud, region and zone.
func (r reader) place(res *job.Resources, n *source.Node) {
	cloud, region, zone := r.Name(n, "cloud"), r.Name(n, "region"), r.Name(n, "zone")
	if infra := r.Name(n, "infra"); infra.Given() {
		if cloud.Given() || region.Given() || zone.Given() {
			r.Fail(job.Contradiction, infra.At, "infra cannot be used together with cloud, region or zone",
				"write it all in infra: CLOUD/REGION/ZONE")
		}
		part := func(i int) job.Value[string] {
			return job.Convert(infra, func(text string) string { return append(strings.Split(text, "/"), "", "")[i] })
		}
		cloud, region, zone = part(0), part(1), part(2)
	}
	for _, location := range []job.Value[string]{region, zone} {
		if location.Origin == job.Unknown || location.V != "" && location.V != "*" {
			res.Locations = []job.Value[string]{location}
		}
	}
	inRegion, _ := r.catalog.Locate(region.V)
	inZone, _ := r.catalog.Locate(zone.V)
	if inZone != nil && strings.EqualFold(inZone.Name, zone.V) {
		r.Fail(job.BadValue, zone.At, zone.V+" is a region, not a zone", "write it as the region")
	}
	if inRegion != nil && inZone != nil && inRegion != inZone {
		r.Fail(job.Contradiction, zone.At, "zone "+zone.V+" is not in region "+region.V, "name only the zone")
	}

	switch name := strings.ToLower(cloud.V); name {
	case "gcp":
		res.Cloud = catalog.Cloud
	case "k8s":
		res.Cloud = "kubernetes"
	case "", "*":
		// SkyPilot takes the cloud from a zone or a machine type that only one cloud has.
		res.Cloud = catalog.Cloud
		if _, err := r.catalog.Machine(res.Machine.V); inZone == nil && (!res.Machine.Known() || err != nil) {
			res.Cloud = job.AnyCloud
		}
	default:
		res.Cloud = name
		if hint := suggest.Hint(name, clouds); hint != "" && !slices.Contains(clouds, name) {
			r.Fail(job.BadValue, cloud.At, fmt.Sprintf("SkyPilot has no cloud %q", cloud.V), hint)
		} else if hint == "" {
			r.Doubt(job.BadValue, cloud.At, fmt.Sprintf("%q is no cloud that gonogo knows of", cloud.V), `Google Cloud is "gcp"`)
		}
	}
}

func (r reader) withAccelerators(base *job.Resources, n *source.Node) []*job.Resources {
	var options []*job.Resources
	for _, written := range r.Accelerators(accelerators(n), "accelerators") {
		for _, a := range r.byMemory(written) {
			option := base.Clone()
			option.Accelerator, option.Count = a.Name, a.Count
			if _, _, isSlice := r.catalog.SliceName(a.Name.V); isSlice {
				// A TPU is Google's. Its instance_type is "TPU-VM", or the separate host of the old TPU nodes.
				option.Machine = job.Value[string]{}
				if option.Cloud == job.AnyCloud {
					option.Cloud = catalog.Cloud
				}
			} else if a.Name.Known() {
				option.Count = a.Count.Else(job.Write(1.0, a.Name.At))
			}
			options = append(options, option)
		}
	}
	if len(options) == 0 {
		return []*job.Resources{base}
	}
	return options
}

// byMemory expands "40GB+" and "nvidia:16GB" into Google's GPUs of that size.
func (r reader) byMemory(a field.AcceleratorChoice) []field.AcceleratorChoice {
	size := strings.TrimPrefix(strings.ToLower(a.Name.V), "nvidia:")
	want, err := parseMemory(size)
	if err != nil || !strings.HasSuffix(strings.TrimSuffix(size, "+"), "b") {
		return []field.AcceleratorChoice{a}
	}
	var models []field.AcceleratorChoice
	for _, model := range r.catalog.Accelerators() {
		if !model.TPU && (model.MemoryGiB == want.N || !want.Exact && model.MemoryGiB > want.N) {
			models = append(models, field.AcceleratorChoice{Name: job.Imply(model.Name, a.Name.At, a.Name.V), Count: a.Count})
		}
	}
	if len(models) == 0 {
		return []field.AcceleratorChoice{a}
	}
	return models
}

func parseCPUs(text string) (job.Amount, error) {
	text, atLeast := strings.CutSuffix(strings.TrimSpace(text), "+")
	n, err := unit.Positive(text)
	if err != nil {
		return job.Amount{}, errors.New("a number such as 4, or 4+ for at least 4")
	}
	return job.Amount{N: n, Exact: !atLeast}, nil
}

func parseMemory(text string) (job.Amount, error) {
	text, atLeast := strings.CutSuffix(strings.TrimSpace(text), "+")
	text, perCPU := strings.CutSuffix(text, "x")
	gib, err := unit.GiB(text)
	if err != nil {
		return job.Amount{}, errors.New("a size such as 32, 32+, 16GB+ or 4x")
	}
	return job.Amount{N: gib, Exact: !atLeast && !perCPU, PerCPU: perCPU}, nil
}
