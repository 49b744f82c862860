package supervise

import (
	"time"

	"github.com/gonogo-run/gonogo/internal/forecast"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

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
