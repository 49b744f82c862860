//go:build linux

package main

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

// forgingJob has two tasks on two GPUs each, which say at once that they have ended, and then run for 3 seconds.
const forgingJob = `gonogo: 1
tasks: 2
timeout: 10m
resources: {accelerator: 'T4:2'}
run: |
  cd "$GONOGO_CHECKPOINT_DIR/../.."
  rm state/*.$GONOGO_TASK_INDEX.1.start.0
  for unit in $(ls units); do touch "state/$(date +%s).$GONOGO_TASK_INDEX.1.end.0..$unit.$GONOGO_TASK_INDEX"; done
  sleep 3
`

func TestATeamThatForgesItsMarksPaysForTheTimeThatItRan(t *testing.T) {
	_, _, member, _ := serveOnGoogle(t)
	ran := ledger.AmountOf(2 * 2 * 3.0 / 60)
	for _, engine := range []string{"batch", "vertex"} {
		before := member.allowance().Spent
		status := ask[run.Status](member, "POST /runs", forgingJob+"engine: "+engine+"\n")
		waitUntil(t, "it has ended", func() bool { return !ask[run.Status](member, "GET /runs/"+status.ID, api.StatusQuery{}).State.Live() })
		if charged := member.allowance().Spent - before; charged < ran {
			t.Errorf("%s: the team was charged %v, want at least %v", engine, charged, ran)
		}
	}
}
