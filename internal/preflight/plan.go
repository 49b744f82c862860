package preflight

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

// Plan is where a group can go, best first.
type Plan struct {
	Placements []Placement `json:"placements"`
	Rejected   []Rejection `json:"rejected"`
	// More counts the placements left out after the last.
	More      int                   `json:"more"`
	Notes     []string              `json:"notes"`
	Findings  []check.Finding       `json:"findings"`
	Unchecked []check.Unchecked     `json:"unchecked"`
	Skipped   []Skipped             `json:"skipped,omitempty"`
	Account   *snapshot.AccountUsed `json:"account,omitempty"`

	Check Result `json:"-"`
}

// Placement gives every job a machine. A price that is not known is null.
type Placement struct {
	HourlyUSD  *float64    `json:"hourly_usd"`
	Estimated  bool        `json:"estimated"`
	PricesAsOf string      `json:"prices_as_of"`
	Caveats    []string    `json:"caveats"`
	Jobs       []PlacedJob `json:"jobs"`
}

// PlacedJob is the machines of one job, or of one pool of a job that has several.
type PlacedJob struct {
	Name             string   `json:"name"`
	Pool             string   `json:"pool,omitempty"`
	Machine          string   `json:"machine"`
	VCPUs            float64  `json:"vcpus"`
	MemoryGiB        float64  `json:"memory_gib"`
	Accelerator      string   `json:"accelerator"`
	Count            float64  `json:"count"`
	Spot             bool     `json:"spot"`
	Provisioning     job.Mode `json:"provisioning"`
	Region           string   `json:"region"`
	Zones            []string `json:"zones"`
	Machines         int      `json:"machines"`
	MachineHourlyUSD *float64 `json:"machine_hourly_usd"`
	// Cluster is the engine of one, where Machine says which of its nodes fit, and the size is the largest's.
	Cluster   job.Engine `json:"cluster,omitempty"`
	Partition string     `json:"partition,omitempty"`
	// TasksAtOnce is set on a machine that exists already.
	TasksAtOnce int `json:"tasks_at_once,omitempty"`
}

// Rejection counts the candidates that lost for one reason.
type Rejection struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}

// Plan ranks a file's placements, and keeps the first top of them, or all for 0.
func (c Checker) Plan(path string, top int) (Plan, error) {
	result := c.Check(path)
	if _, err := result.Only(); err != nil && result.Verdict != Unreadable {
		return Plan{}, err
	}
	return c.PlanOf(result, top), nil
}

// PlanOf is Plan for a file that has been checked.
func (c Checker) PlanOf(result Result, top int) Plan {
	p := Plan{
		Placements: []Placement{}, Rejected: []Rejection{}, Notes: []string{},
		Findings: result.Findings, Unchecked: result.Unchecked, Skipped: result.Skipped, Account: result.Account, Check: result,
	}
	g, err := result.Only()
	if err != nil {
		return p
	}
	c.placeGroup(&p, g, result.checked[0], top)
	for _, j := range result.Jobs {
		if j.Cloud != "" {
			p.Notes = append(p.Notes, j.Name+" goes to "+j.Cloud+" through SkyPilot, where gonogo has no prices; `sky launch --dryrun` shows them")
		}
	}
	return p
}

// placeGroup plans by where the jobs' machines come from. It says which jobs, for other engines, the placements leave out.
func (c Checker) placeGroup(p *Plan, g *job.Group, checked check.Evaluation, top int) {
	all := func(test func(*job.Job) bool) bool {
		return !slices.ContainsFunc(g.Jobs, func(j *job.Job) bool { return !test(j) })
	}
	onCluster := slices.IndexFunc(g.Jobs, func(j *job.Job) bool { return j.Supports.OnCluster() })
	switch {
	case c.Facts.On != nil || all(func(j *job.Job) bool { return j.Supports.OnHost() }):
		if host, _ := c.Facts.Host(g.Jobs[0]); !checked.Blocked() {
			p.Placements = []Placement{onHost(host, g)}
		}
	case all(checked.Facts().KnowsCluster):
		planOnCluster(p, g, checked, top)
	case onCluster >= 0:
		j := g.Jobs[onCluster]
		p.Notes = append(p.Notes, j.Name+" is for a "+string(j.Engine)+" cluster, whose scheduler places it; "+
			"--engine batch prices it on Google Cloud")
	default:
		if !all(func(j *job.Job) bool { return j.Service == "" }) {
			c.planOnCloud(p, checked, top)
		}
		for _, j := range g.Jobs {
			if j.Service == "" {
				p.Notes = append(p.Notes, j.Name+" is for "+j.Supports.Title+", which has no prices, so no placement includes it")
			}
		}
	}
}

// onHost is the one placement of a machine that exists, which costs only what the jobs' rates say.
func onHost(host account.Host, g *job.Group) Placement {
	p := Placement{HourlyUSD: new(0.0), Caveats: []string{}}
	for _, j := range g.Jobs {
		slots := plan.Slots(host, j)
		hourly := j.Rate.V * float64(slots)
		*p.HourlyUSD += hourly
		p.Jobs = append(p.Jobs, PlacedJob{
			Name: j.Name, Machine: host.Name, VCPUs: host.CPUs, MemoryGiB: math.Round(host.MemoryGiB*10) / 10,
			Accelerator: host.Accelerator, Count: host.Count,
			Zones: []string{}, Machines: 1, MachineHourlyUSD: &hourly, TasksAtOnce: slots,
		})
	}
	return p
}

func (c Checker) planOnCloud(p *Plan, checked check.Evaluation, top int) {
	ranked, planner, lost := checked.Rank()
	if top > 0 && len(ranked) > top {
		ranked, p.More = ranked[:top], len(ranked)-top
	}
	for _, placement := range ranked {
		p.Placements = append(p.Placements, describe(placement, planner))
	}
	for reason, count := range lost {
		if count > 0 {
			p.Rejected = append(p.Rejected, Rejection{string(reason), count})
		}
	}
	slices.SortFunc(p.Rejected, func(a, b Rejection) int {
		return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Reason, b.Reason))
	})
	if len(ranked) > 0 {
		p.Notes = c.planNotes(ranked[0])
	}
	if planner != nil && planner.GaveUp {
		p.Notes = append(p.Notes, "the jobs can share the quota in too many ways to try them all, so a better placement may exist")
	}
}

func describe(placement plan.Assignment, planner *plan.Planner) Placement {
	p := Placement{HourlyUSD: lookup.Dollars(placement.Hourly()), Caveats: caveats(placement, planner)}
	for _, choice := range placement.Choices {
		r, m := choice.Request, choice.Machine
		p.Estimated = p.Estimated || choice.Price.Estimated
		if asOf := choice.Price.AsOf; asOf != "" {
			p.PricesAsOf = min(cmp.Or(p.PricesAsOf, asOf), asOf)
		}
		p.Jobs = append(p.Jobs, PlacedJob{
			Name: r.Job.Name, Pool: r.Pool.Role, Machine: m.Name, VCPUs: float64(m.VCPUs), MemoryGiB: m.MemoryGiB,
			Accelerator: choice.AcceleratorName(), Count: choice.Count, Spot: r.Purchase() == job.Spot, Provisioning: r.Purchase(),
			Region: choice.Region.Name, Zones: choice.Region.ZoneNames(choice.Zones),
			Machines: choice.Machines, MachineHourlyUSD: lookup.Dollars(choice.Price.Hourly, choice.Doubt != offering.Unpriced),
		})
	}
	return p
}

// phrases is a list without repeats.
type phrases []string

func (p *phrases) addIf(applies bool, phrase string) {
	if applies && !slices.Contains(*p, phrase) {
		*p = append(*p, phrase)
	}
}

// caveats says in a few words what sets one placement apart from a plain one.
func caveats(placement plan.Assignment, planner *plan.Planner) []string {
	said := phrases{}
	for _, choice := range placement.Choices {
		r, m := choice.Request, choice.Machine
		said.addIf(choice.Doubt != "" && choice.Doubt != offering.Unpriced, "unconfirmed")
		said.addIf(choice.Region.Restricted, "region needs approval")
		said.addIf(m.Custom && r.RefusesCustomTypes() != "", "not for `"+r.RefusesCustomTypes()+"`")
		said.addIf(m.CoreShare > 0, "sustains "+prose.Count(m.CoreShare, "vCPU"))
		said.addIf(r.Pool.Ordered && len(r.Pool.Options) > 1, fmt.Sprint("preference ", slices.Index(r.Pool.Options, r.Resources)+1))
	}
	for _, line := range planner.Assess(placement) {
		said.addIf(line.Grade == quota.Unknown && line.Uses[0].IsMain() && !line.Metric.Global, "quota unknown")
		said.addIf(line.Grade == quota.Narrow, "narrowed by quota")
		said.addIf(line.Grade > quota.Narrow, "may wait for quota")
	}
	return said
}

// planNotes says what the prices mean, and what they leave out.
func (c Checker) planNotes(best plan.Assignment) []string {
	var notes, closing phrases
	for _, provider := range c.Adapters.Clouds {
		placed := slices.DeleteFunc(best.Offerings(), func(o *offering.Offering) bool { return o.Request.SellerName() != provider.Name })
		if len(placed) > 0 {
			first, last := provider.Seller.PriceNotes(placed)
			notes = append(notes, first...)
			closing = append(closing, last...)
		}
	}
	for _, choice := range best.Choices {
		r := choice.Request
		notes.addIf(r.Purchase() == job.Spot, "Spot prices move by tens of percent within months, and older ones tend to read low")
		notes.addIf(r.Pool.Ordered && len(r.Pool.Options) > 1, "`sky launch` tries the alternatives in the file's order, whatever their price")
		notes.addIf(r.Type == nil && !r.CPUs.Given() && !r.Memory.Given() && (r.Model == nil || r.Model.Attachable),
			r.Job.Name+" asks for no cpus or memory, so it gets the smallest machine")
		notes.addIf(r.Anywhere() && usesBuckets(r), "the location of the job's buckets is not known; name their region to keep the data where it is")
	}
	return append(notes, closing...)
}

func usesBuckets(r *offering.Request) bool {
	isURL := func(v job.Variable) bool { return job.IsURL(v.Value) }
	return r.Group.Staging.Given() || slices.ContainsFunc(r.Job.Inputs, isURL) || slices.ContainsFunc(r.Job.Outputs, isURL)
}

// Increases reads the account anew, and proposes a request for each quota that holds a file back. It files none.
func (c Checker) Increases(ctx context.Context, cfg *config.Config, path string) (cloud.Increases, error) {
	checked := c.Live(ctx, cfg).Check(path)
	g, err := checked.Only()
	if err = cmp.Or(err, checked.LiveErr); err != nil {
		return cloud.Increases{}, err
	}
	providers := c.Adapters.CloudsOf(g)
	if len(providers) == 0 {
		engines := c.Adapters.EnginesThat(func(kind engine.Kind) bool { return kind.Supports.Runs && kind.Supports.OnCloud() })
		return cloud.Increases{}, fmt.Errorf("%s uses no quota of a cloud; --engine %s puts it on one", path, prose.Or(engines))
	}
	provider, id := providers[0], checked.Account.Project
	requests, err := provider.API.ProposeIncreases(ctx, id, checked.checked[0].Shortfalls(provider.Name))
	return cloud.Increases{Project: id, Requests: append([]cloud.Increase{}, requests...)}, err
}

// planOnCluster gives the placement that a run asks for, and for a lone job with one role the others that would do.
func planOnCluster(p *Plan, g *job.Group, checked check.Evaluation, top int) {
	if checked.Blocked() {
		return
	}
	var best []cluster.JobFit
	for _, j := range g.Jobs {
		best = append(best, checked.Fit(j))
	}
	p.Placements = []Placement{onNodes(best...)}
	for _, other := range best[0].Others {
		switch {
		case len(best) > 1 || len(best[0].Roles) > 1 || len(other.Nodes) == 0:
		case len(p.Placements) == top:
			p.More++
		default:
			p.Placements = append(p.Placements, onNodes(cluster.JobFit{Job: other.Job, Roles: []cluster.Fit{other}}))
		}
	}
	p.Notes = append(p.Notes, "the cluster's scheduler chooses the nodes, and the tasks at once are those of an empty cluster; "+
		"--engine batch prices the job on Google Cloud")
}

// onNodes costs only what the jobs' rates say. A rate is for a whole task, and so stands with its first role.
func onNodes(fits ...cluster.JobFit) Placement {
	p := Placement{HourlyUSD: new(0.0), Caveats: []string{}}
	for _, fit := range fits {
		atOnce := fit.AtOnce()
		hourly := fit.Job.Rate.V * float64(atOnce)
		*p.HourlyUSD += hourly
		for _, role := range fit.Roles {
			placed := placedRole(role)
			placed.TasksAtOnce, placed.MachineHourlyUSD = atOnce, new(hourly)
			p.Jobs = append(p.Jobs, placed)
			hourly = 0
		}
	}
	return p
}

func placedRole(f cluster.Fit) PlacedJob {
	r := f.Request
	placed := PlacedJob{
		Name: f.Job.Name, Pool: f.Pool.Role, Cluster: f.Job.Engine, Partition: f.Partition, Zones: []string{},
		Machine: "the " + string(f.Job.Engine) + " cluster", Machines: r.Nodes, Count: r.GPUs,
	}
	if r.GPUs > 0 {
		placed.Accelerator = cmp.Or(r.Model, r.GPUDevice, job.AnyGPU)
	}
	if f.Mismatch != nil || len(f.Nodes) == 0 {
		return placed
	}
	largest := slices.MaxFunc(f.Nodes, func(a, b cluster.Node) int { return cmp.Compare(a.CPUs, b.CPUs) })
	placed.Machine = cmp.Or(largest.Name, "one node")
	if count, _ := cluster.Count(f.Nodes); count > 1 {
		placed.Machine = prose.Count(count, "node")
	}
	placed.VCPUs, placed.MemoryGiB = largest.CPUs, math.Round(float64(largest.Memory)*10)/10
	return placed
}
