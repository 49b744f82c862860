//go:build linux

package staged_test

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// forgeries tamper with a task's marks in $state. $end is the name of a true end mark, but for its time.
var forgeries = map[string]string{
	"an early end":    `touch $state/$(date +%s).$end`,
	"an end long ago": `touch $state/1.$end`,
	"a start to come": `rm $state/*.0.1.start.0; touch $state/9999999999.0.1.start.0 $state/9999999999.$end`,
	"no start":        `rm $state/*.0.1.start.0`,
}

func TestForgedMarksDoNotShortenATasksTime(t *testing.T) {
	t.Parallel()
	const runsFor = 2 * time.Second
	for name, forgery := range forgeries {
		t.Run(name, func(t *testing.T) {
			onEach(t, func(f fake) {
				// The second task keeps the array alive, so that only the first one's own record can say when it ended.
				j := f.job(`[ $GONOGO_TASK_INDEX = 0 ] || exec sleep 600
					cd $GONOGO_CHECKPOINT_DIR/../..; state=$PWD/state end=0.1.end.0..$(ls units | head -n 1).0
					` + forgery + `; sleep 2`)
				j.Tasks = 2
				if o := f.End(f.Submit(j, f.wave(j)...)[0]); o.Ended.Sub(o.Started) < runsFor || time.Since(o.Started) > time.Hour {
					f.Errorf("got %+v, want the %s that it ran", o, runsFor)
				}
			})
		})
	}
}

func TestATaskThatForgesItsEndCanStillBeCancelled(t *testing.T) {
	onEach(t, func(f fake) {
		j := f.job(`cd $GONOGO_CHECKPOINT_DIR/../..; touch state/1.0.1.end.0..$(ls units).0; echo forged; sleep 600`)
		handle := f.Submit(j, f.wave(j)...)[0]
		if f.Says(handle, "forged"); f.Observe(handle).State != engine.Running {
			f.Fatalf("got %+v, want it running", f.Observe(handle))
		}
		if f.Stop(handle); f.google.Jobs()[0].Live {
			f.Error("its job is still live")
		}
	})
}

func TestWaitingForAMachineIsNoPartOfATasksTime(t *testing.T) {
	t.Parallel()
	f := onBatch.start(t, poll)
	f.google.StockOut(fakeCloud.Region)
	handle := f.Start("true", f.Key(0, 0, 1))[0]
	f.Until("the wait", func() bool { return f.Observe(handle).Reason != "" })
	restored := time.Now()
	f.google.Restore(fakeCloud.Region)
	if o := f.End(handle); o.Started.Before(restored) {
		t.Errorf("it started at %v, before there was a machine at %v", o.Started, restored)
	}
}
