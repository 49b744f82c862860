package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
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
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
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
	listing spool.UnitFiles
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

// The ways in which the launcher sends files back, besides through exec.
const (
	inLog              = "log"
	onClaim            = "claim"
	unpublishedOnClaim = "unpublished"
)

// podEnd is how one pod ended.
type podEnd struct {
	engine.Observation
	Name    string
	Rank    int
	Evicted bool
	// Final means that another try would end the same way.
	Final bool `json:"Hopeless"`
	// Killed is why Kubernetes ended it, which its log would not say.
	Killed string
	Return string
}

func (u unit) readEnd(pod *corev1.Pod) podEnd {
	last := termination(pod)
	end := podEnd{
		Name: pod.Name, Rank: annotatedNumber(pod, batchv1.JobCompletionIndexAnnotation), Final: last.ExitCode == launcher.FinalStatus,
		Observation: engine.Observation{State: engine.Failed, Ended: last.FinishedAt.Time},
	}
	if last.Reason != "" {
		end.ExitCode, end.Reason = new(int(last.ExitCode)), fmt.Sprint("exit status ", last.ExitCode)
	}
	why := "ended"
	if words := strings.SplitN(last.Message, " ", 5); len(words) == 5 && words[0] == "gonogo" && isLaunched(&u.Job) {
		status, _ := strconv.Atoi(words[1])
		end.ExitCode, why, end.Return = &status, words[2], words[3]
		end.Reason = cmp.Or(words[4], "exit status "+words[1])
	}
	_, expiry := u.deadline()
	switch disruption := condition(pod, corev1.DisruptionTarget); {
	case why == "cancelled" || why == string(engine.LeaseEnded) || why == string(engine.TimedOut):
		end.State, end.Reason, end.Expiry = engine.Cancelled, "", engine.Expiry(strings.TrimPrefix(why, "cancelled"))
	case pod.Status.Phase == corev1.PodSucceeded:
		end.State, end.Reason = engine.Succeeded, ""
	case pod.Status.Reason == "DeadlineExceeded" && expiry != "":
		end.State, end.Reason, end.Expiry = engine.Cancelled, "", expiry
	case disruption.Status == corev1.ConditionTrue:
		end.Evicted, end.Reason = true, "its pod was pre-empted: "+disruption.Reason+": "+disruption.Message
	case pod.Status.Reason != "":
		end.Killed = pod.Status.Reason + ": " + pod.Status.Message
	case last.Reason != "" && last.Reason != "Error":
		end.Killed = fmt.Sprintf("%s (exit code %d)", last.Reason, *end.ExitCode)
		if !strings.HasPrefix(last.Message, "gonogo ") { // those are the launcher's words
			end.Killed = strings.TrimSpace(end.Killed + " " + last.Message)
		}
	case why == "evicted":
		end.Reason = "its pod was deleted"
	}
	if end.Killed != "" {
		end.Reason = "Kubernetes ended its pod: " + end.Killed
	}
	return end
}

// termination returns the end of the first container that failed, or else of the task's own.
func termination(pod *corev1.Pod) (last corev1.ContainerStateTerminated) {
	for _, s := range statuses(pod) {
		if t := s.State.Terminated; t != nil && (last.Reason == "" || last.ExitCode == 0 && t.ExitCode != 0 || s.Name == containerName) {
			last = *t
		}
	}
	return last
}

// blocked returns why a container cannot start, and whether waiting is certain not to help.
func blocked(pod *corev1.Pod) (reason string, final bool) {
	for _, s := range statuses(pod) {
		const blocking = "ErrImagePull ImagePullBackOff ErrImageNeverPull InvalidImageName CreateContainerConfigError CreateContainerError"
		if w := s.State.Waiting; w != nil && slices.Contains(strings.Fields(blocking), w.Reason) {
			return w.Reason + ": " + w.Message, w.Reason == "ErrImageNeverPull" || w.Reason == "InvalidImageName"
		}
	}
	return "", false
}

// giveUpIfStuck ends a Job whose pods the kubelet would try to start for ever.
// While some tasks run, the fault is a node's and not the job's.
func (v *view) giveUpIfStuck(ctx context.Context) error {
	var lasting string
	for _, pod := range v.allPods {
		reason, final := blocked(pod)
		if reason == "" || hasEnded(pod) {
			continue
		}
		first := cmp.Or(v.stuck.get(pod.Name), lastingError{time.Now(), errors.New(reason)})
		v.stuck.Store(pod.Name, first)
		// A registry may be busy, so the kubelet gets its second try.
		if final || time.Since(first.since) >= 10*v.poll {
			lasting = first.err.Error()
		}
	}
	running := slices.ContainsFunc(v.allPods, isRunning)
	if v.Abandoned == "" && lasting != "" && (!running || !v.IsArray()) {
		v.Abandoned = lasting
		if err := v.updateState(func(s *unitState) { s.Abandoned = lasting }); err != nil {
			return err
		}
	}
	if v.Abandoned != "" && running {
		return v.clear(ctx, true)
	}
	return nil
}

// whyWaiting returns the cluster's words for an attempt that has not started, or "" for an ordinary moment.
func (v *view) whyWaiting(ctx context.Context, index int) string {
	if v.job == nil {
		return ""
	}
	if queue := v.job.Labels[kubecheck.QueueLabel]; v.job.Spec.Suspend != nil && *v.job.Spec.Suspend {
		if queue == "" {
			return "the Job is suspended"
		}
		return "Kueue has not admitted it from the queue " + queue
	}
	live := slices.DeleteFunc(slices.Clone(v.pods[index]), hasEnded)
	for _, pod := range live {
		if reason, _ := blocked(pod); reason != "" {
			return reason
		} else if c := condition(pod, corev1.PodScheduled); c.Status == corev1.ConditionFalse {
			reason, _, _ := strings.Cut(c.Message, " preemption:")
			return c.Reason + ": " + reason
		} else if time.Since(pod.CreationTimestamp.Time) > 5*v.poll {
			return v.warning(ctx, string(pod.UID))
		}
	}
	if len(live) < max(v.settings.Nodes, 1) && v.job.Status.Active < *cmp.Or(v.job.Spec.Parallelism, new(int32(1))) {
		return v.warning(ctx, string(v.job.UID)) // the only sign of a pod that was refused
	}
	return ""
}

// warning returns an object's latest. Events are only a help, and the user may not be allowed to read them.
func (v *view) warning(ctx context.Context, uid string) string {
	query := url.Values{"fieldSelector": {"type=Warning,reason!=Unhealthy,involvedObject.uid=" + uid}}
	events, _ := kubeapi.List[corev1.Event](ctx, v.client, v.client.Path("events"), query)
	if len(events) == 0 {
		return ""
	}
	latest := slices.MaxFunc(events, func(a, b corev1.Event) int { return a.LastTimestamp.Compare(b.LastTimestamp.Time) })
	// Each refused pod has a name of its own, which would make every refusal news.
	if _, refusal, ok := strings.Cut(latest.Message, " is forbidden: "); ok {
		latest.Message = "pods are forbidden: " + refusal
	}
	return latest.Reason + ": " + latest.Message
}
