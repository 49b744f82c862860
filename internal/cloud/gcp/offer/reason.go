package offer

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
	NotOffered  Reason = "offers are missing from their region or zone"
	Oversized   Reason = "offers have a smaller machine of their family that will do"
	Unconfirmed Reason = "offers are not confirmed by Google's documentation"
	Unpriced    Reason = "offers have no known price"
	TooDear     Reason = "offers cost more than the hourly maximum"
	OverQuota   Reason = "offers are over quota"
	Faulty      Reason = "offers would be refused for an error in the request"
	Alone       Reason = "offers are in a region where the rest of the group cannot go"
)

// Reasons that hold for a whole request.
const (
	OtherCloud Reason = "alternatives are for another cloud or a cluster"
	Unresolved Reason = "alternatives name something that is not in the catalog"
	Incomplete Reason = "alternatives have a placeholder for their hardware"
)

// Tally counts the candidates that lost.
type Tally map[Reason]int
