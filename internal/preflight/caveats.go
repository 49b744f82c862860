package preflight

import (
	"fmt"
	"slices"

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
		said.addIf(choice.Doubt != "" && choice.Doubt != offering.Unpriced, "unconfirmed")
		said.addIf(choice.Region.Restricted, "region needs approval")
		said.addIf(m.Custom && r.RefusesCustomTypes() != "", "not for `"+r.RefusesCustomTypes()+"`")
		if m.CoreShare > 0 {
			said.addIf(true, "sustains "+prose.Count(m.CoreShare, "vCPU"))
		}
		if r.Pool.Ordered && len(r.Pool.Options) > 1 {
			said.addIf(true, fmt.Sprint("preference ", slices.Index(r.Pool.Options, r.Resources)+1))
		}
	}
	for _, line := range planner.Assess(placement) {
		said.addIf(line.Grade == quota.Unknown && line.Uses[0].IsMain() && !line.Metric.Global, "quota unknown")
		said.addIf(line.Grade == quota.Narrow, "narrowed by quota")
		said.addIf(line.Grade > quota.Narrow, "may wait for quota")
	}
	return said
}

// planNotes says what the prices mean, and what they leave out.
func (c Checker) planNotes(best plan.Placement) []string {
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
