// Package quota adds up what placed jobs draw on their accounts' quotas, and grades how that fits.
package quota

import (
	"iter"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
)

// LimitsByCloud are the quotas that are known of each cloud, by its name.
type LimitsByCloud map[string]offering.Limits

// MetricKey is one quota in one place. A global quota has no region.
type MetricKey struct {
	Metric offering.Metric
	Region string
}

func (k MetricKey) String() string {
	if k.Region == "" {
		return k.Metric.String()
	}
	return k.Metric.String() + " in " + k.Region
}

// Use is what one pool draws on one quota.
type Use struct {
	offering.QuotaUse
	Offering *offering.Offering

	quota *entry
}

// Least returns the amount that the job cannot start without.
func (u *Use) Least() float64 { return u.Each.V * float64(u.Offering.MinMachines) }

// Wanted returns the amount that the job's parallelism asks for.
func (u *Use) Wanted() float64 { return u.Each.V * float64(u.Offering.Machines) }

// Job returns the one that draws on the quota.
func (u *Use) Job() *job.Job { return u.Offering.Request.Job }

// IsMain reports whether the use is of what the machine is chosen for: its accelerators, or else its vCPUs.
func (u *Use) IsMain() bool {
	if u.Offering.Accelerator == nil {
		return u.Resource == offering.VCPU
	}
	return u.Resource == offering.GPU || u.Resource == offering.Chip || u.Resource == offering.Core
}

// Meter measures one group's offerings against its accounts. It is not safe for concurrent use.
type Meter struct {
	accounts map[string]*cachedLimits
	quotas   int // looked up so far
	// waves and overlaps list, for each job, the sets of jobs that are certain to, or that may, run at once.
	waves, overlaps map[*job.Job][]int
	sets            int
	scratch         []offering.QuotaUse
}

// cachedLimits looks up each of an account's quotas once.
type cachedLimits struct {
	meter   *Meter
	account offering.Limits
	entries map[MetricKey]*entry
}

// entry is what an account says of one quota.
type entry struct {
	MetricKey
	limit   offering.Limit
	isKnown bool
	index   int // among those of its Meter
}

// NewMeter reads the order of a group's jobs.
func NewMeter(g *job.Group, accounts LimitsByCloud) *Meter {
	if len(accounts) == 0 {
		return &Meter{}
	}
	waves, overlaps := g.Waves(), g.Overlaps()
	m := &Meter{
		accounts: map[string]*cachedLimits{},
		waves:    membership(waves), overlaps: membership(overlaps), sets: max(len(waves), len(overlaps)),
	}
	for cloud, limits := range accounts {
		m.accounts[cloud] = &cachedLimits{m, limits, map[MetricKey]*entry{}}
	}
	return m
}

func membership(sets [][]*job.Job) map[*job.Job][]int {
	in := map[*job.Job][]int{}
	for i, set := range sets {
		for _, j := range set {
			in[j] = append(in[j], i)
		}
	}
	return in
}

func (c *cachedLimits) Limit(metric offering.Metric, region string) (offering.Limit, bool) {
	e := c.lookUp(metric, region)
	return e.limit, e.isKnown
}

func (c *cachedLimits) lookUp(metric offering.Metric, region string) *entry {
	key := MetricKey{metric, region}
	// Two families may reach one quota by rows that are not equally well confirmed.
	key.Metric.Unverified = false
	if metric.Global {
		key.Region = ""
	}
	e := c.entries[key]
	if e == nil {
		e = &entry{MetricKey: key, index: c.meter.quotas}
		e.limit, e.isKnown = c.account.Limit(key.Metric, key.Region)
		c.entries[key] = e
		c.meter.quotas++
	}
	return e
}

// uses yields everything that an offering draws on, or nothing if none of its cloud's quotas is known.
func (m *Meter) uses(o *offering.Offering) iter.Seq[Use] {
	return func(yield func(Use) bool) {
		limits := m.accounts[o.Request.Seller.Name()]
		if limits == nil {
			return
		}
		m.scratch = o.Request.Seller.AppendQuotaUses(m.scratch[:0], o, limits)
		for _, use := range m.scratch {
			if use.Metric.Unverified && use.Doubt == "" {
				use.Doubt = "no source confirms that this is the quota drawn on"
			}
			if !yield(Use{use, o, limits.lookUp(use.Metric, o.Region.Name)}) {
				return
			}
		}
	}
}

// Demand is what an offering cannot do without, in the form that a search adds up.
type Demand struct {
	// Possible refuses only what is certain to be over a limit.
	// AtOnce also refuses what might be over, or would wait for quota that is in use.
	Possible, AtOnce Draws
	// Unknown counts the quotas that the account does not hold.
	Unknown int
}

// Demand measures an offering.
func (m *Meter) Demand(o *offering.Offering) (d Demand) {
	waves, overlaps := m.waves[o.Request.Job], m.overlaps[o.Request.Job]
	for use := range m.uses(o) {
		if !use.quota.isKnown {
			d.Unknown++
			continue
		}
		limit, first := use.quota.limit, use.quota.index*m.sets
		for _, set := range overlaps {
			d.AtOnce = d.AtOnce.with(draw{first + set, use.Least(), limit.Free()})
		}
		for _, set := range waves {
			if use.Doubt == "" {
				d.Possible = d.Possible.with(draw{first + set, use.Least(), limit.Max})
			}
		}
	}
	return d
}

// Draws is amounts taken from some cells. A cell is one quota while one set of jobs runs.
type Draws []draw

type draw struct {
	cell         int
	amount, room float64
}

func (d Draws) find(cell int) int {
	return slices.IndexFunc(d, func(x draw) bool { return x.cell == cell })
}

func (d Draws) with(more draw) Draws {
	i := d.find(more.cell)
	if i < 0 {
		return append(d, more)
	}
	d[i].amount += more.amount
	return d
}

// Fit reports whether the draws fit while nothing else runs.
func (d Draws) Fit() bool {
	return !slices.ContainsFunc(d, func(x draw) bool { return exceeds(x.amount, x.room) })
}

// Common returns what is drawn whichever of the two is chosen.
func (d Draws) Common(other Draws) Draws {
	var both Draws
	for _, x := range d {
		if i := other.find(x.cell); i >= 0 {
			both = append(both, draw{x.cell, min(x.amount, other[i].amount), x.room})
		}
	}
	return both
}

// Load is a running total of draws, for a search to add to and take back. The zero Load is empty.
type Load struct {
	totals []float64
}

// Add takes on some draws. If they do not fit, it changes nothing and returns false.
func (l *Load) Add(d Draws) bool {
	for _, x := range d {
		if x.cell >= len(l.totals) {
			l.totals = append(l.totals, make([]float64, x.cell+1-len(l.totals))...)
		}
		if exceeds(l.totals[x.cell]+x.amount, x.room) {
			return false
		}
	}
	for _, x := range d {
		l.totals[x.cell] += x.amount
	}
	return true
}

// Remove undoes an Add that succeeded.
func (l *Load) Remove(d Draws) {
	for _, x := range d {
		l.totals[x.cell] -= x.amount
	}
}

func exceeds(demand, room float64) bool { return demand > room+1e-6 }
