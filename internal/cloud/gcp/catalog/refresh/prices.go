package refresh

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

var modes = []job.Mode{job.OnDemand, job.Spot}

// prices writes the rates that the SKUs give for certain. Any other keeps its value and its date.
func (u *update) prices(skus []SKU) error {
	q, draft := readQuotes(skus), u.draft()
	maps.DeleteFunc(q, func(at item, usd float64) bool {
		region, _ := draft.Locate(at.region)
		family, isFamily := at.name, at.table == familyRates
		if !isFamily {
			family, isFamily = strings.CutPrefix(at.name, catalog.LocalSSD+"-")
		}
		return usd == 0 || region == nil || region.Name != at.region || isFamily && !draft.HasFamily(family)
	})
	for _, at := range q.items() {
		if !u.believable(at, q[at]) {
			u.DoubtedPrices = append(u.DoubtedPrices, u.move(at, q[at]))
			delete(q, at)
		}
	}
	if len(u.DoubtedPrices) > len(q) {
		return fmt.Errorf("%d prices are too far from the known ones", len(u.DoubtedPrices))
	}
	u.dropIncomplete(q)
	if len(q) == 0 {
		return errors.New("no price was recognised")
	}
	for _, at := range q.items() {
		if move := u.move(at, q[at]); move.OldUSD != move.NewUSD {
			u.Prices = append(u.Prices, move)
		}
		u.sheets[at.table].row(at.name, at.region)[at.column()] = cell(q[at])
	}
	for _, table := range []string{familyRates, acceleratorRates, machineRates, diskRates} {
		for _, r := range u.sheets[table].rows {
			u.date(table, r, q)
		}
	}
	u.RatesRead = len(q)
	return nil
}

func (q quotes) items() []item {
	return slices.SortedFunc(maps.Keys(q), func(a, b item) int {
		return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.region, b.region), cmp.Compare(a.mode, b.mode), cmp.Compare(b.part, a.part))
	})
}

func (u *update) move(at item, usd float64) cloud.PriceMove {
	per, _ := at.unit()
	old := u.sheets[at.table].find(at.name, at.region).number(at.column())
	return cloud.PriceMove{Name: at.name, Per: per, Region: at.region, Mode: at.mode, OldUSD: old, NewUSD: usd}
}

// believable compares a rate with the old one, or else with another region's. Spot rates have doubled within months.
func (u *update) believable(at item, usd float64) bool {
	factor, table := 3.0, u.sheets[at.table]
	if at.mode == job.Spot {
		factor = 10
	}
	r := table.find(at.name, at.region)
	old := cmp.Or(r.number(at.column()), table.find(at.name).number(at.column()))
	return r["with_host"] == "" && (old == 0 || usd < old*factor && usd > old/factor)
}

// dropIncomplete keeps old and new rates from being added up where only their sum is known to be right:
// a family's vCPUs and memory, and with them its built-in GPUs if the split among the three was assumed.
func (u *update) dropIncomplete(q quotes) {
	for _, family := range familiesOf(u.draft()) {
		for _, region := range u.sheets["regions"].rows {
			for _, mode := range modes {
				together := u.pricedTogether(family, region["name"], mode)
				if slices.ContainsFunc(together, func(at item) bool { return q[at] == 0 }) {
					for _, at := range together {
						delete(q, at)
					}
				}
			}
		}
	}
}

func (u *update) pricedTogether(family, region string, mode job.Mode) []item {
	together := []item{{familyRates, family, "vcpu", mode, region}, {familyRates, family, "gib", mode, region}}
	if u.sheets[familyRates].find(family, region)["assumed_split"] == "" {
		return together
	}
	for _, a := range u.old.Accelerators() {
		if a.Attachable || !slices.Contains(a.Families, family) {
			continue
		}
		at := item{acceleratorRates, a.Name, "", mode, region}
		if r := u.sheets[acceleratorRates].find(a.Name, region); r[at.column()] != "" && r["with_host"] == "" {
			together = append(together, at)
		}
	}
	return together
}

// date gives a row today's date, and clears its doubts, if every rate in it was read today.
func (u *update) date(table string, r record, q quotes) {
	parts, kept := []string{""}, 0
	if table == familyRates {
		parts = []string{"vcpu", "gib"}
	}
	for _, mode := range modes {
		for _, part := range parts {
			if at := (item{table, r[u.sheets[table].columns[0]], part, mode, r["region"]}); r[at.column()] != "" && q[at] == 0 {
				kept++
			}
		}
	}
	u.RatesKept += kept
	if kept > 0 || r["on_demand"]+r["spot"]+r["vcpu"]+r["spot_vcpu"] == "" {
		if table == diskRates {
			r["as_of"] = cmp.Or(r["as_of"], u.old.Dates().Prices)
		}
		return
	}
	if r["flex_start"] != "" {
		r["flex_as_of"] = cmp.Or(r["flex_as_of"], r["as_of"])
	}
	r["as_of"], r["assumed_split"], r["unconfirmed"], r["approximate"] = u.day, "", "", ""
}

// item is what a SKU prices, in one region. Only its description says what, and one that is not matched in full is passed over.
type item struct {
	table, name, part string // part is vcpu or gib, for a family
	mode              job.Mode
	region            string
}

const (
	familyRates      = "family-rates"
	acceleratorRates = "accelerator-rates"
	machineRates     = "machine-rates"
	diskRates        = "disk-rates"
)

var (
	skuForm    = lazyregexp.New(`^(Spot Preemptible )?(.+?)( attached to Spot Preemptible VMs)?(?:(?: running)? in [^:()]+)?$`)
	familyForm = lazyregexp.New(`^(?:([A-Z]\d[A-Z]?)(?: AMD| Arm| Predefined| Memory-optimized)? Instance|(Compute optimized|Memory-optimized)(?: Instance)?) (Core|Ram|Local SSD)$`)

	unnumbered = map[string]string{"Compute optimized": "c2", "Memory-optimized": "m1"}
	// The GPUs and TPUs whose rate in the catalog includes the host are not here, as no one SKU gives that.
	named = map[string][2]string{
		"Nvidia Tesla T4 GPU":               {acceleratorRates, "t4"},
		"Nvidia Tesla P4 GPU":               {acceleratorRates, "p4"},
		"Nvidia Tesla P100 GPU":             {acceleratorRates, "p100"},
		"Nvidia Tesla V100 GPU":             {acceleratorRates, "v100"},
		"Nvidia Tesla A100 GPU":             {acceleratorRates, "a100"},
		"Nvidia Tesla A100 80GB GPU":        {acceleratorRates, "a100-80gb"},
		"Nvidia L4 GPU":                     {acceleratorRates, "l4"},
		"Nvidia H100 80GB GPU":              {acceleratorRates, "h100"},
		"RTX 6000 96GB":                     {acceleratorRates, "rtx-pro-6000"},
		"Micro Instance with burstable CPU": {machineRates, "f1-micro"},
		"Small Instance with 1 VCPU":        {machineRates, "g1-small"},
		"Storage PD Capacity":               {diskRates, "pd-standard"},
		"Balanced PD Capacity":              {diskRates, "pd-balanced"},
		"SSD backed PD Capacity":            {diskRates, "pd-ssd"},
		"Extreme PD Capacity":               {diskRates, "pd-extreme"},
		"Hyperdisk Balanced Capacity":       {diskRates, "hyperdisk-balanced"},
		"Hyperdisk Extreme Capacity":        {diskRates, "hyperdisk-extreme"},
		"Hyperdisk Throughput Capacity":     {diskRates, "hyperdisk-throughput"},
		"SSD backed Local Storage":          {diskRates, catalog.LocalSSD},
	}
)

func recognise(sku SKU) (it item, ok bool) {
	match := skuForm().FindStringSubmatch(sku.Description)
	if match == nil {
		return item{}, false
	}
	it = item{table: named[match[2]][0], name: named[match[2]][1], mode: job.OnDemand}
	if match[1]+match[3] != "" {
		it.mode = job.Spot
	}
	if match := familyForm().FindStringSubmatch(match[2]); match != nil {
		it.table, it.name = familyRates, cmp.Or(strings.ToLower(match[1]), unnumbered[match[2]])
		it.part = map[string]string{"Core": "vcpu", "Ram": "gib"}[match[3]]
		if it.part == "" {
			it.table, it.name = diskRates, catalog.LocalSSD+"-"+it.name
		}
	}
	// Google files some Spot SKUs under OnDemand.
	usual := sku.UsageType == "OnDemand" || sku.UsageType == "Preemptible" && it.mode == job.Spot
	_, unit := it.unit()
	return it, it.table != "" && usual && sku.Unit == unit
}

// unit returns what the rate is for, in our words and in Google's.
func (it item) unit() (ours, google string) {
	switch {
	case it.table == diskRates:
		return "gib-month", "GiBy.mo"
	case it.part == "gib":
		return "gib-hour", "GiBy.h"
	case it.part == "vcpu":
		return "vcpu-hour", "h"
	}
	return "hour", "h"
}

func (it item) column() string {
	switch {
	case it.mode == job.Spot:
		return strings.TrimSuffix("spot_"+it.part, "_")
	case it.part != "":
		return it.part
	}
	return "on_demand"
}

// quotes holds the rate of each item in each region. It is 0 where SKUs or tiers disagree.
type quotes map[item]float64

func readQuotes(skus []SKU) quotes {
	q := quotes{}
	for _, sku := range skus {
		at, ok := recognise(sku)
		// A tier that costs nothing is the free allowance.
		paid := slices.Compact(slices.DeleteFunc(slices.Clone(sku.USD), func(usd float64) bool { return usd <= 0 }))
		if !ok || len(paid) == 0 {
			continue
		}
		for _, region := range sku.Regions {
			at.region = region
			if other, seen := q[at]; len(paid) > 1 || seen && other != paid[0] {
				q[at] = 0
			} else {
				q[at] = paid[0]
			}
		}
	}
	return q
}
