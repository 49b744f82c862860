package offering

import (
	"math"

	"github.com/gonogo-run/gonogo/internal/job"
)

// Offering is a shape in a region, at a price.
type Offering struct {
	Shape
	Request *Request
	Region  *Region
	Zones   ZoneSet
	Price   Price // of one machine; zero if it is not known
	// Doubt is why the offering is a last resort, or "": Unpriced, or the seller's own words for what is not confirmed.
	Doubt Reason

	// Hosts are the machines of each node: above 1 only in a TPU slice.
	Hosts int
	// MinMachines is how many the pool cannot do without, and Machines how many the job's parallelism asks for.
	MinMachines, Machines int
}

// Hourly returns the price of all the machines that the pool asks for.
func (o *Offering) Hourly() float64 { return o.Price.Hourly * float64(o.Machines) }

// IsPlain reports whether the offering can be recommended without a caveat.
func (o *Offering) IsPlain() bool {
	return o.Doubt == "" && !o.Machine.Custom && o.Machine.CoreShare == 0
}

// Cost orders prices. Regions that charge the same differ in the last digits of their rates, so those are dropped.
func Cost(usd float64) float64 { return math.Round(usd*1e6) / 1e6 }

// FalseFirst compares two booleans, for sorting.
func FalseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Reason is why a candidate lost, worded to follow a count.
type Reason string

// Reasons that hold for a machine type wherever it is, in the order in which they are tried.
const (
	NoAccelerator Reason = "machine types do not have the accelerator asked for"
	WrongCount    Reason = "machine types do not take that number of accelerators"
	HostTooLarge  Reason = "machine types are too large a host for so few GPUs"
	Unwanted      Reason = "machine types have an accelerator that was not asked for"
	Retired       Reason = "machine types are retired, or their accelerator is"
	NotAccepted   Reason = "machine types are not accepted by the service"
	WrongArch     Reason = "machine types have another architecture"
	WrongSize     Reason = "machine types do not have the vCPUs or memory"
	WrongDisk     Reason = "machine types do not take the disks"
	NotSold       Reason = "machine types are not sold that way"
)

// Reasons that hold for a machine type in one region.
const (
	NotOffered   Reason = "offers are missing from their region or zone"
	Oversized    Reason = "offers have a smaller machine of their family that will do"
	Unpriced     Reason = "offers have no known price"
	TooExpensive Reason = "offers cost more than the hourly maximum"
	OverQuota    Reason = "offers are over quota"
	Faulty       Reason = "offers would be refused for an error in the request"
	Alone        Reason = "offers are in a region where the rest of the group cannot go"
)

// Reasons that hold for a whole request.
const (
	OtherCloud Reason = "alternatives are for another cloud or a cluster"
	Unresolved Reason = "alternatives name something that is not in the catalog"
	Incomplete Reason = "alternatives have a placeholder for their hardware"
)

// Tally counts the candidates that lost.
type Tally map[Reason]int

// Metric names a quota. The zero Metric is none.
type Metric struct {
	Name       string // or its code
	Family     string // the dimension of a quota that several families share the name of
	AlsoNamed  string
	Global     bool
	Unverified bool // no source confirms that this is the quota drawn on
}

func (m Metric) String() string {
	switch {
	case m.Family == "":
		return m.Name
	case m.AlsoNamed != "":
		return m.AlsoNamed + " (" + m.Name + " for " + m.Family + ")"
	}
	return m.Name + " for " + m.Family
}

// Limit is one quota in one place. An unlimited quota's Max is +Inf.
type Limit struct {
	Max, Used float64
}

// Free returns what is not in use.
func (l Limit) Free() float64 { return max(l.Max-l.Used, 0) }

// Limits are the quotas of one account.
type Limits interface {
	// Limit returns false for a quota that is not known. A global quota is the same in every region.
	Limit(m Metric, region string) (Limit, bool)
}

// Resource is what a quota counts, as the noun for one of it.
type Resource string

// The resources.
const (
	GPU     Resource = "GPU"
	Chip    Resource = "TPU chip"
	Core    Resource = "TPU core"
	VCPU    Resource = "vCPU"
	Disk    Resource = "disk GB"
	VM      Resource = "VM"
	Address Resource = "external IP"
)

// QuotaUse is what one machine draws on one quota. A Metric with no name stands for a quota that the catalog cannot name.
type QuotaUse struct {
	Metric   Metric
	Resource Resource
	// Each is the amount, placed at what asks for it.
	Each job.Value[float64]
	// Doubt says why going over may not block the job. Guess says why this metric was taken for Spot.
	Doubt, Guess string
}
