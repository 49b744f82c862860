package kubernetes

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// lastSnapshotTime is how long snapshots may delay the removal of pods, which may be over their budget.
const lastSnapshotTime = 2 * time.Second

// snapshotDir has a folder for each pod, with its drafts as they last were while it ran.
func (u unit) snapshotDir(a engine.Attempt) string { return u.Path(a.Index, "snapshots") }

// snapshot copies a running pod's drafts, in case it is killed before it can hand them over.
// One that fails leaves the last: the pod may just have ended, and the user may have no right to exec.
func (v *view) snapshot(ctx context.Context, a engine.Attempt, pod *corev1.Pod) {
	if !isRunning(pod) || len(launcher.OutputFolders(&v.Job, a)) == 0 {
		return
	}
	scratch, err := os.MkdirTemp(v.Dir, "arriving")
	if err != nil {
		return
	}
	defer os.RemoveAll(scratch)
	err = pipe(func(w io.Writer) error { return v.ferry(ctx, pod, "snapshot", a, nil, w) }, func(r io.Reader) error {
		_, err := extract(r, scratch)
		return err
	})
	if err == nil {
		_ = takeDrafts(filepath.Join(scratch, "out"), filepath.Join(v.snapshotDir(a), pod.Name))
	}
}

// lastSnapshots comes before pods are removed without their grace period.
func (v *view) lastSnapshots(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastSnapshotTime)
	defer cancel()
	attempts := map[*corev1.Pod]engine.Attempt{}
	for _, a := range v.Attempts {
		for _, pod := range v.pods[a.Index] {
			attempts[pod] = a
		}
	}
	_ = eachPod(v.allPods(), func(pod *corev1.Pod) error {
		v.snapshot(ctx, attempts[pod], pod)
		return nil
	})
}

// settleSnapshots makes unpublished drafts of those whose pods have handed over nothing newer, and removes the rest.
func (u unit) settleSnapshots(a engine.Attempt, r record) error {
	pods, _ := os.ReadDir(u.snapshotDir(a)) // there may be none
	for _, pod := range pods {
		kept := filepath.Join(u.unpublishedDir(a), pod.Name())
		succeeded := slices.ContainsFunc(r.Pods, func(end podEnd) bool { return end.Name == pod.Name() && end.State == engine.Succeeded })
		if _, err := os.Stat(kept); errors.Is(err, os.ErrNotExist) && !succeeded {
			if err := takeDrafts(filepath.Join(u.snapshotDir(a), pod.Name()), kept); err != nil {
				return err
			}
		}
	}
	return os.RemoveAll(u.snapshotDir(a))
}
