package offering

import "math"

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
