package dropin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
)

// waitPoll is how often a wait looks at the ledger. That costs nothing, so --poll-interval only spaces what is printed.
const waitPoll = 100 * time.Millisecond

func (c session) explainFailure(ctx context.Context, jobs jobs, id string) {
	status, err := jobs.Status(ctx, id)
	if err != nil {
		return // the failure is what to report
	}
	p := c.Printer(c.Stderr)
	const most = 5
	rows, _ := jobs.rows(ctx, filter{Jobs: []string{id}, Statuses: []string{string(dsub.Failure)}, Limit: most})
	for _, t := range rows {
		p.Printf("%s failed: %s; see %s\n", strings.TrimSpace("task "+t.Task.ID), render.Safe(t.Attempt.Reason), render.Safe(t.log()))
	}
	if status.State.Live() {
		p.Printf("Its other tasks go on.\n")
	} else if status.Reason != "" && len(rows) == 0 {
		p.Printf("%s: %s\n", status.State, status.Reason)
	}
	if status.State == ledger.Failed || status.Jobs[0].Tasks.Failed > 0 {
		if x, err := jobs.Explain(ctx, status); err == nil {
			p.Explanation(x)
		}
	}
	p.Printf("`gonogo resume %s` runs only the tasks that have not succeeded.\n", status.ID)
}

func (c session) awaitPredecessors(ctx context.Context, args flags) error {
	ids := slices.DeleteFunc(slices.Clone(args["after"]), func(id string) bool { return id == dsub.NoJob })
	if len(ids) == 0 {
		return nil
	}
	if args.Has("dry-run") {
		fmt.Fprintf(c.Stderr, "A real run would wait for: %s.\n", strings.Join(ids, ", "))
		return nil
	}
	err := c.awaitJobs(ctx, ids, args, false)
	if err != nil {
		fmt.Fprintln(c.Stderr, "A job named by --after did not succeed, so nothing was submitted.")
	}
	return err
}

// awaitJobs returns when all have succeeded, or one has not.
func (c session) awaitJobs(ctx context.Context, ids []string, args flags, whole bool) error {
	jobs, err := c.jobs(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.Stderr, "Waiting for: %s.\n", strings.Join(ids, ", "))
	var shown time.Time
	for left := ids; ; time.Sleep(waitPoll) {
		var running, ended []string
		var failure error
		for _, id := range left {
			switch status, err := jobs.outcome(ctx, id, whole); {
			case err != nil:
				return err
			case status == dsub.Running:
				running = append(running, id)
			case status != dsub.Success:
				failure = errReported
				fallthrough
			default:
				ended = append(ended, fmt.Sprintf("  %s: %s\n", id, status))
			}
		}
		if args.Has("summary") && (len(ended) > 0 || time.Since(shown) >= pollInterval(args)) {
			rows, err := jobs.rows(ctx, filter{Jobs: ids})
			if err != nil {
				return err
			}
			shown = time.Now()
			_ = writeRows(c.Stderr, rows, summaryView, "text") // it is only progress
		}
		fmt.Fprint(c.Stderr, strings.Join(ended, ""))
		if failure != nil || len(running) == 0 {
			return failure
		}
		left = running
	}
}

func pollInterval(args flags) time.Duration {
	return time.Duration(args.Int("poll-interval", 10)) * time.Second
}
