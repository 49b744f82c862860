package quota

import (
	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Meter measures one group's offers against one account. It is not safe for concurrent use.
type Meter struct {
	account *account.Account
	// waves and overlaps list, for each job, the sets of jobs that are certain to, or that may, run at once.
	waves, overlaps map[*job.Job][]int
	sets            int
	quotas          map[Key]*known
	scratch         []Use
}

// known is what the account says of one quota, looked up once.
type known struct {
	limit account.Limit
	held  bool
	index int
}

// NewMeter reads the order of a group's jobs.
func NewMeter(g *job.Group, a *account.Account) *Meter {
	if !a.HasQuotas() {
		return &Meter{account: a}
	}
	waves, overlaps := g.Waves(), g.Overlaps()
	return &Meter{account: a, waves: membership(waves), overlaps: membership(overlaps), sets: max(len(waves), len(overlaps)), quotas: map[Key]*known{}}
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

func (m *Meter) lookUp(key Key) *known {
	k := m.quotas[key]
	if k == nil {
		k = &known{index: len(m.quotas)}
		k.limit, k.held = m.account.Limit(key.Metric, key.Region)
		m.quotas[key] = k
	}
	return k
}

// Demand is what an offer cannot do without, in the form that a search adds up.
type Demand struct {
	// Possible refuses only what is certain to be over a limit.
	// AtOnce also refuses what might be over, or would wait for quota that is in use.
	Possible, AtOnce Draws
	// Unknown counts the quotas that the account does not hold.
	Unknown int
}

// Demand measures an offer.
func (m *Meter) Demand(o *offer.Offer) Demand {
	var d Demand
	if m.scratch = m.appendUses(m.scratch[:0], o); len(m.scratch) == 0 {
		return d
	}
	least, _ := o.Machines()
	waves, overlaps := m.waves[o.Request.Job], m.overlaps[o.Request.Job]
	for i := range m.scratch {
		use := &m.scratch[i]
		if !use.Known {
			d.Unknown++
			continue
		}
		amount, first := use.Each*float64(least), use.index*m.sets
		for _, set := range overlaps {
			d.AtOnce = d.AtOnce.with(draw{first + set, amount, use.Limit.Free()})
		}
		for _, set := range waves {
			if use.Doubt == "" {
				d.Possible = d.Possible.with(draw{first + set, amount, use.Limit.Max})
			}
		}
	}
	return d
}
