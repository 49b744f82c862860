package supervise

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// randomRun draws a group, an engine, and what befalls each attempt. From the third round on, every attempt succeeds.
func randomRun(t *testing.T, seed uint64) (*simulation, *rand.Rand) {
	random := rand.New(rand.NewPCG(seed, 0))
	one := func(in int) bool { return random.IntN(in) == 0 }
	specs := make([]engine.JobSpec, 1+random.IntN(3))
	for i := range specs {
		specs[i] = spec(1+random.IntN(7), 1+random.IntN(4))
		s := &specs[i]
		s.Retries, s.Rate, s.Companion = random.IntN(3), float64(random.IntN(40)), i > 0 && one(4)
		if s.OnDemandRate = s.Rate; i > 0 && !s.Companion && !specs[i-1].Companion && one(2) {
			s.After = []int{i - 1}
		}
		if one(4) {
			s.Timeout, s.SpotAttempts, s.OnDemandRate = 90*time.Second, 1, 2*s.Rate
		}
	}
	var run ledger.Run
	if one(3) {
		run.Budget = new(1 + 3*random.Float64())
	}
	if one(6) {
		run.Pilot = 2
	}
	s := newSimulation(t, run, specs...)
	if s.name, s.arrays = fmt.Sprint("seed ", seed), one(3); s.arrays {
		s.traits.Array = 100
		for i := range specs {
			specs[i].Slots = specs[i].Job.Tasks // the simulated engine runs all of an array at once
		}
	}
	if one(3) {
		for i := range specs {
			specs[i].Job.Cloud, specs[i].FailoverAfter = &engine.Cloud{}, 15*time.Second
			for _, region := range []string{"first", "second", "third"} {
				specs[i].Placements = append(specs[i].Placements,
					engine.CloudPlacement{Region: region, Rate: specs[i].Rate, OnDemandRate: specs[i].OnDemandRate})
			}
			specs[i].Place(0)
		}
	}
	s.fate = func(a engine.Attempt) fate {
		f := fate{wait: time.Duration(random.IntN(20)) * time.Second, length: time.Duration(5+random.IntN(75)) * time.Second}
		switch {
		case specs[a.Key.Job].Companion && specs[a.Key.Job].Timeout == 0 && one(2):
			f.length = 1000 * time.Hour
		case s.run.Round >= 2:
		case one(10):
			f.length *= 3
		case one(4):
			f.failure, f.refused = []string{"preempted", "preempted", "exit status 1", "deps", "input"}[random.IntN(5)], one(5)
		}
		return f
	}
	return s, random
}

// finish resumes a run, with ever more budget, until it has succeeded, and checks each of its ends.
func (s *simulation) finish(downtime func() time.Duration) {
	for lives := 0; s.run.State != ledger.Succeeded; lives++ {
		if lives > 300 {
			s.fail("the run never succeeds: %+v\n%v", s.run.Jobs, s.events[len(s.events)-5:])
		}
		if !s.run.State.Live() {
			if s.reopen(); s.run.Budget != nil {
				s.run.Budget = new(2 * *s.run.Budget)
			}
		}
		if s.live(); s.run.State.Live() {
			s.pass(downtime())
		} else {
			s.checkEnd()
		}
	}
	for i, spec := range s.specs {
		if !spec.Companion && (s.successes(i) != spec.Job.Tasks || s.run.Jobs[i].Succeeded != spec.Job.Tasks) {
			s.fail("job %d has %d tasks, %d succeeded, and the ledger says %+v", i, spec.Job.Tasks, s.successes(i), s.run.Jobs[i])
		}
	}
}

func (s *simulation) checkEnd() {
	var usd float64
	for _, r := range s.remote {
		recorded := s.attempts[slices.IndexFunc(s.attempts, func(a ledger.AttemptRecord) bool { return a.Key == r.Key })]
		if !r.State.Ended() || (r.State == engine.Succeeded) != (recorded.State == ledger.Succeeded) {
			s.fail("the run is %s, and %s is %s, recorded as %s", s.run.Outcome, r.Key, r.State, recorded.State)
		}
		rate := s.specs[r.Key.Job].Rate
		if r.OnDemand {
			rate = s.specs[r.Key.Job].OnDemandRate
		}
		if !r.Started.IsZero() {
			usd += rate * r.Ended.Sub(r.Started).Hours()
		}
	}
	if math.Abs(usd-s.run.CostUSD) > 1e-6 || s.run.Budget != nil && usd > 1.05**s.run.Budget {
		s.fail("the run cost %v, is recorded at %v, and has a budget of %v", usd, s.run.CostUSD, *cmp.Or(s.run.Budget, new(0.0)))
	}
}

func TestNoScheduleOfFaultsLosesRepeatsOrLeaksATask(t *testing.T) {
	const schedules, parts = 10_000, 4
	for part := range uint64(parts) {
		t.Run(fmt.Sprint(part), func(t *testing.T) {
			t.Parallel()
			for seed := part; seed < schedules; seed += parts {
				s, random := randomRun(t, seed)
				chance := random.Float64() * 0.06
				s.fault = func() error {
					switch draw := random.Float64(); {
					case draw < chance/2:
						return errCrash
					case draw < chance:
						return errLost
					case draw > 0.998 && s.run.Stop.State == "" && s.run.State.Live() && s.run.Round < 2:
						s.run.Stop = ledger.Outcome{State: ledger.Cancelled}
					}
					return nil
				}
				s.finish(func() time.Duration { return time.Duration(random.IntN(200)) * time.Second })
			}
		})
	}
}

func TestACrashOrALostReplyAtEveryStep(t *testing.T) {
	for seed := range uint64(12) {
		for _, fault := range []error{errCrash, errLost} {
			for at, calls := 0, 1; at < calls; at++ {
				s, _ := randomRun(t, seed)
				s.name, calls = fmt.Sprintf("seed %d, %v at %d", seed, fault, at), 0
				s.fault = func() error {
					if calls++; calls-1 == at {
						return fault
					}
					return nil
				}
				s.finish(func() time.Duration { return time.Minute })
			}
		}
	}
}

// lines is a log that grows by a line at a steady pace.
func lines(every time.Duration, line func(i int) string) func(time.Duration) string {
	return func(elapsed time.Duration) string {
		var text strings.Builder
		for i := range int(elapsed / every) {
			text.WriteString(line(i+1) + "\n")
		}
		return text.String()
	}
}

func TestWarnings(t *testing.T) {
	paid := func(s *engine.JobSpec) { s.Rate = 12 }
	hour := func(line func(i int) string) func(engine.Attempt) fate {
		return func(engine.Attempt) fate { return fate{length: time.Hour, log: lines(time.Minute, line)} }
	}
	steps := hour(func(i int) string { return fmt.Sprintf("step %d error=0.%d", i, 999-i) })
	for name, c := range map[string]struct {
		run     ledger.Run
		spec    engine.JobSpec
		longest time.Duration
		fate    func(engine.Attempt) fate
		want    string // the one warning
		by      time.Duration
	}{
		"new output is no stall": {spec: spec(1, 1), fate: steps},
		"a repeating error is": {
			spec: spec(1, 1, paid), fate: hour(func(i int) string {
				return fmt.Sprintf("10:%02d:00 ERROR: deps are missing on worker-%d (try %d)", i, i*7, i)
			}),
			want: "nothing new for 15m, in which the run has spent $3.00; its log says that it is deps", by: 17 * time.Minute,
		},
		"so is progress that stands": {
			spec: spec(1, 1), fate: hour(func(int) string { return "gonogo: progress 0/9" }), want: "no progress", by: 17 * time.Minute,
		},
		"a projection warns at once": {
			run: ledger.Run{Budget: new(6.0)}, spec: spec(1, 1, paid),
			fate: hour(func(i int) string { return fmt.Sprintf("gonogo: progress %d/60", i) }),
			want: "heading for $12.00", by: 2 * time.Minute,
		},
		"or the budget only warns": {
			run: ledger.Run{Budget: new(6.0), WarnOnBudget: true}, spec: spec(1, 1, paid), fate: steps, want: "has spent its budget",
			by: 31 * time.Minute,
		},
		"an end beyond the engine's limit": {
			spec: spec(1, 1), longest: 2 * time.Hour, fate: hour(func(i int) string { return fmt.Sprintf("gonogo: progress %d/600", i) }),
			want: "would run for 10h00m, and its engine ends a job after 2h00m", by: 2 * time.Minute,
		},
		"most tasks hang": {spec: spec(8, 8), want: "only 1 of the 8 workers", by: 16 * time.Minute, fate: func(a engine.Attempt) fate {
			if a.Key.Task > 0 {
				return fate{length: time.Hour}
			}
			return steps(a)
		}},
		"the engine counts idle workers": {spec: spec(1, 1), want: "only 71 of the 450 workers", by: time.Minute,
			fate: func(engine.Attempt) fate {
				return fate{length: time.Hour, counters: func(d time.Duration) *engine.Counters {
					return &engine.Counters{Work: d.Seconds(), Workers: 450, Busy: 71}
				}}
			}},
	} {
		s := newSimulation(t, c.run, c.spec)
		start := s.now
		s.name, s.fate, s.traits.LongestRun = name, c.fate, c.longest
		s.live()
		warnings := slices.DeleteFunc(s.events, func(e ledger.Event) bool { return e.Kind != ledger.WarningEvent })
		if len(warnings) != min(len(c.want), 1) || c.want != "" &&
			(!strings.Contains(warnings[0].Message, c.want) || warnings[0].Time.Sub(start) > c.by) {
			t.Errorf("%s: got %+v, want %q within %s", name, warnings, c.want, c.by)
		}
	}
}

func TestQueuedIsNeverShownAsRunningOrCharged(t *testing.T) {
	s := newSimulation(t, ledger.Run{}, spec(2, 2, func(s *engine.JobSpec) { s.Rate = 1 }))
	start := s.now
	s.fate = func(engine.Attempt) fate { return fate{wait: time.Hour, length: time.Hour} }
	s.fault = func() error {
		if j := s.run.Jobs[0]; s.now.Sub(start) < time.Hour &&
			(s.run.State != ledger.Queued || j.Running > 0 || j.State == ledger.Running || s.run.CostUSD > 0) {
			s.fail("got %+v", s.run)
		}
		return nil
	}
	if s.live(); s.run.CostUSD != 2 {
		t.Errorf("it cost %v, want 2", s.run.CostUSD)
	}
}

func TestSpotFallsBackToOnDemand(t *testing.T) {
	s := newSimulation(t, ledger.Run{}, spec(1, 1, func(s *engine.JobSpec) { s.SpotAttempts, s.Rate, s.OnDemandRate = 2, 1, 10 }))
	s.fate = func(a engine.Attempt) fate {
		return fate{length: time.Hour, failure: map[bool]string{false: "preempted"}[a.OnDemand]}
	}
	if s.live(); s.run.State != ledger.Succeeded || s.run.CostUSD != 12 {
		t.Errorf("got %+v, want a success that cost 12", s.run)
	}
}

func TestAPilotProjectsTheWholeRun(t *testing.T) {
	s := newSimulation(t, ledger.Run{Pilot: 5}, spec(100, 10, func(s *engine.JobSpec) { s.Rate = 6 }))
	s.fate = func(a engine.Attempt) fate {
		return fate{length: 10*time.Minute + time.Duration(a.Key.Task-50)*6*time.Second}
	}
	s.live()
	f, paused := s.run.Forecast, s.now
	if s.run.Reason != PilotReason || len(s.remote) != 5 {
		t.Fatalf("got %+v, want a pilot that stops after 5 tasks", s.run)
	}
	s.finish(nil)
	for estimate, truth := range map[ledger.Estimate]float64{f.USD: s.run.CostUSD, f.Seconds: s.now.Sub(paused).Seconds()} {
		if truth < estimate.Low || truth > estimate.High || math.Abs(estimate.Likely/truth-1) > 0.1 {
			t.Errorf("foresaw %+v, and it was %v; want it in range and within 10%%", estimate, truth)
		}
	}
}

func TestALongSeriesIsThinnedAndKeepsItsEnd(t *testing.T) {
	const steps = 5000
	s := newSimulation(t, ledger.Run{}, spec(1, 1))
	s.fate = func(engine.Attempt) fate {
		return fate{length: 50 * time.Second, log: lines(10*time.Millisecond,
			func(i int) string { return fmt.Sprintf("INFO gonogo: metric loss=%d bad=nan step=%d", -i, i) })}
	}
	s.live()
	slots := map[int]bool{}
	for _, sample := range s.samples {
		slots[sample.Slot] = true
	}
	if last := s.samples[len(s.samples)-1]; len(slots) > 1000 || last.Name != "loss" || last.Value != -steps || *last.Step != steps {
		t.Errorf("%d slots, ending in %+v; want at most 1000, ending in the last loss", len(slots), last)
	}
}
