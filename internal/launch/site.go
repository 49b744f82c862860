package launch

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
)

const (
	maxPlacements   = 12
	defaultFailover = 10 * time.Minute
	// companionSlack covers the time in which the others wait for machines and start.
	companionSlack = time.Hour
)

// Site is where on Google Cloud a group may go.
type Site struct {
	Catalog *catalog.Catalog
	Project string
	// Ranked are the placements that the check allows, best first.
	Ranked    []plan.Placement
	Stockouts []ledger.Stockout
	Pipelines map[*job.Job]*job.Group
	Traits    engine.Traits
	// Asked returns what a job asks for, which is sent as it is written where nothing is ranked.
	Asked func(*job.Job) *offering.Request
}

// Place gives a group's specs their project, their first placement and those that they may move to.
func (s Site) Place(specs []engine.JobSpec, g *job.Group) error {
	for i, j := range g.Jobs {
		if err := toCloud(&specs[i], g, j, s.Project); err != nil {
			return err
		}
	}
	placements := s.shortlist(g, specs)
	for i, j := range g.Jobs {
		spec := &specs[i]
		for _, placed := range placements {
			p := placement(s.Catalog, placed, j, spec.Job.Cloud.Native != nil)
			if spec.Job.Cloud.Native != nil && len(j.Pools[0].Options) > 1 {
				p.Rate = s.dearest(j, p.Region)
			}
			spec.Placements = append(spec.Placements, p)
		}
		var asked engine.Needs
		if len(placements) > 0 {
			choice := choiceFor(placements[0], j)
			asked = needs(choice.Request, choice.Count)
		} else {
			request := s.Asked(j)
			p, err := unplanned(spec, request)
			if err != nil {
				return err
			}
			spec.Placements, asked = []engine.Placement{p}, needs(request, p.Count)
		}
		if j.Engine == job.Dataflow {
			s.placePipeline(spec, j)
		} else {
			asked.MemoryGiB = cmp.Or(asked.MemoryGiB, spec.Job.Needs.MemoryGiB)
			spec.Job.Needs = asked
		}
		if spec.Placements[0].Region == "" {
			return fmt.Errorf("the region of %s is not known; pass --region", j.Name)
		}
		spec.FailoverAfter = g.FailoverAfter.Or(defaultFailover)
		spec.Place(0)
	}
	limitCompanions(specs)
	return nil
}

// shortlist keeps the best of each region and set of accelerators, as a stock-out seldom spares the next size.
// It tries last what was just found out of stock.
func (s Site) shortlist(g *job.Group, specs []engine.JobSpec) []plan.Placement {
	var wet, dry []plan.Placement
	var home *offering.Region
	seen := map[string]bool{}
	subnet := regexp.MustCompile(`regions/([a-z0-9-]+)/subnetworks/`).FindStringSubmatch(g.Subnetwork.V + string(specs[0].Job.Cloud.Native))
	for _, p := range s.Ranked {
		region, isDry := p.Choices[0].Region, false
		parts := []string{region.Name}
		for _, choice := range p.Choices {
			parts = append(parts, choice.AcceleratorName())
			isDry = isDry || slices.ContainsFunc(s.Stockouts, func(d ledger.Stockout) bool {
				return d.Region == choice.Region.Name && d.Machine == choice.Machine.Name
			})
		}
		key := strings.Join(parts, " ")
		if seen[key] || subnet != nil && subnet[1] != region.Name || len(seen) > 0 && !mayMove(home, p) {
			continue
		}
		home = cmp.Or(home, region)
		if seen[key] = true; isDry {
			dry = append(dry, p)
		} else {
			wet = append(wet, p)
		}
	}
	all := slices.Concat(wet, dry)
	return all[:min(len(all), maxPlacements)]
}

// mayMove reports whether a run may leave its best region for a placement: one that is confirmed,
// and in the same country unless the user has named the regions.
func mayMove(from *offering.Region, to plan.Placement) bool {
	region := to.Choices[0].Region
	isNamed := slices.ContainsFunc(to.Choices, func(c plan.Choice) bool {
		return slices.ContainsFunc(c.Request.Named, func(name job.Value[string]) bool { return name.Origin == job.Written })
	})
	return to.Tier != plan.Doubtful && !region.Restricted && (isNamed || region.Jurisdiction() == from.Jurisdiction())
}

// dearest prices a request that lets the service choose among machines.
func (s Site) dearest(j *job.Job, region string) (rate float64) {
	for _, placed := range s.Ranked {
		if p := placement(s.Catalog, placed, j, true); p.Region == region {
			rate = max(rate, p.Rate)
		}
	}
	return rate
}

func choiceFor(placed plan.Placement, j *job.Job) plan.Choice {
	return placed.Choices[slices.IndexFunc(placed.Choices, func(c plan.Choice) bool { return c.Request.Job == j })]
}

// needs returns what a task asks for in so many words.
func needs(r *offering.Request, gpus float64) (n engine.Needs) {
	if r.CPUs.Origin == job.Written {
		n.CPUs = r.CPUs.V.N
	}
	if r.Memory.Origin == job.Written {
		n.MemoryGiB = r.Memory.V.For(max(n.CPUs, 1))
	}
	n.GPUs = gpus
	return n
}

// limitCompanions ends them with their group even if nobody is there, wherever the others' timeouts say how long that is.
func limitCompanions(specs []engine.JobSpec) {
	seconds := companionSlack.Seconds()
	for _, spec := range specs {
		if spec.Companion {
			continue
		} else if spec.Timeout == 0 {
			return
		}
		seconds += spec.Timeout.Seconds() * float64(1+spec.Retries) * math.Ceil(float64(spec.Job.Tasks)/float64(spec.Slots))
	}
	for i := range specs {
		if specs[i].Companion {
			specs[i].Limit = time.Duration(min(seconds, 1e9)) * time.Second
		}
	}
}
