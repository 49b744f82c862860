package supervise

import (
	"cmp"
	"math"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/forecast"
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

func (s *supervisor) updateForecast(now time.Time) {
	// A stop takes away the running tasks' reports, and leaves what they said true.
	if f := s.forecast(now); f != nil || s.Stop.State == "" {
		s.update.Forecast = f
	}
	if f := s.update.Forecast; f != nil {
		s.toSpendUSD = f.USD.Likely - s.spend(now).usd
	}
	s.forecastAt = now
}

// forecast returns nil while nothing is known of any job that has work left.
func (r *run) forecast(now time.Time) *ledger.StoredForecast {
	f := &ledger.StoredForecast{Made: now}
	usd := r.spend(now).usd
	f.USD = ledger.Estimate{Low: usd, Likely: usd, High: usd}
	own := make([]ledger.Estimate, len(r.jobs))
	known := false
	for i, j := range r.jobs {
		if j.Companion || j.succeeded+j.failed == len(j.tasks) || j.skipped {
			known = known || !j.Companion && j.succeeded > 0
			continue
		}
		left, hourly, ok := j.left(now)
		if !ok {
			f.LeavesOut = append(f.LeavesOut, j.Job.Name)
			continue
		}
		known = true
		own[i] = around(left.Seconds, left.Spread)
		f.USD = add(f.USD, around(left.TaskSeconds, left.Spread), hourly/3600)
	}
	if !known {
		return nil
	}
	ends := map[int]ledger.Estimate{}
	for i := range r.jobs {
		f.Seconds = later(f.Seconds, r.endOf(i, own, ends))
	}
	if f.Seconds.High == 0 && len(f.LeavesOut) > 0 {
		return nil
	}
	for _, j := range r.jobs {
		if j.Companion {
			f.USD = add(f.USD, f.Seconds, j.Rate*float64(min(j.Slots, len(j.tasks)))/3600)
		}
	}
	return f
}

// left returns the rest of a job, with the dollars that an hour of one task costs.
func (j *jobState) left(now time.Time) (left forecast.Left, hourly float64, ok bool) {
	job := forecast.Workload{Ended: j.lengths, Slots: j.Slots}
	hourly = j.Rate
	for a := range j.runningAttempts {
		job.Running = append(job.Running, forecast.Running{Elapsed: now.Sub(a.Started).Seconds(), Left: a.left(now)})
		hourly = a.hourly()
	}
	job.Waiting = len(j.tasks) - j.succeeded - j.failed - len(job.Running)
	// Quota, or the jobs beside it, may keep a job narrower than it asks.
	if j.width > 0 && j.held == 0 {
		job.Slots = max(j.width, len(job.Running))
	}
	left, ok = job.Left()
	if j.useful > 0 {
		retried := 1 + j.wasted/j.useful*float64(job.Waiting)/float64(max(job.Waiting+len(job.Running), 1))
		left.Seconds, left.TaskSeconds = left.Seconds*retried, left.TaskSeconds*retried
	}
	return left, hourly, ok
}

// endOf returns when a job ends: after those that it waits for, and its own time.
func (r *run) endOf(position int, own []ledger.Estimate, ends map[int]ledger.Estimate) ledger.Estimate {
	if _, known := ends[position]; !known {
		var start ledger.Estimate
		for _, earlier := range r.jobs[position].After {
			start = later(start, r.endOf(earlier, own, ends))
		}
		ends[position] = add(start, own[position], 1)
	}
	return ends[position]
}

func around(likely, spread float64) ledger.Estimate {
	return ledger.Estimate{Low: likely / spread, Likely: likely, High: likely * spread}
}

func add(a, b ledger.Estimate, times float64) ledger.Estimate {
	return ledger.Estimate{Low: a.Low + b.Low*times, Likely: a.Likely + b.Likely*times, High: a.High + b.High*times}
}

func later(a, b ledger.Estimate) ledger.Estimate {
	return ledger.Estimate{Low: max(a.Low, b.Low), Likely: max(a.Likely, b.Likely), High: max(a.High, b.High)}
}
