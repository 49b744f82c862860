package kubernetes

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// order tells the pods that have yet to start.
func (u unit) order(ctx context.Context, orders map[string]string) error {
	patch := map[string]map[string]string{"data": orders}
	return kubeapi.UnlessGone(u.client.Call(ctx, http.MethodPatch, u.client.Path(configMaps, u.ID), patch, nil))
}

// tell reaches pods that exist, which would see a changed ConfigMap only a minute later.
func (u unit) tell(ctx context.Context, all []*corev1.Pod, annotation, value string) error {
	return eachPod(all, func(pod *corev1.Pod) error {
		if hasEnded(pod) || pod.Annotations[annotation] == value {
			return nil
		}
		patch := map[string]metav1.ObjectMeta{"metadata": {Annotations: map[string]string{annotation: value}}}
		return u.client.Call(ctx, http.MethodPatch, u.client.Path(pods, pod.Name), patch, nil)
	})
}

func eachPod(all []*corev1.Pod, call func(*corev1.Pod) error) error {
	var calls errgroup.Group
	calls.SetLimit(callsAtOnce)
	for _, pod := range all {
		calls.Go(func() error { return kubeapi.UnlessGone(call(pod)) })
	}
	return calls.Wait()
}

// Lease implements engine.Engine.
func (e *Engine) Lease(ctx context.Context, j *engine.TaskSpec, until time.Time) error {
	if err := e.root.Lease(ctx, j, until); err != nil || !isLaunched(j) {
		return err
	}
	value := strconv.FormatInt(until.Unix(), 10)
	return e.store.Units(j, func(saved *spool.Unit) error {
		if s, err := (unit{Unit: saved}).readState(); err != nil || s.Removed {
			return err
		}
		u, err := e.open(saved)
		if err == nil {
			err = u.order(ctx, map[string]string{"lease": value})
		}
		if err != nil {
			return err
		}
		v, err := e.look(ctx, saved, 0)
		if err != nil {
			return err
		}
		return v.tell(ctx, v.allPods, leaseAnnotation, value)
	})
}

// Cancel implements engine.Engine.
// The launcher is asked, which gives its task time to save, sends that back, and spares the rest of its array.
func (e *Engine) Cancel(ctx context.Context, handles []engine.Handle, stop engine.Stop) error {
	return e.eachUnit(ctx, handles, func(v *view, part *spool.Part) error { return v.cancel(ctx, part.Indices, stop) })
}

func (v *view) cancel(ctx context.Context, indices []int, stop engine.Stop) error {
	order := launcher.Order(stop)
	var stopping []int
	var told []*corev1.Pod
	orders, whole := map[string]string{}, true
	indices = slices.Sorted(slices.Values(indices))
	for _, a := range v.Attempts {
		_, asked := slices.BinarySearch(indices, a.Index)
		r, err := v.record(a.Index)
		switch {
		case err != nil:
			return err
		case r.End != nil || v.getsNoMorePods(a.Index) && v.job != nil:
		case asked:
			stopping = append(stopping, a.Index)
			told = append(told, v.pods[a.Index]...)
			if !v.listing.Has(a.Index, stopFile) {
				orders[fmt.Sprint("stop.", a.Index)] = order
			}
		default:
			whole = false
		}
	}
	if len(stopping) == 0 {
		return nil
	}
	if whole && len(orders) > 0 {
		orders = map[string]string{"stop": order}
	}
	// The mark lets an attempt without a pod end, so the order comes before it.
	if isLaunched(&v.Job) && len(orders) > 0 {
		if err := v.order(ctx, orders); err != nil {
			return err
		}
	}
	overdue := true
	for _, index := range stopping {
		since, err := v.AskToStop(index, stopFile)
		if err != nil {
			return err
		}
		overdue = overdue && since > v.timeToStop(index) && !v.busy.get(index)
	}
	if whole && (stop.AtOnce || overdue || !isLaunched(&v.Job)) {
		v.lastSnapshots(ctx)
		return v.clear(ctx, stop.AtOnce || overdue)
	}
	return v.tell(ctx, told, stopAnnotation, order)
}

// timeToStop is how long an attempt has before its pods are taken away. One that is unready is handing over its files, which may be large.
func (v *view) timeToStop(index int) time.Duration {
	isSaving := func(pod *corev1.Pod) bool {
		return isRunning(pod) && condition(pod, corev1.ContainersReady).Status == corev1.ConditionFalse
	}
	if isLaunched(&v.Job) && slices.ContainsFunc(v.pods[index], isSaving) {
		return 20 * v.shortWait()
	}
	return spool.Grace(v.poll) + 2*v.shortWait()
}

// clear keeps the running pods' logs, and removes the Job. atOnce leaves its pods no grace.
func (v *view) clear(ctx context.Context, atOnce bool) error {
	for index, own := range v.pods {
		if r, err := v.record(index); err == nil && r.End == nil {
			_ = v.copyLogs(ctx, index, own...) // a log must not keep a task from being stopped
			r.see(own)
			if !v.busy.get(index) {
				_ = spool.Write(v.Path(index, recordFile), r) // nor must the time of its start
			}
		}
	}
	err := v.remove(ctx)
	if !atOnce || err != nil {
		return err
	}
	err = eachPod(v.allPods, func(pod *corev1.Pod) error {
		return v.client.Call(ctx, http.MethodDelete, v.client.Path(pods, pod.Name)+"?gracePeriodSeconds=1", nil, nil)
	})
	if kubeapi.Status(err) == http.StatusForbidden {
		return nil // they go with their Job
	}
	return err
}
