package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// exchangeEvery is how many polls a running pod's folders may be behind.
const exchangeEvery = 30

// isDue reports whether a pod is waiting for gonogo, is about to go, or has been left alone for long enough.
func (v *view) isDue(pod *corev1.Pod) bool {
	if !isRunning(pod) {
		return false
	}
	m := v.memory()
	m.Lock()
	last := m.exchanged[pod.Name]
	m.Unlock()
	switch age := time.Since(started(pod)); {
	case pod.DeletionTimestamp != nil || condition(pod, corev1.DisruptionTarget).Status == corev1.ConditionTrue:
		return true
	case !isLaunched(&v.Job) || v.hasClaim():
	case last.IsZero() && (v.Apart || tries(pod) > 0), condition(pod, corev1.ContainersReady).Status != corev1.ConditionTrue && age > 2*v.probeEvery():
		return true
	}
	return min(time.Since(last), time.Since(started(pod))) >= exchangeEvery*v.poll
}

func (v *view) ferry(ctx context.Context, pod *corev1.Pod, verb string, a engine.Attempt, in io.Reader, out io.Writer, args ...string) error {
	command := append([]string{"sh", launcher.TransferScript, verb, strconv.Itoa(a.Key.Task)}, args...)
	return v.client.Exec(ctx, pod.Name, containerName, command, in, out)
}

// exchange copies a running pod's log, takes what it has saved, and brings it what it lacks.
// It fails only where the pod is waiting for that: else the next one will do, and the user may have no right to exec.
func (v *view) exchange(ctx context.Context, a engine.Attempt, pod *corev1.Pod) error {
	m := v.memory()
	m.Lock()
	last := m.exchanged[pod.Name]
	m.exchanged[pod.Name] = time.Now()
	m.Unlock()
	if err := v.copyLogs(ctx, a.Index, pod); err != nil || !isLaunched(&v.Job) || v.hasClaim() {
		return err
	}
	var phase string
	err := pipe(func(w io.Writer) error { return v.ferry(ctx, pod, "pack", a, nil, w) }, func(r io.Reader) (err error) {
		phase, err = v.unpack(r, a, pod.Name)
		return err
	})
	send := func(verb string, fill func(*archive)) error {
		return pipe(func(w io.Writer) error { return writeArchive(w, fill) }, func(r io.Reader) error { return v.ferry(ctx, pod, verb, a, r, io.Discard) })
	}
	switch attempts := []engine.Attempt{a}; {
	case err != nil:
	case phase == "finished":
		if pod.DeletionTimestamp != nil {
			// Kueue takes pods away without counting them, so the next would not know to wait for this one's checkpoint.
			err = v.order(ctx, map[string]string{fmt.Sprint("carry.", a.Index): ""})
		}
		err = errors.Join(err, v.copyLogs(ctx, a.Index, pod), v.ferry(ctx, pod, "release", a, nil, io.Discard))
	case phase == "new":
		err = send("bring", func(to *archive) {
			if v.saved(to, attempts); v.Apart {
				v.load(ctx, to, attempts)
			}
		})
	default:
		err = send("share", func(to *archive) { to.folder("shared", v.root.SharedDir(&v.Job), last.Add(-time.Second)) })
	}
	if err == nil {
		return nil
	}
	m.Lock()
	defer m.Unlock()
	if condition(pod, corev1.ContainersReady).Status == corev1.ConditionTrue || pod.DeletionTimestamp != nil {
		return nil
	}
	m.exchanged[pod.Name] = last
	return err
}

// pipe joins a writer to a reader, and returns the error of the one that failed first.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	r, w := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(w)
		written <- errors.Join(err, w.CloseWithError(err))
	}()
	err := read(r)
	if err == nil {
		_, err = io.Copy(io.Discard, r)
	}
	_ = r.CloseWithError(err) // it never fails
	if writeErr := <-written; writeErr != nil && !errors.Is(writeErr, io.ErrClosedPipe) && (err == nil || !errors.Is(writeErr, err)) {
		return writeErr
	}
	return err
}

// harvest takes the log and the files of a pod that has ended.
func (v *view) harvest(ctx context.Context, a engine.Attempt, pod *corev1.Pod) (podEnd, error) {
	end := v.readEnd(pod)
	err := v.copyLogs(ctx, a.Index, pod)
	unpack := func(r io.Reader) error {
		_, err := v.unpack(r, a, pod.Name)
		return err
	}
	switch {
	case err != nil:
	case end.Return == onClaim && end.State == engine.Succeeded:
		err = v.collectFromClaim(ctx, pod.Name, unpack)
	case end.Return == inLog:
		var parcel *os.File
		if parcel, err = os.Open(v.parcelOf(pod)); errors.Is(err, fs.ErrNotExist) {
			return end, nil // publish finds what that has cost
		} else if err == nil {
			err = errors.Join(unpack(parcel), parcel.Close())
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
		_ = os.Remove(v.parcelOf(pod))
		// Each look lists the pods, so those of a long array go as it runs.
		if hasEnded(pod) && len(v.Attempts) > 1 && v.isSettled(a.Index) {
			_ = v.client.Delete(ctx, v.client.Path(pods, pod.Name))
		}
	}
}
