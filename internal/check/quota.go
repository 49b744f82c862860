package check

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

const quotaLimitRule = "quota/limit"

func quotaRules() []Rule {
	return []Rule{{
		ID: quotaLimitRule, Summary: "what must run at once is more than a quota's limit",
		Detail: "Jobs that start together are added up: GPUs, vCPUs by family, disks, VMs and addresses, in the region and globally. " +
			"Vertex AI has quotas of its own. It is an error only if no allowed region, machine or alternative has room; a quota that the account does not hold is unknown, not zero.",
		Group: overLimit,
	}, {
		ID: "quota/in-use", Summary: "the job has to wait for quota that is in use",
		Detail: "The limit is high enough, but other work holds the quota now, or another job of the group may still hold it.",
		Group:  inUse,
	}, {
		ID: "quota/parallelism", Summary: "quota allows fewer machines than the parallelism asks for",
		Detail: "The job runs, but narrower and for longer.",
		Group:  narrow,
	}, {
		ID: "quota/unlisted-region", Summary: "the only regions that may have room are those that the account does not list",
		Detail: "Every region for which the quota is known is short, so the job depends on one that nobody has looked at.",
		Group:  unlistedRegion,
	}, {
		ID: "quota/spot", Summary: "Spot VMs are assumed to draw on standard quota",
		Detail: "They do until a project asks for preemptible quota, and never after. A preemptible limit of 0 does not say which is the case.",
		Group:  spotGuess,
	}}
}

func overLimit(p *Pass) {
	for _, line := range p.graded(quota.Over, quota.MaybeOver) {
		use := p.blame(line, line.Limit.Max)
		if p.placement.planner.GaveUp {
			p.Warn(use.At, "no way was found to fit the jobs into the quota together, though there are too many ways to try them all; %s is one that is short", quotaName(line.Key)).
				WithRemedy("give each job fewer alternatives, which makes the verdict certain")
			p.NotChecked("quota", "whether some other mix of the jobs' alternatives fits")
			continue
		}
		f := p.Report(ErrorIf(line.Grade == quota.Over && p.placement.certain), use.At, "%s, and the limit of %s is %s: %s short",
			demand(line), quotaName(line.Key), prose.Number(line.Limit.Max), prose.Number(line.Least-line.Limit.Max))
		switch {
		case line.Grade == quota.MaybeOver:
			f.Message += ", though " + line.Doubt()
		case p.placement.certain:
			f.Message += ", so it would be refused or never start"
		default:
			f.Message += ", so it has to go to another cloud or alternative"
		}
		p.waysToRoom(f, line, use)
	}
}

func inUse(p *Pass) {
	for _, line := range p.graded(quota.Waits, quota.MayWait) {
		use := p.blame(line, line.Limit.Free())
		f := p.Warn(use.At, "%s, and %s of %s are free in %s", demand(line), prose.Number(line.Limit.Free()), prose.Number(line.Limit.Max), quotaName(line.Key))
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
	slices.SortStableFunc(lines, func(a, b quota.Line) int { return cmp.Compare(a.Limit.Free()/a.Wanted, b.Limit.Free()/b.Wanted) })
	var told []string
	for _, line := range lines {
		use := slices.MaxFunc(line.Uses, func(a, b quota.Use) int { return cmp.Compare(a.Wanted()-a.Least(), b.Wanted()-b.Least()) })
		j := use.Offer.Request.Job
		if p.job = j.Name; slices.Contains(told, j.Name) {
			continue
		}
		told = append(told, j.Name)
		least, wanted := use.Offer.Machines()
		spare := line.Limit.Free() - (line.Least - use.Least())
		machines := min(max(int(math.Floor(spare/use.Each))/least, 1)*least, wanted)
		if len(line.Uses) > 1 && machines == wanted {
			machines = max(int(float64(wanted)*line.Limit.Free()/line.Wanted), least)
		}
		p.Warn(j.Parallelism.At.Or(j.Tasks.At, use.At), "%s has room for %d of the %s that %s asks for, so it runs about %s times as long",
			quotaName(line.Key), machines, prose.Count(wanted, "machine"), j.Name, prose.Number(math.Round(10*float64(wanted)/float64(machines))/10)).
			WithRemedy("lower the parallelism, or ask Google to raise %s to %s", line.Metric, prose.Number(line.Wanted+line.Limit.Used))
	}
}

func unlistedRegion(p *Pass) {
	for _, line := range p.graded(quota.Unknown) {
		var short []string
		hasRoom := false
		for _, place := range line.Uses[0].Offer.Request.Places {
			if limit, known := p.Account.Limit(line.Metric, place.Region.Name); known && limit.Max < line.Least {
				short = append(short, place.Region.Name)
			} else if known {
				hasRoom = true
			}
		}
		if len(short) > 0 && !hasRoom {
			use := p.blame(line, 0)
			p.Warn(use.At, "%s, and %s is too low in %s; the job is placed in %s only because nothing is known of it there",
				demand(line), line.Metric, prose.Some(short, 3), line.Region).
				WithRemedy("add the quota of %s to the account file", line.Region)
		}
	}
}

func spotGuess(p *Pass) {
	for _, line := range p.graded(quota.Fits, quota.Narrow, quota.Waits, quota.MayWait) {
		for _, use := range line.Uses {
			if use.Guess != "" {
				p.job = use.Offer.Request.Job.Name
				p.Report(Note, use.Offer.Request.Mode.At, "%s, so this counts on %s; that is a guess, and wrong if the project has ever asked for preemptible quota", use.Guess, line.Metric)
			}
		}
	}
}

// blame returns the use that takes a line past its room, and makes its job the one reported on.
func (p *Pass) blame(line quota.Line, room float64) quota.Use {
	var total float64
	use := line.Uses[0]
	for _, use = range line.Uses {
		if total += use.Least(); total > room {
			break
		}
	}
	p.job = use.Offer.Request.Job.Name
	return use
}

// demand words a line's least demand: "train and eval need 2 L4 GPUs at once".
func demand(line quota.Line) string {
	var jobs, models []string
	for _, use := range line.Uses {
		if name := use.Offer.Request.Job.Name; !slices.Contains(jobs, name) {
			jobs = append(jobs, name)
		}
		if use.Resource == quota.GPU && !slices.Contains(models, use.Offer.Accelerator.String()) {
			models = append(models, use.Offer.Accelerator.String())
		}
	}
	first := line.Uses[0]
	amount := prose.Count(line.Least, string(first.Resource))
	switch {
	case len(models) == 1:
		amount = prose.Count(line.Least, models[0]+" GPU") + from(first.Offer.Request.Accelerator)
	case first.Resource == quota.Disk:
		amount = prose.Number(line.Least) + " GB of disk" + from(first.Offer.Disks()[0].GiB)
	case first.Resource == quota.VCPU && len(line.Uses) == 1:
		amount += " on " + first.Offer.Machine.Name + from(first.Offer.Request.Machine)
	}
	if len(jobs) > 1 {
		return prose.Some(jobs, 4) + " need " + amount + " at once"
	}
	return jobs[0] + " needs " + amount
}

func quotaName(key quota.Key) string {
	if key.Region == "" {
		return key.Metric.String()
	}
	return key.Metric.String() + " in " + key.Region
}

func increase(line quota.Line) string {
	return fmt.Sprintf("ask Google to raise the quota to %s", prose.Number(math.Ceil(line.Least+line.Limit.Used)))
}
