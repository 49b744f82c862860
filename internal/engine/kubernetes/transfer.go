package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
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
		marked := os.WriteFile(v.transitMark(), nil, 0o600)
		send := func(w io.Writer) error {
			return v.viaHelper(ctx, supervisorsHelper, `cat "returns/$1"`, nil, w, pod.Name)
		}
		_, err = v.unpack(a, pod.Name, send)
		err = errors.Join(marked, err)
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

// A helper is a small pod of the job's image, through which gonogo reaches the claim. A fetch has its own, as it may come at any time.
const (
	supervisorsHelper = "courier" // the first release's name, so that a resume finds and removes the pod which it has left
	fetchersHelper    = "fetch"
)

const (
	// helperLife ends one that nobody came back to remove.
	helperLife = 6 * time.Hour
	// helperStart is how long one may take to start, which includes the pull of the image.
	helperStart = 15 * time.Minute
)

func (u unit) helper(name string) corev1.Pod {
	pod := corev1.Pod{Spec: u.podBasics()}
	pod.Name = name
	pod.Labels = map[string]string{engine.RunLabel: engine.UnitID(u.Job.Run)}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
	if arch, ok := u.settings.Selector[corev1.LabelArchStable]; ok {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelArchStable: arch}
	}
	idle := &pod.Spec.Containers[0]
	idle.Command = []string{"sleep", strconv.FormatInt(seconds(helperLife), 10)}
	idle.Resources = resources(engine.Needs{CPUs: 0.2, MemoryGiB: 0.125}, Settings{})
	return pod
}

// startHelper returns once the helper runs.
func (u unit) startHelper(ctx context.Context, name string) error {
	path := u.client.Path(pods, name)
	for since := time.Now(); ; {
		var pod corev1.Pod
		err := u.client.Call(ctx, http.MethodGet, path, nil, &pod)
		reason, final := blocked(&pod)
		switch {
		case kubeapi.Status(err) == http.StatusNotFound:
			err = u.client.Call(ctx, http.MethodPost, u.client.Path(pods), u.helper(name), nil)
			if kubeapi.Status(err) == http.StatusConflict {
				err = nil
			}
		case err != nil:
		case hasEnded(&pod):
			err = u.client.Delete(ctx, path)
		case isRunning(&pod) && pod.DeletionTimestamp == nil:
			return nil
		case final || reason != "" && time.Since(since) > 10*u.poll || time.Since(since) > helperStart:
			reason += condition(&pod, corev1.PodScheduled).Message
			return &engine.Refusal{Reason: "the pod that reaches the claim cannot start: " + reason}
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(u.poll / 2):
		}
	}
}

// viaHelper runs a script in the run's folder on the claim. The helper goes when nobody needs it, as it holds quota that tasks may lack.
func (u unit) viaHelper(ctx context.Context, role, script string, stdin io.Reader, stdout io.Writer, args ...string) error {
	name := engine.UnitID(u.Job.Run, u.Job.Position) + "-" + role
	u.countUsers(name, 1)
	defer func() {
		if u.countUsers(name, -1) == 0 {
			_ = u.client.Delete(context.WithoutCancel(ctx), u.client.Path(pods, name)) // or it goes after the next use
		}
	}()
	if err := u.startHelper(ctx, name); err != nil {
		return err
	}
	command := append([]string{"sh", "-c", `mkdir -p "$0" && cd "$0" && ` + script, u.onClaim()}, args...)
	return u.client.Exec(ctx, name, containerName, command, stdin, stdout)
}

func (e *Engine) countUsers(helper string, change int) int {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.helperUsers[helper] += change
	maps.DeleteFunc(e.helperUsers, func(_ string, n int) bool { return n == 0 })
	return e.helperUsers[helper]
}

// transitMark says that a job has had files pass through the claim, which Release removes.
func (u unit) transitMark() string { return filepath.Join(u.store.JobDir(&u.Job), "on-claim") }

func (u unit) loadClaim(ctx context.Context) error {
	const script = `mkdir -p "loads/$1" && cd "loads/$1" && tar -xzf - && [ -e whole ]`
	fill := func(a *archive) { u.load(ctx, a, u.Attempts) }
	take := func(r io.Reader) error { return u.viaHelper(ctx, supervisorsHelper, script, r, io.Discard, u.ID) }
	return errors.Join(os.WriteFile(u.transitMark(), nil, 0o600), sendArchive(fill, take))
}

// copyFromClaim merges a folder of the run's into one here, unless that is "", and returns the number of its files.
func (u unit) copyFromClaim(ctx context.Context, role, from, to string) (count int, err error) {
	if to == "" {
		return 0, nil
	}
	send := func(w io.Writer) error {
		if err := u.viaHelper(ctx, role, `mkdir -p "$1" && tar -czf - "$1"`, nil, w, from); err != nil {
			return fmt.Errorf("the claim %s cannot be read: %w", u.settings.Claim, err)
		}
		return nil
	}
	err = receiveArchive(u.root.JobDir(&u.Job), send, func(dir string, _ map[string]string) (err error) {
		count, err = merge(dir, from, to)
		return err
	})
	return count, err
}
