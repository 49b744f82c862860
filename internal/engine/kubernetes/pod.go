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
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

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
