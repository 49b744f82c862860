package offer

import (
	"cmp"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// Build is a shape that a request could be given.
type Build struct {
	offering.Shape
	Hosts int // machines for each node: above 1 only in a TPU slice
}

// Candidates returns every build to consider: of the named machine type, or else of each, custom ones too.
func (r Query) Candidates() []Build {
	if r.Model != nil && r.Model.TPU {
		if builds := r.slices(); len(builds) > 0 {
			return builds
		}
	}
	machines := []*offering.Machine{r.Type}
	if r.Type == nil {
		tasks := float64(r.Job.Sharing())
		memory := func(vcpus float64) float64 { return r.Memory.V.For(vcpus) * tasks }
		machines = slices.Concat(r.Catalog.Machines(), r.Catalog.CustomMachines(r.CPUs.V.N*tasks, memory))
	}
	builds := make([]Build, 0, len(machines))
	for _, m := range machines {
		switch {
		case r.Model == nil || !r.Model.Attachable || m.Accelerator != "":
			builds = append(builds, Build{r.Catalog.Bare(m), 1})
		case r.Number != 0:
			builds = append(builds, Build{offering.Shape{Machine: m, Accelerator: r.Model, Count: r.WholeNumber()}, 1})
		default:
			for _, count := range r.Model.Counts {
				builds = append(builds, Build{offering.Shape{Machine: m, Accelerator: r.Model, Count: count}, 1})
			}
		}
	}
	return builds
}

// WholeNumber returns the GPUs that a new machine needs: a share of one takes a whole one, unless it is sold.
func (r Query) WholeNumber() float64 {
	if r.Model == nil || slices.Contains(r.Model.Counts, r.Number) {
		return r.Number
	}
	return math.Ceil(r.Number)
}

func (r Query) slices() []Build {
	c := r.Catalog
	sizes := c.SlicesOf(r.Model, int(r.Number))
	if r.Number == 0 {
		sizes = c.Slices(r.Model)
	}
	var builds []Build
	for _, size := range sizes {
		m, _ := c.Machine(size.Machine)
		hosts := size.Machines
		viaVertex := r.Type == catalog.CloudTPU || r.Type == nil && r.Job.Service == catalog.Vertex
		if viaVertex && size.ViaCloudTPU() {
			m, hosts = catalog.CloudTPU, 1
		}
		if (r.Type == nil || r.Type == m) && (r.Number == 0 || r.Number == float64(size.Chips)) {
			shape := offering.Shape{Machine: m, Accelerator: c.Accelerator(size.Accelerator), Count: float64(size.Chips / hosts)}
			builds = append(builds, Build{shape, hosts})
		}
	}
	return builds
}

// Builds returns the candidates that pass every predicate. A predicate returns "" for those.
// Where there is none, nearest are those that got the furthest, and why is their reason.
func (r Query) Builds(lost offering.Tally) (builds, nearest []Build, why offering.Reason) {
	builds = r.Candidates()
	for _, predicate := range []func(Build) offering.Reason{r.Host, r.Lifecycle, r.Service, r.Architecture, r.Room, r.Storage, r.Sale} {
		// Filtering in place leaves builds untouched exactly when none passes.
		passed := builds[:0]
		for _, b := range builds {
			if reason := predicate(b); reason != "" {
				lost[reason]++
				why = reason
			} else {
				passed = append(passed, b)
			}
		}
		if len(passed) == 0 {
			return nil, builds, why
		}
		builds = passed
	}
	return builds, nil, ""
}

// slackGiB absorbs the rounding of the catalog's sizes to the MiB that the APIs count in.
const slackGiB = 1.0 / 1024

// maxTasksPerMachine is Batch's.
const maxTasksPerMachine = 20

// Host tests whether the machine can carry the accelerators.
func (r Query) Host(b Build) offering.Reason {
	m := b.Machine
	switch {
	case r.Model == nil && r.Type == nil && m.Accelerator != "" && r.Accelerator.Origin != job.Unknown:
		return offering.Unwanted
	case r.Model == nil:
		return ""
	case b.Accelerator == nil || !offering.SameModel(b.Accelerator, r.Model):
		return offering.NoAccelerator
	case !r.Model.Attachable && r.Number != 0 && b.Count*float64(b.Hosts) != r.WholeNumber():
		return offering.WrongCount
	case !r.Model.Attachable:
		return ""
	case !slices.Contains(r.Model.Families, m.Family):
		return offering.NoAccelerator
	}
	limit, ok := r.Catalog.HostLimit(r.Model, b.Count)
	switch {
	case !ok:
		return offering.WrongCount
	case !limit.Allows(m):
		return offering.HostTooLarge
	}
	return ""
}

// Lifecycle tests whether the hardware is still sold. A deprecated type is taken only by name.
func (r Query) Lifecycle(b Build) offering.Reason {
	status := b.Machine.Status
	if status == offering.Obsolete || status == offering.Deprecated && r.Type == nil ||
		b.Accelerator != nil && b.Accelerator.End.Passed(r.Day) {
		return offering.Retired
	}
	return ""
}

// Service tests whether the job's service takes the machine, with that many GPUs.
func (r Query) Service(b Build) offering.Reason {
	// Batch, left to choose, and Dataflow keep to whole cores.
	wholeCores := r.Type == nil && (r.Job.Supports.Pipelines || r.IsBatchRequest())
	if !r.Catalog.Accepts(r.Job.Service, b.Machine) || wholeCores && b.Machine.CoreShare > 0 {
		return offering.NotAccepted
	}
	if r.Job.Service == catalog.Vertex && b.Accelerator != nil {
		if counts, listed := r.Catalog.VertexCounts(b.Machine, b.Accelerator); listed && !slices.Contains(counts, b.Count) {
			return offering.NotAccepted
		}
	}
	return ""
}

// Architecture is amd64, unless the request says otherwise, or names a machine or an accelerator that does.
func (r Query) Architecture(b Build) offering.Reason {
	implied := r.Type != nil || r.Model != nil || r.Arch.Origin == job.Unknown
	if r.Arch.Known() && r.Arch.V != b.Machine.Arch || !r.Arch.Known() && !implied && b.Machine.Arch != offering.AMD64 {
		return offering.WrongArch
	}
	return ""
}

// Room tests whether the tasks that share a machine fit in it.
func (r Query) Room(b Build) offering.Reason {
	if cpus, memory := r.Fits(b.Machine); !cpus || !memory {
		return offering.WrongSize
	}
	return ""
}

// Fits tests each of a machine's two sizes. Sizes that Batch only assumes do not rule out a named type.
func (r Query) Fits(m *offering.Machine) (cpus, memory bool) {
	tasks, vcpus := float64(r.Job.Sharing()), float64(m.VCPUs)
	fits := func(want job.Value[job.Amount], have, slack float64) bool {
		need := want.V.For(vcpus) * tasks
		ignored := !want.Known() || m == catalog.CloudTPU || want.Origin == job.Implied && r.Type != nil
		return ignored || need <= have+slack && (!want.V.Exact || have <= need+slack)
	}
	return fits(r.CPUs, vcpus, 1e-9), fits(r.Memory, m.MemoryGiB, slackGiB)
}

// TasksPerMachine returns how many tasks share a machine. Only Batch packs them, and a machine that we choose is sized for one.
func (r Query) TasksPerMachine(m *offering.Machine) int {
	if r.Job.TasksPerMachine.Known() {
		return r.Job.Sharing()
	}
	ownGPU := r.Model != nil && !r.IsBatchRequest()
	if r.Job.Service != catalog.Batch || r.Type == nil || ownGPU || r.Pool.NodeCount() > 1 || !r.CPUs.Known() && !r.Memory.Known() {
		return 1
	}
	vcpus := float64(m.VCPUs)
	byCPU, byMemory := vcpus/r.CPUs.V.N, (m.MemoryGiB+slackGiB)/r.Memory.V.For(vcpus)
	return max(int(min(byCPU+1e-9, byMemory, maxTasksPerMachine, float64(r.Job.Width()))), 1)
}

// Storage tests whether the machine takes the disks.
func (r Query) Storage(b Build) offering.Reason {
	for _, disk := range r.Disks {
		if takes, doubtful := r.TakesDisk(b.Machine, disk); !takes && !doubtful {
			return offering.WrongDisk
		}
	}
	if !r.TakesLocalSSDs(b.Machine) {
		return offering.WrongDisk
	}
	return ""
}

// TakesDisk tests a network disk. A type that the catalog does not know is doubtful.
func (r Query) TakesDisk(m *offering.Machine, disk job.Disk) (takes, doubtful bool) {
	if !disk.Type.Stated() || disk.Type.V == catalog.LocalSSD {
		return true, false
	}
	support := r.Catalog.DiskSupport(m)
	if len(support.Types) == 0 || slices.Contains(support.Types, disk.Type.V) {
		return true, false
	}
	return false, slices.Contains(support.Doubtful, disk.Type.V) || !slices.Contains(r.Catalog.DiskTypes(), disk.Type.V)
}

// LocalSSDs returns how many devices the request adds, or 0 if a size is not known.
func (r Query) LocalSSDs() float64 {
	var devices float64
	for _, disk := range r.Disks {
		if disk.Type.V != catalog.LocalSSD {
			continue
		}
		if !disk.GiB.Known() {
			return 0
		}
		devices += max(math.Ceil(disk.GiB.V/catalog.LocalSSDGiB), 1)
	}
	return devices
}

// TakesLocalSSDs tests the number of local SSDs. Naming a type's bundled ones is how Batch mounts them.
func (r Query) TakesLocalSSDs(m *offering.Machine) bool {
	devices := r.LocalSSDs()
	return devices == 0 || m.LocalSSDGiB > 0 || slices.Contains(r.Catalog.LocalSSDCounts(m), devices)
}

// Sale tests whether the machine can be bought in the request's mode.
func (r Query) Sale(b Build) offering.Reason {
	mode := r.Purchase()
	isSold := b.Machine.Sold(mode) && (r.Job.Service != catalog.Vertex || r.vertexSells(b, mode))
	if !isSold && r.Mode.Origin != job.Unknown {
		return offering.NotSold
	}
	return ""
}

func (r Query) vertexSells(b Build, mode job.Mode) bool {
	if b.Accelerator == nil {
		return mode != job.FlexStart
	}
	if mode == job.FlexStart {
		gpu, isListed := r.Catalog.VertexGPU(b.Accelerator)
		return !isListed || gpu.FlexStart || !b.Accelerator.Attachable
	}
	isPod := b.Accelerator.TPU && (b.Hosts > 1 || b.Machine == catalog.CloudTPU && b.Count > 4)
	return mode != job.Spot || !isPod
}

// Presence returns where in a place the build can be created.
func (r Query) Presence(b Build, place offering.Place) offering.Presence {
	p := r.Catalog.Presence(b.Shape, place.Region).Within(place.Zones)
	if b.Accelerator != nil && r.LocalSSDs() > 0 {
		p = p.Within(r.Catalog.LocalSSDZones(b.Shape, place.Region))
	}
	// Vertex AI's lists disagree with each other and with Compute Engine's, so only a GPU that all lack is surely missing.
	switch {
	case r.Job.Service != catalog.Vertex:
	case r.Catalog.VertexLacks(b.Accelerator, place.Region):
		return offering.Presence{Maybe: p.Any()}
	case p.Sure == 0:
		return offering.Presence{Maybe: cmp.Or(p.Maybe, place.Zones)}
	}
	return p
}
