package run

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/supervise"
)

// inspectTimeout is how long a status waits for an engine.
const inspectTimeout = 10 * time.Second

// Inspect brings the status of an interrupted run up to what its engine has now, and changes nothing.
// Where the engine cannot be asked, the status says why.
func (r *Runs) Inspect(ctx context.Context, s Status) Status {
	if s.State != ledger.Interrupted {
		return s
	}
	standing, err := r.inspect(ctx, s)
	if err != nil {
		s.Stale, _, _ = strings.Cut(err.Error(), "\n")
	}
	if standing == nil {
		return s
	}
	s.Inspected, s.CostUSD, s.attempts = time.Now(), standing.CostUSD, standing.States
	s.Jobs = slices.Clone(s.Jobs)
	for i, j := range standing.Jobs {
		s.Jobs[i] = jobStatus(j, s.Jobs[i].Companion)
	}
	return s
}

// inspect opens an engine of its own, as what one has seen changes what it tells a supervisor.
func (r *Runs) inspect(ctx context.Context, s Status) (*supervise.Standing, error) {
	e, err := r.Config.NewEngine(s.Engine, r.dir)
	if err != nil {
		return nil, err
	}
	run, err := r.ledger.Find(ctx, s.ID)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, inspectTimeout)
	defer cancel()
	return supervise.Inspect(ctx, r.world(markedStore{r.ledger, r.cancelMark(run)}, e), s.ID)
}

// inspectAll asks side by side, so that engines which are out of reach cost one wait.
func (r *Runs) inspectAll(ctx context.Context, runs []Status) {
	var all sync.WaitGroup
	for i := range runs {
		if runs[i].State == ledger.Interrupted {
			all.Go(func() { runs[i] = r.Inspect(ctx, runs[i]) })
		}
	}
	all.Wait()
}

func (r *Runs) world(store supervise.Store, e engine.Engine) supervise.World {
	return supervise.World{Store: store, Engine: e, Storage: r.Config.Adapters.Storage(), Doctor: diagnoser{r.checker.Explainer()}, Now: time.Now}
}
