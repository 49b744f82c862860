package kubernetes

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

// An attempt's files in its unit's folder.
const (
	recordFile = "record"
	logFile    = "log"
	cursorFile = "cursor"
	stopFile   = "stop"
)

// view is a unit as the cluster showed it at one moment.
type view struct {
	unit
	unitState
	*memory
	at      time.Time
	job     *batchv1.Job          // nil if it is gone
	allPods []*corev1.Pod         // oldest first
	pods    map[int][]*corev1.Pod // the same, by attempt
	listing spool.Listing
}

// memory is what this process has seen of a unit, and is doing for it. Without it, things only take longer.
type memory struct {
	lastView  atomic.Pointer[view]
	exchanged syncMap[string, time.Time]    // by pod: when files were last exchanged with it
	stuck     syncMap[string, lastingError] // by pod: the first reason why it cannot start
	secrets   sync.Map                      // their data, by name
	busy      syncMap[int, bool]            // by attempt: whether a transfer is at work
	failures  syncMap[int, lastingError]    // by attempt: the last error of its transfers
}

type lastingError struct {
	since time.Time
	err   error
}

// eachUnit visits a fresh view of each unit among some handles.
func (e *Engine) eachUnit(ctx context.Context, handles []engine.Handle, visit func(*view, *spool.Part) error) error {
	parts, err := e.store.Sort(handles...)
	for i := 0; i < len(parts) && err == nil; i++ {
		var v *view
		if v, err = e.look(ctx, parts[i].Unit, 0); err == nil {
			err = visit(v, parts[i])
		}
	}
	return err
}

// look returns a view that is no older than some time. It reads the Job first, so that its pods are at least as far as it says.
func (e *Engine) look(ctx context.Context, saved *spool.Unit, age time.Duration) (*view, error) {
	u, err := e.open(saved)
	if err != nil {
		return nil, err
	}
	known, _ := e.memories.LoadOrStore(u.ID, &memory{})
	v := &view{unit: u, memory: known.(*memory), at: time.Now(), pods: map[int][]*corev1.Pod{}}
	if last := v.lastView.Load(); last != nil && time.Since(last.at) < age {
		return last, nil
	}
	if v.unitState, err = u.readState(); err != nil {
		return nil, err
	}
	if v.job, err = u.job(ctx); err != nil {
		return nil, err
	}
	if v.allPods, err = kubeapi.List[*corev1.Pod](ctx, u.client, u.client.Path(pods), u.selector()); err != nil {
		return nil, err
	}
	slices.SortStableFunc(v.allPods, func(a, b *corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	for _, pod := range v.allPods {
		index := u.indexOf(pod)
		v.pods[index] = append(v.pods[index], pod)
	}
	if v.listing, err = u.List(); err != nil {
		return nil, err
	}
	v.lastView.Store(v)
	return v, nil
}

// indexOf returns that of a pod's attempt.
func (u unit) indexOf(pod *corev1.Pod) int {
	if u.IsArray() {
		return annotatedNumber(pod, batchv1.JobCompletionIndexAnnotation)
	}
	return u.Attempts[0].Index
}

func annotatedNumber(pod *corev1.Pod, annotation string) int {
	n, _ := strconv.Atoi(pod.Annotations[annotation])
	return n
}

// tries counts the pods that the index has had before this one.
func tries(pod *corev1.Pod) int {
	return annotatedNumber(pod, batchv1.JobIndexFailureCountAnnotation) + annotatedNumber(pod, batchv1.JobIndexIgnoredFailureCountAnnotation)
}

func hasEnded(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func statuses(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// started returns the zero time for a pod that has run nothing.
func started(pod *corev1.Pod) time.Time {
	for _, s := range statuses(pod) {
		for _, state := range []corev1.ContainerState{s.LastTerminationState, s.State} {
			if state.Running != nil {
				return state.Running.StartedAt.Time
			} else if state.Terminated != nil && state.Terminated.StartedAt.Unix() > 0 {
				return state.Terminated.StartedAt.Time
			}
		}
	}
	return time.Time{}
}

func isRunning(pod *corev1.Pod) bool { return !hasEnded(pod) && !started(pod).IsZero() }

func condition(pod *corev1.Pod, kind corev1.PodConditionType) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == kind }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{}
}

func podIs(pod *corev1.Pod, kind corev1.PodConditionType) bool {
	return condition(pod, kind).Status == corev1.ConditionTrue
}

// condition returns the first of some conditions that holds for the Job, or nil.
func (v *view) condition(kinds ...batchv1.JobConditionType) *batchv1.JobCondition {
	for i := 0; v.job != nil && i < len(v.job.Status.Conditions); i++ {
		if c := &v.job.Status.Conditions[i]; c.Status == corev1.ConditionTrue && slices.Contains(kinds, c.Type) {
			return c
		}
	}
	return nil
}

// getsNoMorePods reports whether Kubernetes will give an attempt no more pods.
func (v *view) getsNoMorePods(index int) bool {
	if v.job == nil || v.condition(batchv1.JobComplete, batchv1.JobFailed) != nil {
		return true
	}
	return v.IsArray() && (listsIndex(&v.job.Status.CompletedIndexes, index) || listsIndex(v.job.Status.FailedIndexes, index))
}

// listsIndex reads a list such as 1,3-5.
func listsIndex(list *string, index int) bool {
	if list == nil || *list == "" {
		return false
	}
	for item := range strings.SplitSeq(*list, ",") {
		from, to, isRange := strings.Cut(item, "-")
		first, _ := strconv.Atoi(from)
		last, _ := strconv.Atoi(to)
		if index == first || isRange && first < index && index <= last {
			return true
		}
	}
	return false
}
