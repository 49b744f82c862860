package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
)

// A helper is a small pod of the job's image, through which gonogo reaches the claim. A fetch has its own, as it may come at any time.
const (
	supervisorsHelper = "transfer"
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

func (u unit) collectFromClaim(ctx context.Context, a engine.Attempt, pod string) error {
	marked := os.WriteFile(u.transitMark(), nil, 0o600)
	_, err := u.unpack(a, pod, func(w io.Writer) error { return u.viaHelper(ctx, supervisorsHelper, `cat "returns/$1"`, nil, w, pod) })
	return errors.Join(marked, err)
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
