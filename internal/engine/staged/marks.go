package staged

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
)

// markSlack is how late a mark may appear after the time in its name. One that is later still is found when its unit ends.
const markSlack = 2 * time.Minute

// marks is what a job's launchers have said. A task's own code can say the same, so nothing that is charged rests on them.
//
// A mark's name starts with its time, as launcher.Bucket says. So a listing from a recent time finds the new ones,
// in one call for every thousand.
type marks struct {
	newest   int64
	attempts map[string]*progress
	ended    map[string]map[int]bool // by unit and index
}

// progress is what the marks say of one attempt.
type progress struct {
	started, ended   int64
	restarts, status int
	why              string
	// stopping means that the launcher has seen its order, and is seeing to the task and its outputs.
	stopping bool
	kept     []engine.Kept
}

func (e *Engine) readMarks(ctx context.Context, folder string, all bool) error {
	m, start := e.marks[folder], ""
	if !all && m.newest > 0 {
		start = strconv.FormatInt(m.newest-int64(markSlack.Seconds()), 10)
	}
	return e.storage.ListFrom(ctx, folder+"/state/", start, func(o blob.Object) error {
		if words := strings.Split(path.Base(o.URL), "."); len(words) >= 5 {
			m.add(folder, words)
		}
		return nil
	})
}

func (m *marks) add(folder string, words []string) {
	at, _ := strconv.ParseInt(words[0], 10, 64)
	attempt, kind := words[1]+"."+words[2], words[3]
	number, _ := strconv.Atoi(words[4])
	if m.attempts[attempt] == nil {
		m.attempts[attempt] = &progress{started: at}
	}
	t := m.attempts[attempt]
	m.newest = max(m.newest, at)
	switch {
	case kind == "start":
		t.started, t.restarts = min(t.started, at), max(t.restarts, number)
	case kind == "stopping":
		t.stopping = true
	case kind == string(engine.Unpublished) || kind == string(engine.Replaced):
		kept := engine.Kept{Kind: engine.KeptKind(kind), Location: fmt.Sprintf("%s/%s/%s.%d", folder, kind, attempt, number)}
		if !slices.Contains(t.kept, kept) {
			t.kept = append(t.kept, kept)
		}
	case kind == "end" && len(words) == 8:
		t.ended, t.status, t.why = at, number, words[5]
		unit := words[6]
		if m.ended[unit] == nil {
			m.ended[unit] = map[int]bool{}
		}
		index, _ := strconv.Atoi(words[7])
		m.ended[unit][index] = true
	}
}

func (t *progress) outcome(o engine.Observation) engine.Observation {
	o.State, o.Reason, o.ExitCode, o.Ended = engine.Cancelled, "", new(t.status), time.Unix(t.ended, 0)
	switch {
	case t.why == "timeout":
		o.Expiry, o.Retried = engine.TimedOut, true
	case t.why == "lease":
		o.Expiry = engine.LeaseEnded
	case t.why == "lost":
		o.State, o.ExitCode, o.Reason = engine.Failed, nil, "its machine was lost, most likely to Spot preemption"
	case t.why != "":
	case t.status == 0:
		o.State = engine.Succeeded
	default:
		o.State, o.Reason, o.Retried = engine.Failed, fmt.Sprintf("exit status %d", t.status), true
	}
	return o
}
