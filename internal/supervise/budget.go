package supervise

import (
	"cmp"
	"math"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// Shares of the budget. A run may end 5% over it: part of that is the tasks' time to save their work, and the rest the engine's delay.
const (
	overrun     = 0.05
	savingShare = 0.02
	delayShare  = 0.02
)

const year = 365 * 24 * time.Hour

// cost is what a live attempt has cost so far. Waiting in a queue is free.
func (a *attempt) cost(now time.Time) float64 {
	switch {
	case a.counters != nil && a.counters.CostUSD > 0:
		return a.counters.CostUSD
	case a.State == ledger.Queued:
		return a.Rate * a.ran.Hours()
	}
	return a.Rate * max(now.Sub(a.Started).Hours(), 0)
}

func (a *attempt) hourly() float64 {
	if a.counters != nil && a.counters.HourlyUSD > 0 {
		return a.counters.HourlyUSD
	}
	return a.Rate
}

// spend is what a run has cost, and the dollars that an hour more would add.
type spend struct {
	usd, hourly float64
	// unseen is the most that attempts have cost which were queued when last seen.
	unseen float64
}

// spend counts a queued attempt towards the hourly figure as far as its job has room for it, since it may start at any moment.
func (r *run) spend(now time.Time) spend {
	s := spend{usd: r.spentUSD}
	for _, j := range r.jobs {
		var hourly, unseen float64
		for _, a := range j.active {
			s.usd += a.cost(now)
			hourly += a.hourly()
			if a.State == ledger.Queued && !a.fresh {
				unseen += a.Rate * max(now.Sub(a.Started), 0).Hours()
			}
		}
		share := min(float64(j.Slots)/float64(max(len(j.active), 1)), 1)
		s.hourly += hourly * share
		s.unseen += unseen * share
	}
	return s
}

// room returns the dollars that may still be spent before a stop has to begin.
func (r *run) room(s spend) float64 { return r.roomIfStopTakes(r.traits.StopDelay+r.lag, s) }

func (r *run) roomIfStopTakes(delay time.Duration, s spend) float64 {
	if r.Budget == nil || s.usd == 0 && s.hourly == 0 {
		return math.Inf(1)
	}
	return *r.Budget - s.usd - s.unseen - max(s.hourly*delay.Hours()-delayShare**r.Budget, 0)
}

// noteLag keeps a slow step in mind for some tens of steps.
func (r *run) noteLag(lag time.Duration) {
	const fading = 20
	if r.Stop.State == "" {
		r.lag = max(lag, r.lag-r.lag/fading)
	}
}

// overBudget also holds for a run that has spent it all, and has nothing running just now.
func (r *run) overBudget(s spend) bool { return r.room(s) <= 0 }

// mustKill reports whether tasks that are being stopped can be given no more time.
func (r *run) mustKill(s spend) bool {
	if r.Budget == nil || r.warnOnBudget {
		return false
	}
	return r.room(s) <= -savingShare**r.Budget || r.overBudget(s) && s.lasts(savingShare**r.Budget, year) < r.windDown()
}

// windDown estimates how long one machine is kept busy if all its tasks are asked to stop together, since each then searches
// all processes for its own. The supervisor can do nothing on time meanwhile.
func (r *run) windDown() time.Duration {
	const perPair = 2 * time.Millisecond
	if r.traits.Capacity == nil {
		return 0
	}
	tasks := 0
	for _, j := range r.jobs {
		tasks += len(j.active)
	}
	return time.Duration(tasks*(tasks-1)) * perPair / time.Duration(max(r.traits.Capacity.CPUs, 1))
}

// lasts returns how long some dollars last at the present rate, up to a limit.
func (s spend) lasts(usd float64, most time.Duration) time.Duration {
	if s.hourly <= 0 || usd/s.hourly >= most.Hours() {
		return most
	}
	return time.Duration(max(usd, 0) / s.hourly * float64(time.Hour))
}

// deadline returns how long an attempt that starts now may run, so that even then the budget holds if all else that can run does.
func (r *run) deadline(j *jobState, now time.Time) time.Duration {
	if !r.isLeased(j) {
		return j.Limit
	}
	spending := r.spend(now)
	spending.hourly = 0
	for _, other := range r.jobs {
		if !other.done() && r.ready(other) {
			spending.hourly += other.Rate * float64(min(other.Slots, len(other.queue)+len(other.delayed)+len(other.active)))
		}
	}
	return max(spending.lasts(*r.Budget-spending.usd, cmp.Or(j.Limit, year)), time.Second)
}

// MostItCanCost bounds a run whose supervisor may go at any moment, in its costliest placement: by its budget,
// or else by every try of every task running to its deadline.
func MostItCanCost(stored ledger.Run, specs []engine.JobSpec, traits engine.Traits) (usd float64, byBudget bool) {
	for _, spec := range specs {
		var rate float64
		tries := 1 + spec.Retries
		for _, p := range spec.Placements {
			rate = max(rate, p.Rate)
			if spec.SpotAttempts > 0 {
				rate = max(rate, p.OnDemandRate)
			}
			if p.Mode == job.Spot {
				tries = 1 + spec.Retries + maxTransient
			}
		}
		usd += rate * cmp.Or(spec.TryLength(traits), year).Hours() * float64(tries*spec.Job.Tasks*max(spec.Turns, 1))
	}
	if stored.Budget != nil && !stored.WarnOnBudget && *stored.Budget*(1+overrun) < usd {
		return *stored.Budget * (1 + overrun), true
	}
	return usd, false
}
