package preflight

import (
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// phrases is a list without repeats.
type phrases []string

func (p *phrases) addIf(applies bool, phrase string) {
	if applies && !slices.Contains(*p, phrase) {
		*p = append(*p, phrase)
	}
}

// caveats says in a few words what sets one placement apart from a plain one.
func caveats(placement plan.Placement, planner *plan.Planner) []string {
	said := phrases{}
	for _, choice := range placement.Choices {
		r, m := choice.Request, choice.Machine
		said.addIf(choice.Doubt == offer.Unconfirmed, "unconfirmed")
		said.addIf(choice.Region.Restricted, "region needs approval")
		said.addIf(m.Custom && r.RefusesCustomTypes() != "", "not for `"+r.RefusesCustomTypes()+"`")
		if m.CoreShare > 0 {
			said.addIf(true, "sustains "+prose.Count(m.CoreShare, "vCPU"))
		}
		if r.Pool.Ordered && len(r.Pool.Options) > 1 {
			said.addIf(true, fmt.Sprint("preference ", slices.Index(r.Pool.Options, r.Resources)+1))
		}
	}
	for _, line := range planner.Assess(placement.Choices) {
		said.addIf(line.Grade == quota.Unknown && line.Uses[0].IsMain() && !line.Metric.Global, "quota unknown")
		said.addIf(line.Grade == quota.Narrow, "narrowed by quota")
		said.addIf(line.Grade > quota.Narrow, "may wait for quota")
	}
	return said
}

// planNotes says what the prices mean, and what they leave out.
func planNotes(c *catalog.Catalog, best plan.Placement) []string {
	notes := phrases{"Compute Engine list prices, for every job's machines at once; they leave out storage, addresses, egress, NAT and discounts, and say nothing of free capacity"}
	var disks float64
	disksKnown := true
	for _, choice := range best.Choices {
		r := choice.Request
		machines := choice.Machines
		for _, disk := range offer.Disks(choice.Offering) {
			usd, known := c.DiskHourly(disk.Type.V, disk.GiB.V, choice.Region, r.Purchase())
			disks, disksKnown = disks+usd*float64(machines), disksKnown && known
		}
		notes.addIf(r.Job.Service == catalog.Vertex, "Vertex AI has prices of its own, which are reported to be about 15% higher")
		notes.addIf(r.Purchase() == job.Spot, "Spot prices move by tens of percent within months, and older ones tend to read low")
		notes.addIf(r.Pool.Ordered && len(r.Pool.Options) > 1, "`sky launch` tries the alternatives in the file's order, whatever their price")
		notes.addIf(r.Type == nil && !r.CPUs.Given() && !r.Memory.Given() && (r.Model == nil || r.Model.Attachable),
			r.Job.Name+" asks for no cpus or memory, so it gets the smallest machine")
		notes.addIf(r.Anywhere() && usesBuckets(r), "the location of the job's buckets is not known; name their region to keep the data where it is")
	}
	notes.addIf(disksKnown, "the first placement's network disks add "+prose.Dollars(disks)+" an hour")
	return notes
}

func usesBuckets(r *offering.Request) bool {
	return r.Group.Staging.Given() || slices.ContainsFunc(slices.Concat(r.Job.Inputs, r.Job.Outputs), func(v job.Variable) bool { return job.IsURL(v.Value) })
}
