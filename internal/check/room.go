package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// waysToRoom gives its remedies to a line that is over its limit.
func (p *Pass) waysToRoom(f *Finding, line quota.Line, use quota.Use) {
	var ways []string
	lead := ""
	if places := p.placesWithRoom(line); len(places) > 0 {
		var regions []string
		for _, place := range places {
			regions = append(regions, place.Region.Name)
		}
		ways = append(ways, "move to a region where the account has room: "+prose.Some(regions, 5))
		if a := (&alternative{Request: use.Offer.Request}); len(a.Named) == 1 && len(a.Places) == 1 {
			a.fixLocation(f, a.Named[0], a.locationNames(places))
		}
	} else {
		lead = "no region in the account has room: "
		ways = append(ways, p.onOtherCPUs(use)...)
	}
	fitsAlone := !slices.ContainsFunc(line.Uses, func(u quota.Use) bool { return u.Least() > line.Limit.Max })
	if fitsAlone && line.Uses[0].Offer.Request.Job != line.Uses[len(line.Uses)-1].Offer.Request.Job {
		ways = slices.Insert(ways, 0, "run the jobs one after another")
	}
	f.Remedy = lead + strings.Join(append(ways, increase(line)), "; or ")
}

// placesWithRoom returns, nearest first, the places where the whole group fits and the short quota is known to have room.
func (p *Pass) placesWithRoom(short quota.Line) []offering.Place {
	if short.Region == "" {
		return nil
	}
	places := slices.DeleteFunc(offering.Everywhere(p.Catalog), func(place offering.Place) bool {
		limit, known := p.Account.Limit(short.Metric, place.Region.Name)
		return !known || limit.Max < short.Least
	})
	if len(places) == 0 {
		return nil
	}
	together := *p.Group
	together.Spread = false
	var roomy []offering.Place
	for _, best := range plan.New(&together, p.placement.pools, p.Account, places).Best() {
		if best.Tier != plan.Doubtful {
			roomy = append(roomy, offering.Place{Region: best.Choices[0].Region, Zones: best.Choices[0].Zones})
		}
	}
	home, _ := p.Catalog.Locate(short.Region)
	return nearestFirst(home, roomy)
}

// onOtherCPUs prices a machine of the same size without accelerators, in place of those that are short, or of a family that is.
func (p *Pass) onOtherCPUs(use quota.Use) []string {
	o := use.Offer
	if !use.IsMain() {
		return nil
	}
	request := o.Request.With(func(res *job.Resources) {
		*res = job.Resources{
			Cloud: res.Cloud, Locations: res.Locations, Arch: job.Write(o.Machine.Arch, res.At),
			CPUs: job.Write(job.Amount{N: float64(o.Machine.VCPUs)}, res.At), Memory: job.Write(job.Amount{N: o.Machine.MemoryGiB}, res.At),
		}
		if o.Request.Purchase() == job.Spot {
			res.Mode = o.Request.Mode
		}
	})
	hasRoom := func(l quota.Line) bool {
		return l.Uses[0].IsMain() && l.Grade == quota.Fits && !l.Metric.Global && l.Metric != use.Metric
	}
	planner := plan.New(p.Group, []plan.Pool{{request}}, p.Account, nil)
	for _, placement := range planner.Rank() {
		cpu := placement.Choices[0]
		price := fmt.Sprintf("%s an hour for %s in %s", prose.Dollars(cpu.Price.Hourly), sized(cpu.Offer), cpu.Region.Name)
		switch {
		case !isPlain(cpu.Offer):
		case o.Accelerator != nil:
			return []string{"run " + o.Request.Job.Name + " on CPUs, at " + price}
		case slices.ContainsFunc(planner.Assess(placement.Choices), hasRoom):
			return []string{"use a family whose quota has room, at " + price}
		}
	}
	return nil
}
