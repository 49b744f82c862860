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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
)

// A courier is a small pod of the job's image, through which gonogo reaches the claim. A fetch has its own, as it may come at any time.
const (
	supervisorsCourier = "courier"
	fetchersCourier    = "fetch"
)

const (
	// courierLife ends one that nobody came back to remove.
	courierLife = 6 * time.Hour
	// courierStart is how long one may take to start, which includes the pull of the image.
	courierStart = 15 * time.Minute
)

func (u unit) courierName(role string) string {
	return engine.UnitID(u.Job.Run, u.Job.Position) + "-" + role
}

func (u unit) courier(role string) corev1.Pod {
	pod := corev1.Pod{Spec: u.podBasics(), ObjectMeta: metav1.ObjectMeta{Name: u.courierName(role), Labels: map[string]string{engine.RunLabel: engine.UnitID(u.Job.Run)}}}
	pod.Spec.TerminationGracePeriodSeconds = new(int64(0))
	if arch, ok := u.Job.Cluster.Selector[corev1.LabelArchStable]; ok {
		pod.Spec.NodeSelector = map[string]string{corev1.LabelArchStable: arch}
	}
	idle := &pod.Spec.Containers[0]
	idle.Command = []string{"sleep", strconv.FormatInt(seconds(courierLife), 10)}
	idle.Resources = resources(engine.Needs{CPUs: 0.2, MemoryGiB: 0.125}, &engine.Cluster{})
	return pod
}

// summon returns once the courier runs.
func (u unit) summon(ctx context.Context, role string) error {
	path := u.client.Path(pods, u.courierName(role))
	for since := time.Now(); ; {
		var pod corev1.Pod
		err := u.client.Call(ctx, http.MethodGet, path, nil, &pod)
		reason, final := blocked(&pod)
		switch {
		case kubeapi.Status(err) == http.StatusNotFound:
			if err = u.client.Call(ctx, http.MethodPost, u.client.Path(pods), u.courier(role), nil); kubeapi.Status(err) == http.StatusConflict {
				err = nil
			}
		case err != nil:
		case hasEnded(&pod):
			err = u.client.Delete(ctx, path)
		case isRunning(&pod) && pod.DeletionTimestamp == nil:
			return nil
		case final || reason != "" && time.Since(since) > 10*u.poll || time.Since(since) > courierStart:
			return &engine.Refusal{Reason: "the pod that reaches the claim cannot start: " + reason + condition(&pod, corev1.PodScheduled).Message}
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

// viaCourier runs a script in the run's folder on the claim. The courier goes when nobody needs it, as it holds quota that tasks may lack.
func (u unit) viaCourier(ctx context.Context, role, script string, stdin io.Reader, stdout io.Writer, args ...string) error {
	name := u.courierName(role)
	u.mu.Lock()
	u.errands[name]++
	u.mu.Unlock()
	defer func() {
		u.mu.Lock()
		u.errands[name]--
		last := u.errands[name] == 0
		maps.DeleteFunc(u.errands, func(_ string, n int) bool { return n == 0 })
		if u.mu.Unlock(); last {
			_ = u.client.Delete(context.WithoutCancel(ctx), u.client.Path(pods, name)) // or it goes after the next errand
		}
	}()
	if err := u.summon(ctx, role); err != nil {
		return err
	}
	command := append([]string{"sh", "-c", `mkdir -p "$0" && cd "$0" && ` + script, u.onClaim()}, args...)
	return u.client.Exec(ctx, name, containerName, command, stdin, stdout)
}

// passing marks a job that has had files pass through the claim.
func (u unit) passing() string { return filepath.Join(u.store.JobDir(&u.Job), "on-claim") }

func (u unit) loadClaim(ctx context.Context) error {
	return errors.Join(os.WriteFile(u.passing(), nil, 0o600), pipe(func(w io.Writer) error {
		return writeArchive(w, func(a *archive) { u.load(ctx, a, u.Attempts) })
	}, func(r io.Reader) error {
		return u.viaCourier(ctx, supervisorsCourier, `mkdir -p "loads/$1" && cd "loads/$1" && tar -xzf - && [ -e whole ]`, r, io.Discard, u.ID)
	}))
}

func (u unit) collectFromClaim(ctx context.Context, pod string, unpack func(io.Reader) error) error {
	return errors.Join(os.WriteFile(u.passing(), nil, 0o600), pipe(func(w io.Writer) error {
		return u.viaCourier(ctx, supervisorsCourier, `cat "returns/$1"`, nil, w, pod)
	}, unpack))
}

// clearClaim removes what was only passing through.
func (u unit) clearClaim(ctx context.Context) error {
	if os.Remove(u.passing()) != nil {
		return nil //nolint:nilerr // nothing has
	}
	return u.viaCourier(ctx, supervisorsCourier, "rm -rf loads returns", nil, io.Discard)
}

func (u unit) fetchFromClaim(ctx context.Context, checkpoints, shared string) (count int, err error) {
	if !isLaunched(&u.Job) {
		return 0, nil
	}
	for from, to := range map[string]string{u.checkpointsOnClaim(): checkpoints, "shared": shared} {
		if to == "" {
			continue
		}
		n, err := u.copyFromClaim(ctx, fetchersCourier, from, to)
		if count += n; err != nil {
			return count, err
		}
	}
	return count, nil
}

// copyFromClaim merges a folder of the run's into one here, and returns the number of its files.
func (u unit) copyFromClaim(ctx context.Context, role, from, to string) (int, error) {
	if err := os.MkdirAll(u.store.JobDir(&u.Job), 0o700); err != nil {
		return 0, err
	}
	scratch, err := os.MkdirTemp(u.store.JobDir(&u.Job), "arriving")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	err = pipe(func(w io.Writer) error {
		return u.viaCourier(ctx, role, `mkdir -p "$1" && tar -czf - "$1"`, nil, w, from)
	}, func(r io.Reader) error {
		_, err := extract(r, scratch)
		return err
	})
	if err != nil {
		return 0, fmt.Errorf("the claim %s cannot be read: %w", u.Job.Cluster.Claim, err)
	}
	return merge(scratch, from, to)
}
