package google

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

const (
	maxPlacements   = 12
	defaultFailover = 10 * time.Minute
)

// Placer places jobs for one service. Its fields say how that differs from the others, and each may be left out.
type Placer struct {
	// Encode returns a job in the service's own format as its API takes it, and TimeLimit is the path there of the limit on one try.
	Encode    func(request *source.Node) ([]byte, error)
	TimeLimit string
	// Markup multiplies Compute Engine's prices.
	Markup float64
	// Respell writes an accelerator as the service does, where that is not as Compute Engine does. choice is nil if nothing was planned.
	Respell func(c *catalog.Catalog, p *engine.Placement, model *offering.Accelerator, choice *plan.Choice)
	// Chooses reports whether the service finds a machine itself for a request that names no type, accelerator or architecture.
	Chooses func(*offering.Request) bool
	// Adjust has the last word on a job's placements.
	Adjust func(*engine.JobSpec, *job.Job)
}

// Place gives a group's specs their project, their first placement and those that they may move to.
func (s Placer) Place(specs []engine.JobSpec, checked engine.Checked) (engine.Site, error) {
	g, c := checked.Group, catalog.In(checked.Facts.Catalog)
	project, err := checked.Project()
	if err != nil {
		return engine.Site{}, err
	}
	for i, j := range g.Jobs {
		if err := s.address(&specs[i], g, j, project); err != nil {
			return engine.Site{}, err
		}
	}
	ranked, _, _ := checked.Result.Rank()
	planned := shortlist(ranked, checked, specs[0].Job.Cloud)
	site := engine.Site{Name: "project " + project}
	for i, j := range g.Jobs {
		spec := &specs[i]
		if len(planned) > 0 {
			s.takePlanned(spec, j, c, planned, ranked)
		} else if err := s.takeAsWritten(spec, c, checked.Result.Destination(j).Request); err != nil {
			return site, err
		}
		if s.Adjust != nil {
			s.Adjust(spec, j)
		}
		if spec.Placements[0].Region == "" {
			return site, fmt.Errorf("the region of %s is not known; pass --region", j.Name)
		}
		spec.FailoverAfter = g.FailoverAfter.Or(defaultFailover)
		spec.Place(0)
		site.Tasks = append(site.Tasks, machines(c, spec.Placements[0]))
	}
	return site, nil
}

// address gives a job its project and its staging folder, and replaces its work with the service's own request if it is one.
func (s Placer) address(spec *engine.JobSpec, g *job.Group, j *job.Job, project string) (err error) {
	cloud := spec.Job.Cloud
	cloud.Project = project
	if cloud.Staging == "" && !j.Template.Given() {
		// A project of a domain is written example.com:name, and a bucket's name may not start with goog.
		bucket := "gonogo-" + strings.NewReplacer(":", "-", ".", "-", "google", "g").Replace(project)
		cloud.Staging = Storage + bucket
		cloud.OwnBucket = true
	}
	if g.IsPortable() || s.Encode == nil {
		return nil
	}
	// The service runs its own request, with its retries and its time limits.
	rounds := (j.TaskCount() + j.Width() - 1) / j.Width()
	*spec = engine.JobSpec{
		Job:   engine.TaskSpec{Name: j.Name, Tasks: 1, Cloud: cloud},
		Slots: 1, Stall: spec.Stall, Turns: rounds * (1 + j.Retries.V),
	}
	for _, limit := range j.Native.Find(s.TimeLimit) {
		spec.OwnTimeout, _ = time.ParseDuration(limit.Text) // the service refuses one that is malformed
	}
	cloud.Native, err = s.Encode(j.Native)
	return err
}

// shortlist keeps the best of each region and set of accelerators, as a stock-out seldom spares the next size.
// It tries last what was just found out of stock.
func shortlist(ranked []plan.Placement, checked engine.Checked, cloud *engine.Cloud) []plan.Placement {
	var inStock, outOfStock []plan.Placement
	var best *offering.Region
	seen := map[string]bool{}
	subnetPath := regexp.MustCompile(`regions/([a-z0-9-]+)/subnetworks/`)
	subnet := subnetPath.FindStringSubmatch(checked.Group.Subnetwork.V + string(cloud.Native))
	isOutOfStock := func(c plan.Choice) bool { return checked.IsOutOfStock(c.Region.Name, c.Machine.Name) }
	for _, p := range ranked {
		region := p.Choices[0].Region
		key := region.Name
		for _, choice := range p.Choices {
			key += " " + choice.AcceleratorName()
		}
		if seen[key] || subnet != nil && subnet[1] != region.Name || best != nil && !mayMove(best, p) {
			continue
		}
		seen[key] = true
		best = cmp.Or(best, region)
		if slices.ContainsFunc(p.Choices, isOutOfStock) {
			outOfStock = append(outOfStock, p)
		} else {
			inStock = append(inStock, p)
		}
	}
	all := slices.Concat(inStock, outOfStock)
	return all[:min(len(all), maxPlacements)]
}

// mayMove reports whether a run may leave its best region for a placement: one that is confirmed,
// and in the same country unless the user has named the regions.
func mayMove(from *offering.Region, to plan.Placement) bool {
	region := to.Choices[0].Region
	isNamed := slices.ContainsFunc(to.Choices, func(c plan.Choice) bool {
		return slices.ContainsFunc(c.Request.Named, func(name job.Value[string]) bool { return name.Stated() })
	})
	return to.Tier != plan.Doubtful && !region.Restricted && (isNamed || region.Jurisdiction() == from.Jurisdiction())
}

// takePlanned gives a job its part of each planned placement.
func (s Placer) takePlanned(spec *engine.JobSpec, j *job.Job, c *catalog.Catalog, planned, ranked []plan.Placement) {
	isOneTask := spec.Job.Cloud.Native != nil
	for _, placed := range planned {
		p := s.part(c, placed, j, isOneTask)
		if isOneTask && len(j.Pools[0].Options) > 1 {
			// The request lets the service choose among machines, so the most expensive one counts.
			for _, other := range ranked {
				if alternative := s.part(c, other, j, true); alternative.Region == p.Region {
					p.Rate = max(p.Rate, alternative.Rate)
				}
			}
		}
		spec.Placements = append(spec.Placements, p)
	}
	choices := planned[0].Choices
	first := choices[slices.IndexFunc(choices, func(c plan.Choice) bool { return c.Request.Job == j })]
	setNeeds(&spec.Job.Needs, first.Request, first.Count)
}

// part returns one job's part of a group's placement. isOneTask is for a request that counts as one task.
func (s Placer) part(c *catalog.Catalog, placed plan.Placement, j *job.Job, isOneTask bool) engine.Placement {
	var p engine.Placement
	for _, choice := range placed.Choices {
		if choice.Request.Job != j {
			continue
		}
		if p.Region == "" {
			p = s.hardware(c, choice)
		}
		share := float64(choice.Machines)
		if !isOneTask {
			share /= float64(j.Width())
		}
		share *= cmp.Or(s.Markup, 1)
		onDemand, _ := c.Price(choice.Shape, choice.Region, job.OnDemand)
		p.Rate += choice.Price.Hourly * share
		p.OnDemandRate += max(onDemand.Hourly, choice.Price.Hourly) * share
	}
	// A rate that was written for a rehearsal must not stretch the budget here.
	p.Rate = max(p.Rate, j.Rate.V)
	p.OnDemandRate = max(p.OnDemandRate, j.Rate.V)
	return p
}

func (s Placer) hardware(c *catalog.Catalog, choice plan.Choice) engine.Placement {
	r, m := choice.Request, choice.Machine
	disk := offer.Disks(choice.Offering)[0]
	if len(r.Disks) > 0 && r.Disks[0].Type.V == catalog.LocalSSD {
		disk = r.Disks[0] // no machine boots from it, which is for the service to say
	}
	p := engine.Placement{
		Region: choice.Region.Name, Machine: m.Name, VCPUs: float64(m.VCPUs), MemoryGiB: m.MemoryGiB, Mode: r.Purchase(),
		DiskType: disk.Type.V, DiskGiB: disk.GiB.V,
		Nodes: r.Pool.NodeCount(), TasksPerMachine: offer.NewQuery(r).TasksPerMachine(m), Parallelism: r.Job.Width(),
	}
	if choice.Zones != choice.Region.Usual {
		p.Zones = choice.Region.ZoneNames(choice.Zones)
	}
	if a := choice.Accelerator; a != nil {
		p.Accelerator, p.Count, p.Attached = a.Names[catalog.ComputeName], choice.Count, a.Attachable
		if s.Respell != nil {
			s.Respell(c, &p, a, &choice)
		}
	}
	return p
}

// setNeeds sets what a task asks for in so many words.
func setNeeds(needs *engine.Needs, r *offering.Request, gpus float64) {
	if r.CPUs.Stated() {
		needs.CPUs = r.CPUs.V.N
	}
	if r.Memory.Stated() {
		needs.MemoryGiB = cmp.Or(r.Memory.V.For(max(needs.CPUs, 1)), needs.MemoryGiB)
	}
	needs.GPUs = gpus
}

// machines words what one task gets.
func machines(c *catalog.Catalog, p engine.Placement) string {
	text := cmp.Or(p.Machine, "the service's own machines")
	if p.Nodes > 1 {
		text = fmt.Sprintf("%d x %s", p.Nodes, text)
	}
	if p.Attached {
		text += fmt.Sprintf(" + %s:%v", p.Accelerator, p.Count)
	}
	if m, err := c.Machine(p.Machine); err == nil && m.CoreShare > 0 {
		text += " (sustains " + prose.Count(m.CoreShare, "vCPU") + ")"
	}
	if p.Mode == job.Spot {
		text += ", Spot"
	}
	return text
}
