package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/kube"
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
	idle.Resources = resources(engine.Needs{CPUs: 0.25, MemoryGiB: 0.25}, &engine.Cluster{})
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
		case kube.Status(err) == http.StatusNotFound:
			if err = u.client.Call(ctx, http.MethodPost, u.client.Path(pods), u.courier(role), nil); kube.Status(err) == http.StatusConflict {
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

// viaCourier runs a script in the run's folder on the claim.
func (u unit) viaCourier(ctx context.Context, role, script string, stdin io.Reader, stdout io.Writer, args ...string) error {
	if err := u.summon(ctx, role); err != nil {
		return err
	}
	command := append([]string{"sh", "-c", `mkdir -p "$0" && cd "$0" && ` + script, u.onClaim()}, args...)
	return u.client.Exec(ctx, u.courierName(role), containerName, command, stdin, stdout)
}

func (u unit) loadClaim(ctx context.Context) error {
	return pipe(func(w io.Writer) error { return writeArchive(w, func(a *archive) { u.load(ctx, a, u.Attempts) }) }, func(r io.Reader) error {
		return u.viaCourier(ctx, supervisorsCourier, `mkdir -p "loads/$1" && cd "loads/$1" && tar -xzf - && [ -e whole ]`, r, io.Discard, u.ID)
	})
}

// dismissCourier first clears the claim of what was only passing through, if the run has had a courier for that.
func (u unit) dismissCourier(ctx context.Context, role string) error {
	path := u.client.Path(pods, u.courierName(role))
	var pod corev1.Pod
	if u.client.Call(ctx, http.MethodGet, path, nil, &pod) == nil && isRunning(&pod) && role == supervisorsCourier {
		_ = u.viaCourier(ctx, role, "rm -rf loads returns", nil, io.Discard) // they only take up room
	}
	return u.client.Delete(ctx, path)
}

func (u unit) fetchFromClaim(ctx context.Context, checkpoints, shared string) (count int, err error) {
	if !isLaunched(&u.Job) {
		return 0, nil
	}
	defer func() { err = errors.Join(err, u.dismissCourier(context.WithoutCancel(ctx), fetchersCourier)) }()
	if err := os.MkdirAll(u.shelf.JobDir(&u.Job), 0o700); err != nil {
		return 0, err
	}
	scratch, err := os.MkdirTemp(u.shelf.JobDir(&u.Job), "arriving")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(scratch)
	for from, to := range map[string]string{u.checkpointsOnClaim(): checkpoints, "shared": shared} {
		if to == "" {
			continue
		}
		err := pipe(func(w io.Writer) error {
			return u.viaCourier(ctx, fetchersCourier, `mkdir -p "$1" && tar -czf - "$1"`, nil, w, from)
		}, func(r io.Reader) error {
			_, err := extract(r, scratch)
			return err
		})
		if err != nil {
			return count, fmt.Errorf("the claim %s cannot be read: %w", u.Job.Cluster.Claim, err)
		}
		n, err := merge(scratch, from, to)
		if count += n; err != nil {
			return count, err
		}
	}
	return count, nil
}
