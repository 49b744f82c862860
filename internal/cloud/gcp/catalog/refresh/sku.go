package refresh

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// item is what a SKU prices. Only its description says so, and one that is not matched in full is passed over.
type item struct {
	table, name, part string // part is vcpu or gib, for a family
	mode              job.Mode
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
type quotes map[place]float64

type place struct {
	item
	region string
}

func readQuotes(skus []SKU) quotes {
	q := quotes{}
	for _, sku := range skus {
		it, ok := recognise(sku)
		// A tier that costs nothing is the free allowance.
		paid := slices.Compact(slices.DeleteFunc(slices.Clone(sku.USD), func(usd float64) bool { return usd <= 0 }))
		if !ok || len(paid) == 0 {
			continue
		}
		for _, region := range sku.Regions {
			at := place{it, region}
			if other, seen := q[at]; len(paid) > 1 || seen && other != paid[0] {
				q[at] = 0
			} else {
				q[at] = paid[0]
			}
		}
	}
	return q
}
