package supervise

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// pick returns the submitted attempts that pass a test, with their handles.
func (s *supervisor) pick(test func(*attempt) bool) (attempts []*attempt, handles []engine.Handle) {
	for _, j := range s.jobs {
		for _, a := range j.active {
			if a.Handle != "" && a.State.Live() && test(a) {
				attempts, handles = append(attempts, a), append(handles, a.Handle)
			}
		}
	}
	return attempts, handles
}

// prepare has the engine pin every job before any starts, so that a group starts whole or not at all.
func (s *supervisor) prepare(ctx context.Context) error {
	for position, j := range s.jobs {
		if j.Prepared || j.done() || s.Stop.State != "" {
			continue
		}
		err := s.Engine.Prepare(ctx, &j.Job)
		if refusal, ok := errors.AsType[*engine.Refusal](err); ok {
			s.cannotStart(j, s.Diagnoser.Redact(&j.Job, refusal.Reason))
			continue
		} else if err != nil {
			return err
		}
		j.Prepared = true
		s.update.Specs[position] = j.JobSpec
	}
	return nil
}

func (s *supervisor) cannotStart(j *jobState, reason string) {
	s.Stop = j.couldNotStart(reason)
	j.refused = true
}

// act brings the engine in line with what is recorded.
func (s *supervisor) act(ctx context.Context) error {
	now := s.Now()
	spending := s.spend(now)
	errs := []error{s.lease(ctx, spending, now)}
	for _, j := range s.jobs {
		// Nothing that costs money starts without its lease.
		errs = append(errs, s.submit(ctx, j, errs[0] == nil))
	}
	for _, publish := range []bool{false, true} {
		_, stopping := s.pick(func(a *attempt) bool { return a.StopCause != "" && publish == (a.StopCause == ledger.GroupDone) })
		if len(stopping) > 0 {
			errs = append(errs, s.Engine.Cancel(ctx, stopping, engine.Stop{AtOnce: s.mustKill(spending), Publish: publish}))
		}
	}
	return errors.Join(errs...)
}

func (r *run) isLeased(j *jobState) bool { return r.Budget != nil && !r.warnOnBudget && j.Rate > 0 }

// lease tells the engine when the budget would run out if nobody came back. It is renewed when that moves by much.
func (s *supervisor) lease(ctx context.Context, spending spend, now time.Time) error {
	if s.Budget == nil || spending.hourly == 0 || s.Stop.State != "" {
		return nil
	}
	left := year // which also lifts the lease of an earlier round
	if !s.warnOnBudget {
		left = spending.lasts(s.roomIfStopTakes(s.traits.StopDelay, spending)+savingShare**s.Budget, year)
	}
	if moved := now.Add(left).Sub(s.leasedUntil); moved > -left/200 && moved < left/10 {
		return nil
	}
	for _, j := range s.jobs {
		if j.done() || j.Rate == 0 {
			continue
		}
		if err := s.Engine.Lease(ctx, &j.Job, now.Add(left)); err != nil {
			return err
		}
	}
	s.leasedUntil = now.Add(left)
	return nil
}

// unconfirmed returns, by wave, the attempts that are recorded and have no handle.
func (j *jobState) unconfirmed() (waves [][]*attempt) {
	for _, a := range j.active {
		if a.Handle != "" || !a.State.Live() {
			continue
		}
		if last := len(waves) - 1; last >= 0 && waves[last][0].Wave == a.Wave {
			waves[last] = append(waves[last], a)
		} else {
			waves = append(waves, []*attempt{a})
		}
	}
	return waves
}

// submit sends each wave of a job that the engine does not have.
func (s *supervisor) submit(ctx context.Context, j *jobState, allowed bool) error {
	for _, wave := range j.unconfirmed() {
		if s.Now().Before(j.fullUntil) && s.Stop.State == "" {
			return nil
		}
		unsent, err := s.unsent(ctx, j, wave)
		if err == nil && len(unsent) > 0 && allowed && s.Stop.State == "" {
			err = s.sendWithinBudget(ctx, j, unsent)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unsent returns those of a wave's attempts that the engine certainly does not have, and that are still wanted.
func (s *supervisor) unsent(ctx context.Context, j *jobState, wave []*attempt) (unsent []*attempt, err error) {
	handles := make([]engine.Handle, len(wave))
	if !wave[0].fresh {
		if handles, err = s.Engine.Find(ctx, &j.Job, s.describe(j, wave, s.Now())); err != nil {
			return nil, err
		}
	}
	for i, a := range wave {
		switch {
		case handles[i] != "":
			s.adopt(a, handles[i])
		case a.StopCause != "":
			s.finish(ctx, a, engine.Observation{State: engine.Cancelled, Ended: s.Now()})
		default:
			unsent = append(unsent, a)
		}
	}
	return unsent, nil
}

func (r *run) describe(j *jobState, attempts []*attempt, now time.Time) []engine.Attempt {
	all := make([]engine.Attempt, len(attempts))
	deadline := r.deadline(j, now)
	for i, a := range attempts {
		next := j.rows.Attempt(a.Key)
		next.Wave, next.Index, next.Devices = a.Wave, a.Index, a.Devices
		next.Timeout, next.Deadline = j.Timeout, deadline
		next.OnDemand = j.isOnDemand(a.Key)
		next.Leased = r.isLeased(j) || j.Rate > 0 && r.traits.Capacity != nil // a budget may yet be set
		if j.retriesItself(r.traits) {
			next.Retries = max(j.Retries-int(j.tasks[a.Key.Task].failures), 0)
			next.Restarts = maxTransient
		}
		all[i] = next
	}
	return all
}

// retriesItself reports whether the engine is handed the retries, which then go on while nobody watches.
// A fall-back from Spot needs the supervisor to see each failure.
// So do more retries than the engine takes, where running out of them would end tasks that are independent.
func (j *jobState) retriesItself(traits engine.Traits) bool {
	takesAll := traits.MostRetries == 0 || j.Retries+maxTransient <= traits.MostRetries
	return j.arrays && j.SpotAttempts == 0 && (!j.Job.Independent || j.Retries > 0 && takesAll)
}

// sendWithinBudget leaves the rest of a large wave for the next step, if the budget may have run out while its first tasks were started.
func (s *supervisor) sendWithinBudget(ctx context.Context, j *jobState, unsent []*attempt) error {
	const atOnce = 4
	if s.traits.Capacity == nil || !s.isLeased(j) {
		return s.send(ctx, j, unsent)
	}
	for some := range slices.Chunk(unsent, atOnce) {
		if err := s.send(ctx, j, some); err != nil || s.Stop.State != "" || s.overBudget(s.spend(s.Now())) {
			return err
		}
	}
	return nil
}

func (s *supervisor) send(ctx context.Context, j *jobState, unsent []*attempt) error {
	for _, a := range unsent {
		a.fresh, a.followed = false, true
	}
	created, err := s.Engine.Submit(ctx, &j.Job, s.describe(j, unsent, s.Now()))
	for i, handle := range created {
		s.adopt(unsent[i], handle)
	}
	if full, ok := errors.AsType[*engine.Full](err); ok {
		for _, a := range unsent[len(created):] {
			a.fresh = true // it certainly was not created
		}
		j.fullUntil = s.Now().Add(s.traits.Backoff)
		s.noteWaiting(j, full.Reason)
		return nil
	}
	refusal, ok := errors.AsType[*engine.Refusal](err)
	if !ok {
		return err
	}
	refused := unsent[len(created):]
	if !j.arrays {
		refused = refused[:1]
	}
	for _, a := range refused {
		s.finish(ctx, a, engine.Observation{State: engine.Failed, Reason: refusal.Reason, Ended: s.Now()})
	}
	// All or nothing: a job that cannot start at all ends the group. Later, one bad task never stops the others.
	if first := refused[0]; first.State == ledger.Failed && !j.everStarted && len(j.delayed) == 0 && s.Stop.State == "" {
		s.cannotStart(j, first.Reason)
	}
	return nil
}

func (s *supervisor) adopt(a *attempt, handle engine.Handle) {
	a.Handle = handle
	s.jobs[a.Key.Job].everStarted = true
	s.changed(a)
}

// release comes before the end is recorded, so that a crash repeats it. What it cannot remove does not change how the run ended.
func (s *supervisor) release(ctx context.Context) {
	releaser, ok := s.Engine.(engine.Releaser)
	if !ok {
		return
	}
	for _, j := range s.jobs {
		if !j.Prepared {
			continue
		}
		if kept, err := releaser.Release(ctx, &j.Job); err != nil {
			s.addEvent(ledger.WarningEvent, "what %s has left behind could not be listed or removed: %v", j.Job.Name, err)
		} else if kept.Objects > 0 {
			s.update.Storage = &kept
		}
	}
}
