package launch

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

// unplanned places a job for which the search found nothing: it names what the catalog lacks, or has a fault that is ignored.
// The service gets the hardware as it is written, and judges it. What cannot be written so is refused, and never left out.
func unplanned(spec *engine.JobSpec, r *offering.Request) (engine.Placement, error) {
	j := r.Job
	p := engine.Placement{Parallelism: j.Width(), Rate: j.Rate.V, OnDemandRate: j.Rate.V}
	if spec.Job.Cloud.Native != nil || r.Group.Via == job.ViaBeam {
		// The request or the command is sent whole, and needs only an address.
		p.Region, _ = whereTo(slices.Concat([]job.Value[string]{r.Group.Endpoint}, r.Named))
		return p, nil
	}
	if err := unwritable(r); err != nil {
		return p, err
	}
	p.Region, p.Zones = whereTo(r.Named)
	p.Machine, p.Mode, p.Nodes, p.TasksPerMachine = r.Machine.V, r.Purchase(), r.Pool.NodeCount(), j.Sharing()
	if m := r.Type; m != nil {
		p.Machine, p.VCPUs, p.MemoryGiB = m.Name, float64(m.VCPUs), m.MemoryGiB
	}
	if len(r.Disks) > 0 {
		if p.DiskGiB = r.Disks[0].GiB.V; r.Disks[0].Type.Origin == job.Written {
			p.DiskType = r.Disks[0].Type.V
		}
	}
	p.Accelerator, p.Count = acceleratorAsWritten(r)
	isBuiltIn := r.Type != nil && r.Model != nil && r.Type.Accelerator == r.Model.Name && r.Type.Count == p.Count
	p.Attached = p.Accelerator != "" && !isBuiltIn
	return p, nil
}

// unwritable says why a request cannot be sent without the catalog's help.
func unwritable(r *offering.Request) error {
	refuse := func(at source.Span, why, remedy string) error {
		return source.Errorf(at.Or(r.Span(), r.Job.At), "%s is not sent, as %s", r.Job.Name, why).WithRemedy(remedy)
	}
	// Dataflow has a worker of its own choice, and Batch finds a machine for some vCPUs and memory.
	hasSize := r.CPUs.Given() || r.Memory.Given()
	serviceChooses := !r.Accelerator.Given() && !r.Arch.Given() && (r.Job.Engine == job.Batch || r.Job.Engine == job.Dataflow && !hasSize)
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
func acceleratorAsWritten(r *offering.Request) (name string, count float64) {
	switch {
	case r.Model == nil && !r.Accelerator.Known():
		return "", 0
	case r.Model == nil:
		return r.Accelerator.V, math.Ceil(r.Count.Or(1))
	case r.Job.Service == catalog.Vertex:
		name = r.Model.Names[catalog.VertexName]
	default:
		name = r.Model.Names[catalog.ComputeName]
	}
	if count = r.Number; r.Type == nil || r.Type.Count != count {
		count = max(math.Ceil(count), 1)
	}
	return cmp.Or(name, r.Accelerator.V, r.Model.Name), count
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
		region, zones, isWhole = parts[1], append(zones, parts[0]), isWhole || parts[2] == ""
	}
	if isWhole {
		return region, nil
	}
	return region, zones
}
