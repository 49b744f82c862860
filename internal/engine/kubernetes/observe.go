package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

// record is what is known of an attempt once its pods are gone. Only its worker writes it.
type record struct {
	Runs     map[string]engine.TimeSpan // by pod
	Restarts int
	Pods     []podEnd // those whose logs and files have been taken
	// End is set once the attempt's outputs are in place.
	End *engine.Observation
}

// uncollected returns the pods that have ended, and that it does not have yet.
func (r record) uncollected(pods []*corev1.Pod) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod *corev1.Pod) bool {
		return !hasEnded(pod) || slices.ContainsFunc(r.Pods, func(end podEnd) bool { return end.Name == pod.Name })
	})
}

func (r *record) see(pods []*corev1.Pod) {
	for _, pod := range pods {
		r.Restarts = max(r.Restarts, tries(pod))
		if started(pod).IsZero() {
			continue
		}
		if r.Runs == nil {
			r.Runs = map[string]engine.TimeSpan{}
		}
		to := time.Now()
		if hasEnded(pod) {
			to = cmp.Or(termination(pod).FinishedAt.Time, r.Runs[pod.Name].To, started(pod))
		}
		r.Runs[pod.Name] = engine.TimeSpan{From: started(pod), To: to}
	}
}

func (r record) ran() engine.TimeSpan { return engine.Join(slices.Collect(maps.Values(r.Runs))) }

func (v *view) record(index int) (record, error) {
	if !v.listing.Has(index, recordFile) {
		return record{}, nil
	}
	return spool.Read[record](v.Path(index, recordFile))
}

// Observe implements engine.Engine. It also starts the transfers that what it sees calls for.
func (e *Engine) Observe(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	observations := make([]engine.Observation, len(handles))
	var stuck []error
	err := e.eachUnit(ctx, handles, func(v *view, part *spool.Part) error {
		seen, err := v.observe(ctx, part.Indices, &stuck)
		for i, o := range seen {
			observations[part.Places[i]] = o
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return observations, cmp.Or(stuck...)
}

func (v *view) observe(ctx context.Context, indices []int, stuck *[]error) ([]engine.Observation, error) {
	if err := v.giveUpIfStuck(ctx); err != nil {
		return nil, err
	}
	seen, waiting, asked := make([]engine.Observation, len(indices)), "", false
	for i, index := range indices {
		r, err := v.record(index)
		if err != nil {
			return nil, err
		}
		if r.End != nil {
			seen[i] = *r.End
			continue
		}
		if v.isOver(index) || len(r.uncollected(v.pods[index])) > 0 || slices.ContainsFunc(v.pods[index], v.isDue) {
			*stuck = append(*stuck, v.reconcileInBackground(ctx, index))
		}
		r.see(v.pods[index])
		seen[i] = v.progress(index, r)
		if seen[i].State == engine.Running {
			continue
		}
		if !asked || waiting == "" && len(v.pods[index]) > 0 {
			waiting, asked = v.whyWaiting(ctx, index), true
		}
		seen[i].Reason = waiting
	}
	// A unit's last attempt ends only when the cluster has nothing of it, so that nothing is left running unseen.
	if done, err := v.allEnded(seen); err != nil || !done || v.Removed && len(v.pods) == 0 {
		return seen, err
	}
	last := &seen[len(seen)-1]
	*last = engine.Observation{State: engine.Running, Started: last.Started, Restarts: last.Restarts}
	if last.Started.IsZero() {
		last.State = engine.Queued
	}
	return seen, v.clear(ctx, true)
}

// progress says how an attempt stands that has not been concluded.
func (v *view) progress(index int, r record) engine.Observation {
	ran := r.ran()
	if len(r.Runs) > 0 && !v.awaitsPod(index) {
		return engine.Observation{State: engine.Running, Started: ran.From, Restarts: r.Restarts}
	}
	return engine.Observation{State: engine.Queued, Started: ran.From, Ended: ran.To, Restarts: r.Restarts}
}

func (v *view) allEnded(seen []engine.Observation) (bool, error) {
	if slices.ContainsFunc(seen, func(o engine.Observation) bool { return !o.State.Ended() }) {
		return false, nil
	}
	for _, a := range v.Attempts {
		if r, err := v.record(a.Index); err != nil || r.End == nil {
			return false, err
		}
	}
	return true, nil
}

// awaitsPod reports whether an attempt has nothing running, and is to have another pod.
func (v *view) awaitsPod(index int) bool {
	own := v.pods[index]
	return !v.isOver(index) && !slices.ContainsFunc(own, isRunning) && (len(own) == 0 || own[len(own)-1].Status.Phase != corev1.PodSucceeded)
}

// isOver reports whether nothing more will run for an attempt.
func (v *view) isOver(index int) bool {
	unwanted := v.Abandoned != "" || v.listing.Has(index, stopFile) && (isLaunched(&v.Job) || v.job == nil)
	return (unwanted || v.getsNoMorePods(index)) && !slices.ContainsFunc(v.pods[index], isRunning)
}

// reconcile takes what an attempt's ended pods have left, exchanges files with its running ones, and at last concludes it.
func (v *view) reconcile(ctx context.Context, index int) (concluded bool, err error) {
	path := v.Path(index, recordFile)
	r, err := spool.Read[record](path)
	if err != nil || r.End != nil {
		return false, err
	}
	a := v.Attempt(index)
	r.see(v.pods[index])
	for _, pod := range r.uncollected(v.pods[index]) {
		end, err := v.collect(ctx, a, pod)
		if err != nil {
			return false, err
		}
		r.Pods = append(r.Pods, end)
		if err := spool.Write(path, r); err != nil {
			return false, err
		}
	}
	for _, pod := range v.pods[index] {
		if v.isDue(pod) {
			err = errors.Join(err, spool.Write(path, r), v.exchange(ctx, a, pod))
			v.snapshot(ctx, pod)
		}
	}
	if err != nil || !v.isOver(index) {
		return false, err
	}
	end := v.conclusion(a, r)
	if err := v.settleOutputs(ctx, a, r, &end); err != nil {
		return false, err
	}
	r.End = &end
	if err := spool.Write(path, r); err != nil {
		return false, err
	}
	v.tidy(ctx, a)
	return true, nil
}

// conclusion is the verdict with the attempt's times.
func (v *view) conclusion(a engine.Attempt, r record) engine.Observation {
	o, ran := v.verdict(a, r), r.ran()
	o.Started, o.Ended, o.Restarts = ran.From, cmp.Or(ran.To, time.Now()), r.Restarts
	return o
}

// verdict says how an attempt that is over has ended.
func (v *view) verdict(a engine.Attempt, r record) engine.Observation {
	end, found := v.decisiveEnd(r)
	failure, stopped := v.condition(batchv1.JobFailed), v.listing.Has(a.Index, stopFile)
	complete := v.condition(batchv1.JobComplete) != nil || v.job != nil && v.IsArray() && listsIndex(&v.job.Status.CompletedIndexes, a.Index)
	o := end.Observation
	switch native := v.settings.Native != nil; {
	case native && complete, complete && !found:
		return engine.Observation{State: engine.Succeeded, ExitCode: new(0)}
	case !native && found && o.State == engine.Succeeded && len(r.Pods) >= v.settings.Nodes:
		return o
	case stopped && (v.job == nil || !v.getsNoMorePods(a.Index) && !end.Final || o.State != engine.Failed):
		return engine.Observation{State: engine.Cancelled, ExitCode: o.ExitCode}
	case v.Abandoned != "":
		return engine.Observation{State: engine.Failed, Reason: v.Abandoned}
	case v.job == nil:
		return engine.Observation{State: engine.Cancelled, Reason: "its Job was deleted, with whatever had not been collected"}
	case !found && a.Leased && time.Now().After(v.root.LeasedUntil(&v.Job)):
		return engine.Observation{State: engine.Cancelled, Expiry: engine.LeaseEnded}
	case native && failure != nil:
		o.State, o.Expiry = engine.Failed, ""
		o.Reason = strings.TrimSuffix(failure.Reason+": "+failure.Message+"; "+o.Reason, "; ")
	case complete && o.State == engine.Failed && end.Evicted:
		return engine.Observation{State: engine.Succeeded} // by a later pod, which is gone
	case !found || o.State == engine.Succeeded:
		o = engine.Observation{State: engine.Failed, Reason: "its pod was deleted"}
	}
	o.Retried = v.IsArray() && !end.Evicted && (r.Restarts >= a.Retries || end.Final)
	return o
}

// decisiveEnd returns the end that speaks for an attempt: that of its last try, or of the node that ended the others.
func (v *view) decisiveEnd(r record) (podEnd, bool) {
	if len(r.Pods) == 0 {
		return podEnd{}, false
	}
	ends := slices.DeleteFunc(slices.Clone(r.Pods), func(end podEnd) bool { return end.State == engine.Succeeded })
	if v.IsArray() || len(ends) == 0 {
		return r.Pods[len(r.Pods)-1], true
	}
	if i := slices.IndexFunc(ends, func(end podEnd) bool { return end.Evicted }); i >= 0 && v.isGang() {
		ends = ends[i : i+1]
	}
	first := slices.MinFunc(ends, func(a, b podEnd) int { return a.Ended.Compare(b.Ended) })
	if v.isGang() && first.Reason != "" {
		first.Reason = fmt.Sprintf("node %d: %s", first.Rank, first.Reason)
	}
	return first, true
}

// Inspect implements engine.Inspector. It reports the pods as they are, and neither collects nor removes them.
func (e *Engine) Inspect(ctx context.Context, handles []engine.Handle) ([]engine.Observation, error) {
	observations := make([]engine.Observation, len(handles))
	err := e.eachUnit(ctx, handles, func(v *view, part *spool.Part) error {
		for i, index := range part.Indices {
			r, err := v.record(index)
			if err != nil {
				return err
			}
			observations[part.Places[i]] = v.inspect(index, r)
		}
		return nil
	})
	return observations, err
}

func (v *view) inspect(index int, r record) engine.Observation {
	if r.End != nil {
		return *r.End
	}
	r.see(v.pods[index])
	for _, pod := range r.uncollected(v.pods[index]) {
		r.Pods = append(r.Pods, v.readEnd(pod))
	}
	if v.isOver(index) {
		return v.conclusion(v.Attempt(index), r)
	}
	return v.progress(index, r)
}
