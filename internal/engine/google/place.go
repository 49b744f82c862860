package google

import (
	"cmp"
	"fmt"
	"math"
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

// place gives a group's specs their project, their first placement and those that they may move to.
func (s ServiceTraits) place(specs []engine.JobSpec, checked engine.Checked) (engine.Site, error) {
	g, c := checked.Group, catalog.In(checked.Facts.Catalog)
	project, err := checked.Project()
	site := engine.Site{Name: "project " + project}
	if err != nil {
		return site, err
	}
	for i, j := range g.Jobs {
		cloud := specs[i].Job.Cloud
		cloud.Project = project
		if cloud.Staging == "" && !j.Template.Given() {
			// A project of a domain is written example.com:name, and a bucket's name may not start with goog.
			cloud.Staging = Storage + "gonogo-" + strings.NewReplacer(":", "-", ".", "-", "google", "g").Replace(project)
			cloud.OwnBucket = true
		}
		if err := s.Work(&specs[i], g, j); err != nil {
			return site, err
		}
	}
	ranked, _, _ := checked.Result.Rank()
	planned := shortlist(ranked, checked, specs[0].Job.Cloud)
	for i, j := range g.Jobs {
		spec := &specs[i]
		if len(planned) > 0 {
			s.takePlanned(spec, j, c, planned, ranked)
		} else if err := s.takeAsWritten(spec, c, checked.Result.Destination(j).Request); err != nil {
			return site, err
		}
		if s.Adjust != nil {
			s.Adjust(spec, g, j)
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

// SendsOwnRequests returns the Work of a service that runs a job in its own format as one task, with its retries and time limits.
// encode returns the request as the API takes it, and timeLimit is the path there of the limit on one try.
func SendsOwnRequests(encode func(*source.Node) ([]byte, error), timeLimit string) func(*engine.JobSpec, *job.Group, *job.Job) error {
	return func(spec *engine.JobSpec, g *job.Group, j *job.Job) (err error) {
		if g.IsPortable() {
			return nil
		}
		rounds := (j.TaskCount() + j.Width() - 1) / j.Width()
		*spec = engine.JobSpec{
			Job:   engine.TaskSpec{Name: j.Name, Tasks: 1, Cloud: spec.Job.Cloud},
			Slots: 1, Stall: spec.Stall, Turns: rounds * (1 + j.Retries.V),
		}
		for _, limit := range j.Native.Find(timeLimit) {
			spec.OwnTimeout, _ = time.ParseDuration(limit.Text) // the service refuses one that is malformed
		}
		spec.Job.Cloud.Native, err = encode(j.Native)
		return err
	}
}

// shortlist keeps the best of each region and set of accelerators, as a stock-out seldom spares the next size.
// It tries last what was just found out of stock.
func shortlist(ranked []plan.Assignment, checked engine.Checked, cloud *engine.Cloud) []plan.Assignment {
	var inStock, outOfStock []plan.Assignment
	var best *offering.Region
	seen := map[string]bool{}
	subnetPath := regexp.MustCompile(`regions/([a-z0-9-]+)/subnetworks/`)
	subnet := subnetPath.FindStringSubmatch(checked.Group.Subnetwork.V + string(cloud.Native))
	isOutOfStock := func(c plan.Choice) bool { return checked.IsOutOfStock(c.Region.Name, c.Machine.Name) }
	for _, p := range ranked {
		region := p.Choices[0].Region
		key := fmt.Sprint(region.Name, prose.Names(p.Choices, plan.Choice.AcceleratorName))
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
func mayMove(from *offering.Region, to plan.Assignment) bool {
	region := to.Choices[0].Region
	isNamed := slices.ContainsFunc(to.Choices, func(c plan.Choice) bool {
		return slices.ContainsFunc(c.Request.Named, func(name job.Value[string]) bool { return name.Stated() })
	})
	return to.Tier != plan.Doubtful && !region.Restricted && (isNamed || region.Jurisdiction() == from.Jurisdiction())
}

// takePlanned gives a job its part of each planned placement.
func (s ServiceTraits) takePlanned(spec *engine.JobSpec, j *job.Job, c *catalog.Catalog, planned, ranked []plan.Assignment) {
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
func (s ServiceTraits) part(c *catalog.Catalog, placed plan.Assignment, j *job.Job, isOneTask bool) engine.CloudPlacement {
	var p engine.CloudPlacement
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

func (s ServiceTraits) hardware(c *catalog.Catalog, choice plan.Choice) engine.CloudPlacement {
	r, m := choice.Request, choice.Machine
	disk := offer.Disks(choice.Offering)[0]
	if len(r.Disks) > 0 && r.Disks[0].Type.V == catalog.LocalSSD {
		disk = r.Disks[0] // no machine boots from it, which is for the service to say
	}
	p := engine.CloudPlacement{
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
func machines(c *catalog.Catalog, p engine.CloudPlacement) string {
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

// takeAsWritten places a job for which the search found nothing: it names what the catalog lacks, or has a fault that is ignored.
// The service gets the hardware as it is written, and decides. What cannot be written so is refused, and never left out.
func (s ServiceTraits) takeAsWritten(spec *engine.JobSpec, c *catalog.Catalog, r *offering.Request) error {
	j := r.Job
	spec.Placements = []engine.CloudPlacement{{Parallelism: j.Width(), Rate: j.Rate.V, OnDemandRate: j.Rate.V}}
	p := &spec.Placements[0]
	if !r.Group.IsPortable() {
		// The request or the command is sent whole, and needs only an address.
		p.Region, _ = whereTo(slices.Concat([]job.Value[string]{r.Group.Endpoint}, r.Named))
		setNeeds(&spec.Job.Needs, r, 0)
		return nil
	}
	if err := s.unwritable(r); err != nil {
		return err
	}
	p.Region, p.Zones = whereTo(r.Named)
	p.Machine, p.Mode = r.Machine.V, r.Purchase()
	p.Nodes, p.TasksPerMachine = r.Pool.NodeCount(), j.Sharing()
	if m := r.Type; m != nil {
		p.Machine, p.VCPUs, p.MemoryGiB = m.Name, float64(m.VCPUs), m.MemoryGiB
	}
	if len(r.Disks) > 0 {
		p.DiskGiB = r.Disks[0].GiB.V
		if r.Disks[0].Type.Stated() {
			p.DiskType = r.Disks[0].Type.V
		}
	}
	s.acceleratorAsWritten(c, p, r)
	setNeeds(&spec.Job.Needs, r, p.Count)
	return nil
}

// unwritable says why a request cannot be sent without the catalog's help.
func (s ServiceTraits) unwritable(r *offering.Request) error {
	refuse := func(at source.Span, why, remedy string) error {
		return source.Errorf(at.Or(r.Span(), r.Job.At), "%s is not sent, as %s", r.Job.Name, why).WithRemedy(remedy)
	}
	serviceChooses := !r.Accelerator.Given() && !r.Arch.Given() && s.Chooses != nil && s.Chooses(r)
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
func (s ServiceTraits) acceleratorAsWritten(c *catalog.Catalog, p *engine.CloudPlacement, r *offering.Request) {
	if r.Model == nil {
		if r.Accelerator.Known() {
			p.Accelerator, p.Count, p.Attached = r.Accelerator.V, math.Ceil(r.Count.Or(1)), true
		}
		return
	}
	p.Accelerator, p.Count = r.Model.Names[catalog.ComputeName], r.Number
	if s.Respell != nil {
		s.Respell(c, p, r.Model, nil)
	}
	p.Accelerator = cmp.Or(p.Accelerator, r.Accelerator.V, r.Model.Name)
	if r.Type == nil || r.Type.Count != p.Count {
		p.Count = max(math.Ceil(p.Count), 1)
	}
	p.Attached = r.Type == nil || r.Type.Accelerator != r.Model.Name || r.Type.Count != p.Count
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
		region = parts[1]
		zones = append(zones, parts[0])
		isWhole = isWhole || parts[2] == ""
	}
	if isWhole {
		return region, nil
	}
	return region, zones
}
