package supervise

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
)

func TestASuspensionOfThisMachineIsNoStall(t *testing.T) {
	for name, c := range map[string]struct {
		capacity *engine.HostCapacity
		want     time.Duration
	}{
		"tasks here stood still too": {&engine.HostCapacity{}, 3 * time.Second},
		"tasks elsewhere went on":    {nil, time.Hour + 2*time.Second},
	} {
		now := time.Now()
		j := &jobState{lastActive: now}
		s := &supervisor{run: &run{jobs: []*jobState{j}, traits: engine.Traits{Poll: time.Second, Capacity: c.capacity}}}
		for _, gap := range []time.Duration{0, time.Second, time.Hour, time.Second} {
			now = now.Add(gap)
			s.discountSuspension(now)
		}
		if got := now.Sub(j.lastActive); got != c.want {
			t.Errorf("%s: got %s without activity, want %s", name, got, c.want)
		}
	}
}
