package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// exchangeEvery is how many polls a running pod's folders may be behind.
const exchangeEvery = 30

// isDue reports whether a pod is waiting for gonogo, is about to go, or has been left alone for long enough.
func (v *view) isDue(pod *corev1.Pod) bool {
	if !isRunning(pod) {
		return false
	}
	last := v.exchanged.get(pod.Name)
	age := time.Since(started(pod))
	isCalling := !podIs(pod, corev1.ContainersReady) && age > 2*v.probeEvery()
	switch {
	case pod.DeletionTimestamp != nil || podIs(pod, corev1.DisruptionTarget):
		return true
	case !isLaunched(&v.Job) || v.hasClaim():
	case last.IsZero() && (v.Apart || tries(pod) > 0), isCalling:
		return true
	}
	return min(time.Since(last), age) >= exchangeEvery*v.poll
}

// inPod runs the transfer script.
func (v *view) inPod(ctx context.Context, pod *corev1.Pod, verb string, in io.Reader, out io.Writer, args ...string) error {
	task := v.Attempt(v.indexOf(pod)).Key.Task
	command := append([]string{"sh", launcher.TransferScript, verb, strconv.Itoa(task)}, args...)
	return v.client.Exec(ctx, pod.Name, containerName, command, in, out)
}

// exchange copies a running pod's log, takes what it has saved, and brings it what it lacks.
// It fails only where the pod is waiting for that: else the next one will do, and the user may have no right to exec.
func (v *view) exchange(ctx context.Context, a engine.Attempt, pod *corev1.Pod) error {
	last := v.exchanged.get(pod.Name)
	v.exchanged.Store(pod.Name, time.Now())
	if err := v.copyLogs(ctx, a.Index, pod); err != nil || !isLaunched(&v.Job) || v.hasClaim() {
		return err
	}
	phase, err := v.unpack(a, pod.Name, func(w io.Writer) error { return v.inPod(ctx, pod, "pack", nil, w) })
	send := func(verb string, fill func(*archive)) error {
		return sendArchive(fill, func(r io.Reader) error { return v.inPod(ctx, pod, verb, r, io.Discard) })
	}
	switch attempts := []engine.Attempt{a}; {
	case err != nil:
	case phase == "finished":
		if pod.DeletionTimestamp != nil {
			// Kueue takes pods away without counting them, so the next would not know to wait for this one's checkpoint.
			err = v.order(ctx, map[string]string{fmt.Sprint("carry.", a.Index): ""})
		}
		err = errors.Join(err, v.copyLogs(ctx, a.Index, pod), v.inPod(ctx, pod, "release", nil, io.Discard))
	case phase == "new":
		err = send("bring", func(to *archive) {
			v.saved(to, attempts)
			if v.Apart {
				v.load(ctx, to, attempts)
			}
		})
	default:
		err = send("share", func(to *archive) { to.folder("shared", v.root.SharedDir(&v.Job), last.Add(-time.Second)) })
	}
	if err == nil || podIs(pod, corev1.ContainersReady) || pod.DeletionTimestamp != nil {
		return nil
	}
	v.exchanged.Store(pod.Name, last)
	return err
}

// unpack takes what transfer.sh has packed, and returns the pod's phase.
func (u unit) unpack(a engine.Attempt, pod string, send func(io.Writer) error) (phase string, err error) {
	own := fmt.Sprint("checkpoints/", a.Key.Task)
	err = receiveArchive(u.Dir, send, func(dir string, notes map[string]string) (err error) {
		phase = strings.TrimSpace(notes["phase"])
		// Each node of several has only its own part, and a pod that has saved nothing may not have been brought anything.
		if kept := strings.Split(notes["kept"], "\n"); !u.isGang() && len(kept) > 1 && phase != "new" {
			slices.Sort(kept)
			err = files.Each(u.checkpointDir(a), func(name string) error {
				if _, found := slices.BinarySearch(kept, own+"/"+filepath.ToSlash(name)); found {
					return nil
				}
				return os.Remove(filepath.Join(u.checkpointDir(a), name))
			})
		}
		_, sharedErr := merge(dir, "shared", u.root.SharedDir(&u.Job))
		_, ownErr := merge(dir, own, u.checkpointDir(a))
		outErr := takeDrafts(filepath.Join(dir, "out"), u.arrivedDir(a))
		unpublishedErr := takeDrafts(filepath.Join(dir, "unpublished"), filepath.Join(u.unpublishedDir(a), pod))
		return errors.Join(err, sharedErr, ownErr, outErr, unpublishedErr)
	})
	return phase, err
}

// collect takes the log and the files of a pod that has ended.
func (v *view) collect(ctx context.Context, a engine.Attempt, pod *corev1.Pod) (podEnd, error) {
	end := v.readEnd(pod)
	err := v.copyLogs(ctx, a.Index, pod)
	switch {
	case err != nil:
	case end.Return == onClaim && end.State == engine.Succeeded:
		err = v.collectFromClaim(ctx, a, pod.Name)
	case end.Return == inLog:
		var results []byte
		if results, err = os.ReadFile(v.resultsPath(pod)); errors.Is(err, fs.ErrNotExist) {
			return end, nil // publish finds what that has cost
		} else if err == nil {
			_, err = v.unpack(a, pod.Name, func(w io.Writer) error {
				_, err := w.Write(results)
				return err
			})
		}
		if _, isOurs := errors.AsType[*fs.PathError](err); !isOurs {
			return end, nil // likewise for one that was cut short
		}
	}
	return end, err
}

// tidy removes what a concluded attempt no longer needs. What it cannot goes with the unit or the run.
func (v *view) tidy(ctx context.Context, a engine.Attempt) {
	_ = os.Remove(v.arrivedDir(a))
	for _, pod := range v.pods[a.Index] {
		_ = os.Remove(v.resultsPath(pod))
		// Each look lists the pods, so those of a long array go as it runs.
		if hasEnded(pod) && len(v.Attempts) > 1 && v.getsNoMorePods(a.Index) {
			_ = v.client.Delete(ctx, v.client.Path(pods, pod.Name))
		}
	}
}

// failureDelay is how long a transfer keeps failing before that is reported. A pod may end in the middle of one, and its status lags.
const failureDelay = time.Minute

// reconcileInBackground runs one transfer at a time for each attempt, so that a large one never holds up the supervisor.
// Each may be repeated, as a process can end at any moment. It returns the error of one that keeps failing.
func (v *view) reconcileInBackground(ctx context.Context, index int) (stuck error) {
	if failure := v.failures.get(index); time.Since(failure.since) >= failureDelay {
		stuck = failure.err
	}
	if _, isBusy := v.busy.LoadOrStore(index, true); isBusy {
		return stuck
	}
	go func() {
		v.slots <- struct{}{}
		concluded, err := v.reconcile(context.WithoutCancel(ctx), index)
		<-v.slots
		if err == nil || isFull(err) { // the helper pod has its turn after the tasks
			v.failures.Delete(index)
		} else {
			v.failures.Store(index, lastingError{cmp.Or(v.failures.get(index).since, time.Now()), err})
		}
		v.busy.Delete(index)
		// Any other is not announced, or the next look would start it again at once.
		if concluded {
			select {
			case v.news <- struct{}{}:
			default:
			}
		}
	}()
	return stuck
}
