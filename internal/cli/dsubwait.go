package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

// waitPoll is how often a wait looks at the ledger. That costs nothing, so --poll-interval only spaces what is printed.
const waitPoll = 100 * time.Millisecond

func (c *cli) explainFailure(ctx context.Context, runs *run.Runs, status run.Status) {
	p := c.printer(c.stderr)
	const most = 5
	rows, _ := (dropin.Jobs{Runs: runs}).TaskRows(ctx, dropin.TaskFilter{Jobs: []string{status.ID}, Statuses: []string{string(dsub.Failure)}, Limit: most}) // the failure is what to report
	if p.FailedAttempts(rows); status.State.Live() {
		p.Printf("Its other tasks go on.\n")
	} else if status.Reason != "" && len(rows) == 0 {
		p.Printf("%s: %s\n", status.State, status.Reason)
	}
	if status.State == ledger.Failed || status.Jobs[0].Tasks.Failed > 0 {
		if x, err := runs.Explain(ctx, status); err == nil {
			p.Explanation(x)
		}
	}
	p.Printf("`gonogo resume %s` runs only the tasks that have not succeeded.\n", status.ID)
}

func (c *cli) awaitPredecessors(ctx context.Context, args command.Args) error {
	ids := slices.DeleteFunc(slices.Clone(args["after"]), func(id string) bool { return id == dsub.NoJob })
	if len(ids) == 0 {
		return nil
	} else if args.Has("dry-run") {
		fmt.Fprintf(c.stderr, "A real run would wait for: %s.\n", strings.Join(ids, ", "))
		return nil
	}
	err := c.withRuns(ctx, func(runs *run.Runs) error { return c.awaitJobs(ctx, runs, ids, args, false) })
	if err != nil {
		fmt.Fprintln(c.stderr, "A job named by --after did not succeed, so nothing was submitted.")
	}
	return err
}

// awaitJobs returns when all have succeeded, or one has not.
func (c *cli) awaitJobs(ctx context.Context, runs *run.Runs, ids []string, args command.Args, whole bool) error {
	fmt.Fprintf(c.stderr, "Waiting for: %s.\n", strings.Join(ids, ", "))
	var shown time.Time
	for left := ids; len(left) > 0; {
		var running, ended []string
		var failure error
		for _, id := range left {
			switch status, err := (dropin.Jobs{Runs: runs}).JobOutcome(ctx, id, whole); {
			case err != nil:
				return err
			case status == dsub.Running:
				running = append(running, id)
			case status != dsub.Success:
				failure = exitNoGo
				fallthrough
			default:
				ended = append(ended, fmt.Sprintf("  %s: %s\n", id, status))
			}
		}
		if args.Has("summary") && (len(ended) > 0 || time.Since(shown) >= pollInterval(args)) {
			rows, err := (dropin.Jobs{Runs: runs}).TaskRows(ctx, dropin.TaskFilter{Jobs: ids})
			if shown = time.Now(); err != nil {
				return err
			}
			_ = render.Dstat(c.stderr, rows, render.SummaryView, "text") // it is only progress
		}
		if fmt.Fprint(c.stderr, strings.Join(ended, "")); failure != nil {
			return failure
		}
		if left = running; len(left) > 0 {
			time.Sleep(waitPoll)
		}
	}
	return nil
}

func pollInterval(args command.Args) time.Duration {
	return time.Duration(args.Int("poll-interval", 10)) * time.Second
}
