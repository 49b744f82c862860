package preflight

import (
	"cmp"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// planOnCluster gives the placement that a run asks for, and for a lone job the others that would do.
func planOnCluster(p *Plan, g *job.Group, checked check.Result, top int) {
	if checked.Blocked() {
		return
	}
	var best []plan.Fit
	for _, j := range g.Jobs {
		best = append(best, checked.Fits(j)[0])
	}
	p.Placements = []Placement{onNodes(best)}
	for _, other := range checked.Fits(g.Jobs[0])[1:] {
		switch {
		case len(g.Jobs) > 1 || !other.Fits() || len(other.Nodes) == 0:
		case len(p.Placements) == top:
			p.More++
		default:
			p.Placements = append(p.Placements, onNodes([]plan.Fit{other}))
		}
	}
	p.Notes = append(p.Notes, "the cluster's scheduler chooses the nodes, and the tasks at once are those of an empty cluster; --engine batch prices the job on Google Cloud")
}

// onNodes costs only what the jobs' rates say.
func onNodes(fittings []plan.Fit) Placement {
	p := Placement{HourlyUSD: new(0.0), Caveats: []string{}}
	for _, f := range fittings {
		hourly := f.Job.Rate.V * float64(f.AtOnce())
		*p.HourlyUSD += hourly
		placed := PlacedJob{
			Name: f.Job.Name, Machine: "the " + string(f.Job.Engine) + " cluster", Accelerator: cmp.Or(f.Demand.Model, f.Seat.GPU), Count: f.Demand.GPUs,
			Zones: []string{}, Machines: f.Demand.Nodes, MachineHourlyUSD: &hourly, TasksAtOnce: f.AtOnce(), Cluster: f.Job.Engine,
		}
		if placed.Count > 0 {
			placed.Accelerator = cmp.Or(placed.Accelerator, job.AnyGPU)
		}
		if f.Partition != nil {
			placed.Partition = f.Partition.Name
		}
		if f.Lack == plan.NoLack && len(f.Nodes) > 0 {
			largest := slices.MaxFunc(f.Nodes, func(a, b account.Node) int { return cmp.Compare(a.CPUs, b.CPUs) })
			var count int
			for _, n := range f.Nodes {
				count += n.Number()
			}
			if placed.Machine = cmp.Or(largest.Name, "one node"); count > 1 {
				placed.Machine = prose.Count(count, "node")
			}
			placed.VCPUs, placed.MemoryGiB = largest.CPUs, math.Round(float64(largest.Memory)*10)/10
		}
		p.Jobs = append(p.Jobs, placed)
	}
	return p
}
