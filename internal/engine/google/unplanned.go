package google

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
)

// takeAsWritten places a job for which the search found nothing: it names what the catalog lacks, or has a fault that is ignored.
// The service gets the hardware as it is written, and decides. What cannot be written so is refused, and never left out.
func (s Placer) takeAsWritten(spec *engine.JobSpec, c *catalog.Catalog, r *offering.Request) error {
	j := r.Job
	spec.Placements = []engine.Placement{{Parallelism: j.Width(), Rate: j.Rate.V, OnDemandRate: j.Rate.V}}
	p := &spec.Placements[0]
	if !r.Group.IsPortable() {
		// The request or the command is sent whole, and needs only an address.
		p.Region, _ = whereTo(slices.Concat([]job.Value[string]{r.Group.Endpoint}, r.Named))
		setNeeds(&spec.Job.Needs, r, 0)
		return nil
	}
	if err := s.unwritable(r); err != nil {
		return err
	}
	p.Region, p.Zones = whereTo(r.Named)
	p.Machine, p.Mode = r.Machine.V, r.Purchase()
	p.Nodes, p.TasksPerMachine = r.Pool.NodeCount(), j.Sharing()
	if m := r.Type; m != nil {
		p.Machine, p.VCPUs, p.MemoryGiB = m.Name, float64(m.VCPUs), m.MemoryGiB
	}
	if len(r.Disks) > 0 {
		p.DiskGiB = r.Disks[0].GiB.V
		if r.Disks[0].Type.Stated() {
			p.DiskType = r.Disks[0].Type.V
		}
	}
	s.acceleratorAsWritten(c, p, r)
	setNeeds(&spec.Job.Needs, r, p.Count)
	return nil
}

// unwritable says why a request cannot be sent without the catalog's help.
func (s Placer) unwritable(r *offering.Request) error {
	refuse := func(at source.Span, why, remedy string) error {
		return source.Errorf(at.Or(r.Span(), r.Job.At), "%s is not sent, as %s", r.Job.Name, why).WithRemedy(remedy)
	}
	serviceChooses := !r.Accelerator.Given() && !r.Arch.Given() && s.Chooses != nil && s.Chooses(r)
	isUnknown := func(d job.Disk) bool { return d.Type.Origin == job.Unknown || d.GiB.Origin == job.Unknown }
	switch {
	case r.Elsewhere.Given():
		return refuse(r.Elsewhere.At, "its machine is defined by "+r.Elsewhere.V, "launch it with its own tool")
	case !r.Complete() || slices.ContainsFunc(r.Disks, isUnknown):
		return refuse(r.Span(), "some of its hardware is left as a placeholder", "write the value")
	case r.MaxHourly.Known():
		return refuse(r.MaxHourly.At, "no machine for it is known to be that cheap", "raise max_hourly_cost, or leave it out")
	case r.Model != nil && r.Model.TPU:
		return refuse(r.Accelerator.At, "no slice of these TPUs was found for it", "`gonogo plan` says why")
	case !r.Machine.Known() && !serviceChooses:
		return refuse(r.Span(), "no machine type was found for what it asks", "name the machine type; `gonogo plan` says why none was found")
	}
	return nil
}

// acceleratorAsWritten uses the service's spelling of a model that the catalog has.
func (s Placer) acceleratorAsWritten(c *catalog.Catalog, p *engine.Placement, r *offering.Request) {
	if r.Model == nil {
		if r.Accelerator.Known() {
			p.Accelerator, p.Count, p.Attached = r.Accelerator.V, math.Ceil(r.Count.Or(1)), true
		}
		return
	}
	p.Accelerator, p.Count = r.Model.Names[catalog.ComputeName], r.Number
	if s.Respell != nil {
		s.Respell(c, p, r.Model, nil)
	}
	p.Accelerator = cmp.Or(p.Accelerator, r.Accelerator.V, r.Model.Name)
	if r.Type == nil || r.Type.Count != p.Count {
		p.Count = max(math.Ceil(p.Count), 1)
	}
	p.Attached = r.Type == nil || r.Type.Accelerator != r.Model.Name || r.Type.Count != p.Count
}

// whereTo returns the first region that is named, and its zones unless all of it is allowed. It may be newer than the catalog.
func whereTo(names []job.Value[string]) (region string, zones []string) {
	location := regexp.MustCompile(`^([a-z]+-[a-z]+\d+)(-\w+)?$`)
	isWhole := false
	for _, name := range names {
		parts := location.FindStringSubmatch(strings.ToLower(name.V))
		if parts == nil || cmp.Or(region, parts[1]) != parts[1] {
			continue
		}
		region = parts[1]
		zones = append(zones, parts[0])
		isWhole = isWhole || parts[2] == ""
	}
	if isWhole {
		return region, nil
	}
	return region, zones
}
