package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
	"github.com/gonogo-run/gonogo/internal/source"
)

func overLimit(p *Pass) {
	for _, line := range p.graded(quota.Over, quota.MaybeOver) {
		use := p.blame(line, line.Limit.Max)
		if p.placement.planner.GaveUp {
			p.Warn(asker(use), "no way was found to fit the jobs into the quota together, though there are too many ways to try them all; %s is one that is short", line.MetricKey).
				WithRemedy("give each job fewer alternatives, which makes the verdict certain")
			p.NotChecked("quota", "whether some other mix of the jobs' alternatives fits")
			continue
		}
		f := p.Report(ErrorIf(line.Grade == quota.Over && p.placement.certain), asker(use), "%s, and the limit of %s is %s: %s short",
			demand(line), line.MetricKey, prose.Number(line.Limit.Max), prose.Number(line.Least-line.Limit.Max))
		switch {
		case line.Grade == quota.MaybeOver:
			f.Message += ", though " + line.Doubt()
		case p.placement.certain:
			f.Message += ", so it would be refused or never start"
		default:
			f.Message += ", so it has to go to another cloud or alternative"
		}
		p.offerRemedies(f, line, use)
	}
}

func inUse(p *Pass) {
	for _, line := range p.graded(quota.Waits, quota.MayWait) {
		use := p.blame(line, line.Limit.Free())
		f := p.Warn(asker(use), "%s, and %s of %s are free in %s",
			demand(line), prose.Number(line.Limit.Free()), prose.Number(line.Limit.Max), line.MetricKey)
		if line.Grade == quota.MayWait {
			f.Message = "if their runs overlap, " + f.Message + ", so one waits for the other"
			f.WithRemedy("order them with after, or %s", increase(line))
		} else {
			f.Message += fmt.Sprintf(", so it cannot start until other work frees %s more", prose.Number(line.Least-line.Limit.Free()))
			f.WithRemedy("stop what holds the quota, or %s", increase(line))
		}
	}
}

// narrow reports only the tightest quota of each job.
func narrow(p *Pass) {
	lines := p.graded(quota.Narrow)
	slices.SortStableFunc(lines, func(a, b quota.Peak) int { return cmp.Compare(a.Limit.Free()/a.Wanted, b.Limit.Free()/b.Wanted) })
	var told []string
	for _, line := range lines {
		use := slices.MaxFunc(line.Uses, func(a, b quota.Use) int { return cmp.Compare(a.Wanted()-a.Least(), b.Wanted()-b.Least()) })
		j := use.Job()
		p.job = j.Name
		if slices.Contains(told, j.Name) {
			continue
		}
		told = append(told, j.Name)
		least, wanted := use.Offering.MinMachines, use.Offering.Machines
		spare := line.Limit.Free() - (line.Least - use.Least())
		machines := min(max(int(math.Floor(spare/use.Each.V))/least, 1)*least, wanted)
		if len(line.Uses) > 1 && machines == wanted {
			machines = max(int(float64(wanted)*line.Limit.Free()/line.Wanted), least)
		}
		p.Warn(j.Parallelism.At.Or(j.Tasks.At, asker(use)), "%s has room for %d of the %s that %s asks for, so it runs about %s times as long",
			line.MetricKey, machines, prose.Count(wanted, "machine"), j.Name, prose.Number(math.Round(10*float64(wanted)/float64(machines))/10)).
			WithRemedy("lower the parallelism, or ask %s to raise %s to %s",
				line.Seller().Vendor(), line.Metric, prose.Number(line.Wanted+line.Limit.Used))
	}
}

func unlistedRegion(p *Pass) {
	for _, line := range p.graded(quota.Unknown) {
		var short []string
		hasRoom := false
		for _, place := range line.Uses[0].Offering.Request.Places {
			if limit, known := p.limitIn(line, place); known && limit.Max < line.Least {
				short = append(short, place.Region.Name)
			} else if known {
				hasRoom = true
			}
		}
		if len(short) > 0 && !hasRoom {
			use := p.blame(line, 0)
			p.Warn(asker(use), "%s, and %s is too low in %s; the job is placed in %s only because nothing is known of it there",
				demand(line), line.Metric, prose.Some(short, 3), line.Region).
				WithRemedy("add the quota of %s to the account file", line.Region)
		}
	}
}

// limitIn returns what the account says of a line's quota in another place.
func (p *Pass) limitIn(line quota.Peak, place offering.Place) (offering.Limit, bool) {
	return p.limits[line.Seller().Name()].Limit(line.Metric, place.Region.Name)
}

// asker returns the part of the request that asks for a quota.
func asker(use quota.Use) source.Span { return use.Each.At.Or(use.Offering.Request.Span()) }

// blame returns the use that takes a line past its room, and makes its job the one reported on.
func (p *Pass) blame(line quota.Peak, room float64) quota.Use {
	var total float64
	use := line.Uses[0]
	for _, use = range line.Uses {
		total += use.Least()
		if total > room {
			break
		}
	}
	p.job = use.Job().Name
	return use
}

// demand words a line's least demand: "train and eval need 2 L4 GPUs at once".
func demand(line quota.Peak) string {
	var jobs, models []string
	for _, use := range line.Uses {
		jobs = prose.Add(jobs, use.Job().Name)
		if use.Resource == offering.GPU {
			models = prose.Add(models, use.Offering.Accelerator.String())
		}
	}
	first := line.Uses[0]
	amount := prose.Count(line.Least, string(first.Resource))
	switch {
	case len(models) == 1:
		amount = prose.Count(line.Least, models[0]+" GPU") + first.Offering.Request.Accelerator.Provenance()
	case first.Resource == offering.Disk:
		amount = prose.Number(line.Least) + " GB of disk" + first.Each.Provenance()
	case first.Resource == offering.VCPU && len(line.Uses) == 1:
		amount += " on " + first.Offering.Machine.Name + first.Offering.Request.Machine.Provenance()
	}
	if len(jobs) > 1 {
		return prose.Some(jobs, 4) + " need " + amount + " at once"
	}
	return jobs[0] + " needs " + amount
}

func increase(line quota.Peak) string {
	return fmt.Sprintf("ask %s to raise the quota to %s", line.Seller().Vendor(), prose.Number(math.Ceil(line.Least+line.Limit.Used)))
}

// offerRemedies gives its remedies to a line that is over its limit.
func (p *Pass) offerRemedies(f *Finding, line quota.Peak, use quota.Use) {
	var ways []string
	lead := ""
	if places := p.placesWithRoom(line); len(places) > 0 {
		regions := prose.Names(places, func(place offering.Place) string { return place.Region.Name })
		ways = append(ways, "move to a region where the account has room: "+prose.Some(regions, 5))
		if r := use.Offering.Request; len(r.Named) == 1 && len(r.Places) == 1 {
			f.Move(r, r.Named[0], r.LocationNames(places))
		}
	} else {
		lead = "no region in the account has room: "
		ways = append(ways, p.onOtherCPUs(use)...)
	}
	fitsAlone := !slices.ContainsFunc(line.Uses, func(u quota.Use) bool { return u.Least() > line.Limit.Max })
	if fitsAlone && line.Uses[0].Job() != line.Uses[len(line.Uses)-1].Job() {
		ways = slices.Insert(ways, 0, "run the jobs one after another")
	}
	f.Remedy = lead + strings.Join(append(ways, increase(line)), "; or ")
}

// placesWithRoom returns, nearest first, the places where the whole group fits and the short quota is known to have room.
func (p *Pass) placesWithRoom(short quota.Peak) []offering.Place {
	if short.Region == "" {
		return nil
	}
	places := slices.DeleteFunc(offering.Everywhere(short.Seller()), func(place offering.Place) bool {
		limit, known := p.limitIn(short, place)
		return !known || limit.Max < short.Least
	})
	if len(places) == 0 {
		return nil
	}
	together := *p.Group
	together.Spread = false
	pools := make([]plan.Candidates, len(p.placement.pools))
	for i, requests := range p.placement.pools {
		for _, r := range requests {
			if r.SellerName() == short.Seller().Name() {
				pools[i] = append(pools[i], r.Offerings(places, offering.Tally{})...)
			}
		}
	}
	var roomy []offering.Place
	for _, best := range plan.New(&together, pools, p.limits).Best() {
		if best.Tier != plan.Doubtful {
			roomy = append(roomy, offering.Place{Region: best.Choices[0].Region, Zones: best.Choices[0].Zones})
		}
	}
	home, _ := short.Seller().Locate(short.Region)
	return offering.NearestFirst(home, roomy)
}

// onOtherCPUs prices a machine of the same size without accelerators, in place of those that are short, or of a family that is.
func (p *Pass) onOtherCPUs(use quota.Use) []string {
	o := use.Offering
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
	hasRoom := func(l quota.Peak) bool {
		return l.Uses[0].IsMain() && l.Grade == quota.Fits && !l.Metric.Global && l.Metric.String() != use.Metric.String()
	}
	planner := plan.New(p.Group, []plan.Candidates{request.Offerings(request.Places, offering.Tally{})}, p.limits)
	for _, placement := range planner.Rank() {
		cpu := placement.Choices[0]
		price := fmt.Sprintf("%s an hour for %s in %s", prose.Dollars(cpu.Price.Hourly), cpu.WithSize(), cpu.Region.Name)
		switch {
		case !cpu.IsPlain():
		case o.Accelerator != nil:
			return []string{"run " + o.Request.Job.Name + " on CPUs, at " + price}
		case slices.ContainsFunc(planner.Assess(placement), hasRoom):
			return []string{"use a family whose quota has room, at " + price}
		}
	}
	return nil
}
