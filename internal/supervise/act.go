package supervise

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

func handles(attempts []*ledger.Attempt) []engine.Handle {
	all := make([]engine.Handle, len(attempts))
	for i, a := range attempts {
		all[i] = a.Handle
	}
	return all
}

func (s *supervisor) submitted() []*ledger.Attempt {
	return slices.DeleteFunc(s.active(), func(a *ledger.Attempt) bool { return a.Handle == "" })
}

func (s *supervisor) observe(ctx context.Context) error {
	attempts := s.submitted()
	observations, err := s.engine.Observe(ctx, handles(attempts))
	for i, o := range observations {
		if a := attempts[i]; o.State.Ended() {
			s.finish(a, o)
		} else if state := ledger.State(o.State); state != a.State {
			a.State, s.changed = state, append(s.changed, a)
		}
	}
	return err
}

func (s *supervisor) finish(a *ledger.Attempt, o engine.Observation) {
	j := s.jobs[a.Key.Job]
	a.State, a.ExitCode, a.Reason, a.Ended = ledger.State(o.State), o.ExitCode, o.Reason, o.Ended
	switch {
	case o.State != engine.Cancelled:
	case a.StopCause == ledger.TimedOut:
		a.State, a.Reason = ledger.Failed, fmt.Sprintf("timeout after %s", j.Timeout)
	case a.StopCause == "":
		a.State, a.Reason = ledger.Failed, "it was cancelled from outside gonogo"
	}
	s.changed = append(s.changed, a)
	if again := s.end(a); a.State == ledger.Failed {
		name, next := j.Job.Name, ""
		if len(j.tasks) > 1 {
			name = fmt.Sprintf("%s task %d", name, a.Key.Task)
		}
		if again && s.Stop.State == "" {
			next = "; retrying"
		}
		s.tell(ledger.FailureEvent, "%s failed: %s%s", name, a.Reason, next)
	}
}

// act brings the engine in line with what is recorded.
func (s *supervisor) act(ctx context.Context) error {
	var errs []error
	for _, j := range s.jobs {
		errs = append(errs, s.submit(ctx, j))
	}
	if stopping := slices.DeleteFunc(s.submitted(), func(a *ledger.Attempt) bool { return a.StopCause == "" }); len(stopping) > 0 {
		errs = append(errs, s.engine.Cancel(ctx, handles(stopping)))
	}
	return errors.Join(errs...)
}

func (s *supervisor) submit(ctx context.Context, j *jobState) error {
	unsent, err := s.unsent(ctx, j)
	if len(unsent) == 0 || err != nil {
		return err
	}
	attempts := make([]engine.Attempt, len(unsent))
	for i, a := range unsent {
		attempts[i] = s.tables.attempt(a.Key)
		delete(s.fresh, a)
	}
	created, err := s.engine.Submit(ctx, &j.Job, attempts)
	for i, handle := range created {
		unsent[i].Started = time.Now()
		s.adopt(unsent[i], handle)
	}
	refusal, refused := errors.AsType[*engine.Refusal](err)
	if !refused {
		return err
	}
	// All or nothing: a job that cannot start at all ends the group. Later, one bad task never stops the others.
	if !j.everStarted && s.Stop.State == "" {
		s.Stop = ledger.Outcome{State: ledger.Failed, Reason: j.Job.Name + " could not start: " + refusal.Reason}
	}
	s.finish(unsent[len(created)], engine.Observation{State: engine.Failed, Reason: refusal.Reason, Ended: time.Now()})
	return nil
}

// unsent returns the job's recorded attempts that the engine certainly does not have, and are still wanted.
func (s *supervisor) unsent(ctx context.Context, j *jobState) ([]*ledger.Attempt, error) {
	var unsent []*ledger.Attempt
	for _, a := range slices.Clone(j.active) {
		if a.Handle == "" && !s.fresh[a] {
			handle, err := s.engine.Find(ctx, a.Key)
			if err != nil {
				return nil, err
			} else if handle != "" {
				s.adopt(a, handle)
			}
		}
		switch {
		case a.Handle != "":
		case a.StopCause != "":
			s.finish(a, engine.Observation{State: engine.Cancelled, Ended: time.Now()})
		case s.Stop.State == "":
			unsent = append(unsent, a)
		}
	}
	return unsent, nil
}

func (s *supervisor) adopt(a *ledger.Attempt, handle engine.Handle) {
	a.Handle, s.changed = handle, append(s.changed, a)
	s.jobs[a.Key.Job].everStarted = true
}
