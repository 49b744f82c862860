package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offer"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// waysToRoom words the remedies for a line that is over its limit.
func (p *pass) waysToRoom(line quota.Line, use quota.Use) string {
	var ways []string
	lead := ""
	if regions := p.regionsWithRoom(line); len(regions) > 0 {
		ways = append(ways, "move to a region where the account has room: "+prose.Some(regions, 5))
	} else {
		lead = "no region in the account has room: "
		ways = append(ways, p.onCPUs(use)...)
	}
	fitsAlone := !slices.ContainsFunc(line.Uses, func(u quota.Use) bool { return u.Least() > line.Limit.Max })
	if fitsAlone && line.Uses[0].Offer.Request.Job != line.Uses[len(line.Uses)-1].Offer.Request.Job {
		ways = slices.Insert(ways, 0, "run the jobs one after another")
	}
	return lead + strings.Join(append(ways, increase(line)), "; or ")
}

// regionsWithRoom returns, cheapest first, the regions where the whole group fits and the short quota is known to have room.
func (p *pass) regionsWithRoom(short quota.Line) []string {
	if short.Region == "" {
		return nil
	}
	places := slices.DeleteFunc(offer.Everywhere(p.Catalog), func(place offer.Place) bool {
		limit, known := p.Account.Limit(short.Metric, place.Region.Name)
		return !known || limit.Max < short.Least
	})
	if len(places) == 0 {
		return nil
	}
	together := *p.group
	together.Spread = false
	var regions []string
	for _, best := range plan.New(&together, p.placement.pools, p.Account, places).Best() {
		if best.Tier != plan.Doubtful {
			regions = append(regions, best.Choices[0].Region.Name)
		}
	}
	return regions
}

// onCPUs prices the job that lacks its accelerators on a machine of the same size without them.
func (p *pass) onCPUs(use quota.Use) []string {
	o := use.Offer
	if use.Resource != quota.GPU && use.Resource != quota.Chip && use.Resource != quota.Core {
		return nil
	}
	request := o.Request.With(func(res *job.Resources) {
		res.Machine, res.Accelerator, res.Topology, res.Count = job.Value[string]{}, job.Value[string]{}, job.Value[string]{}, job.Value[float64]{}
		res.CPUs = job.Write(job.Amount{N: float64(o.Machine.VCPUs)}, res.At)
		res.Memory = job.Write(job.Amount{N: o.Machine.MemoryGiB}, res.At)
		if res.Disks = nil; res.Purchase() != catalog.Spot {
			res.Mode = job.Value[catalog.Mode]{}
		}
	})
	best := plan.New(p.group, []plan.Pool{{request}}, p.Account, nil).Best()
	if len(best) == 0 || best[0].Tier == plan.Doubtful {
		return nil
	}
	cpu := best[0].Choices[0]
	return []string{fmt.Sprintf("run %s on CPUs, at %s an hour for %s in %s", o.Request.Job.Name, prose.Dollars(cpu.Price.Hourly), sized(cpu.Offer), cpu.Region.Name)}
}
