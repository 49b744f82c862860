package jobfile

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var resourceKeys = strings.Fields("accelerator cpus memory disk disk_type spot provisioning machine nodes arch")

func (r reader) pool(n *source.Node, at source.Span, regions []job.Value[string]) *job.Pool {
	r.Keys(n, "resources", resourceKeys...)
	atLeast := func(n float64) job.Amount { return job.Amount{N: n} }
	base := &job.Resources{
		At: n.Span().Or(at), Locations: regions,
		Machine: r.Name(n, "machine"),
		Arch:    job.Convert(field.Get(r.Reader, n, "arch", field.OneOf("amd64", "arm64", "x86_64", "aarch64")), goArch),
		CPUs:    job.Convert(field.Get(r.Reader, n, "cpus", unit.Positive), atLeast),
		Memory:  job.Convert(field.Get(r.Reader, n, "memory", unit.GiB), atLeast),
		Mode:    r.mode(n),
	}
	disk := job.Disk{Type: r.Name(n, "disk_type"), GiB: field.Get(r.Reader, n, "disk", unit.GiB)}
	if disk.Type.Given() || disk.GiB.Given() {
		base.Disks = []job.Disk{disk}
	}

	pool := &job.Pool{Nodes: field.Get(r.Reader, n, "nodes", unit.Count)}
	for _, a := range r.Accelerators(n.Get("accelerator"), "accelerator") {
		option := base.Clone()
		if !strings.EqualFold(a.Name.V, "none") {
			option.Accelerator, option.Count = a.Name, a.Count
		}
		pool.Options = append(pool.Options, option)
	}
	if len(pool.Options) == 0 {
		pool.Options = []*job.Resources{base}
	}
	return pool
}

func goArch(name string) string {
	if name == "arm64" || name == "aarch64" {
		return offering.ARM64
	}
	return offering.AMD64
}

func (r reader) mode(n *source.Node) job.Value[job.Mode] {
	spot := r.Spot(n, "spot")
	modes := field.OneOf(string(job.OnDemand), string(job.Spot), string(job.FlexStart), string(job.Reservation))
	mode := job.Convert(field.Get(r.Reader, n, "provisioning", modes), func(name string) job.Mode { return job.Mode(name) })
	if spot.Known() && mode.Known() && (spot.V == job.Spot) != (mode.V == job.Spot) {
		r.Fail(job.Contradiction, mode.At, "spot and provisioning disagree", "keep one of them")
	}
	return mode.Else(spot)
}
