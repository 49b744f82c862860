package offering

import "github.com/gonogo-run/gonogo/internal/job"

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
