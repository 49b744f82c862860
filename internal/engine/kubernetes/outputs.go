package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/task"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// arrivedDir has the drafts that a pod has sent to be published, by number.
func (u unit) arrivedDir(a engine.Attempt) string { return u.Path(a.Index, "drafts") }

// unpublishedDir has a folder for each pod that has sent drafts which are not to be published.
func (u unit) unpublishedDir(a engine.Attempt) string { return u.Path(a.Index, "unpublished") }

// nameDrafts moves an attempt's drafts from folders with their numbers to ones with their variables' names. It may be repeated.
func (u unit) nameDrafts(a engine.Attempt, from, to string) (drafts []*task.Draft, err error) {
	drafts = task.DraftsIn(to, &u.Job, a)
	for i, d := range drafts {
		numbered := filepath.Join(from, strconv.Itoa(i))
		if _, missing := os.Stat(numbered); missing == nil {
			err = errors.Join(err, os.MkdirAll(to, 0o700), os.RemoveAll(d.Dir), os.Rename(numbered, d.Dir))
		}
	}
	return drafts, err
}

// settleOutputs publishes those of an attempt that is over if it has succeeded, and says what is kept. It may be repeated.
func (v *view) settleOutputs(ctx context.Context, a engine.Attempt, r record, end *engine.Observation) error {
	drafts, err := v.nameDrafts(a, v.arrivedDir(a), v.Path(a.Index, "outputs"))
	if err != nil || len(drafts) == 0 {
		return err
	}
	if v.hasClaim() && r.mayHaveLeftDrafts() {
		// A claim that cannot be reached still has them.
		folder := fmt.Sprint(v.Job.Position, "/unpublished/", launcher.AttemptName(a.Key))
		_, err := v.copyFromClaim(ctx, supervisorsHelper, folder, v.unpublishedDir(a))
		if _, refused := errors.AsType[*engine.Refusal](refusal(err)); err != nil && (!refused || isFull(err)) {
			return err
		}
	}
	if err := v.settleSnapshots(a, r); err != nil {
		return err
	}
	if end.Kept, err = v.unpublished(a); err != nil {
		return err
	}
	if end.State == engine.Succeeded {
		if err := v.publish(ctx, a, drafts, end); err != nil {
			return err
		}
	}
	end.Kept = append(end.Kept, task.Keep(drafts, end.State == engine.Succeeded)...)
	return nil
}

// mayHaveLeftDrafts reports whether a pod has said that it left some on the claim, or has gone without a word.
func (r record) mayHaveLeftDrafts() bool {
	said := slices.ContainsFunc(r.Pods, func(end podEnd) bool { return end.Return == unpublishedOnClaim })
	return said || len(r.Runs) > 0 && len(r.Pods) < max(len(r.Runs), r.Restarts+1)
}

func (u unit) unpublished(a engine.Attempt) (kept []engine.Kept, err error) {
	pods, _ := os.ReadDir(u.unpublishedDir(a)) // there may be none
	for _, pod := range pods {
		dir := filepath.Join(u.unpublishedDir(a), pod.Name())
		if err := dropLinks(dir); err != nil {
			return nil, err
		}
		drafts, err := u.nameDrafts(a, dir, dir)
		if err != nil {
			return nil, err
		}
		kept = append(kept, task.Keep(drafts, false)...)
	}
	return kept, nil
}

// publish puts a succeeded attempt's outputs in place. Where that cannot ever work, the attempt has failed after all.
func (v *view) publish(ctx context.Context, a engine.Attempt, drafts []*task.Draft, end *engine.Observation) error {
	if !files.Exists(v.arrivedDir(a)) {
		end.State, end.Reason = engine.Failed, "its pod was pre-empted or removed before its outputs were collected"
		return nil
	}
	err := task.Publish(ctx, v.storage, drafts)
	_, refused := blob.Refused(err)
	if _, isLocal := errors.AsType[*fs.PathError](err); refused || isLocal {
		end.State, end.Reason = engine.Failed, err.Error()
		return nil
	}
	return err
}

// lastSnapshotTime is how long snapshots may delay the removal of pods, which may be over their budget.
const lastSnapshotTime = 2 * time.Second

// snapshotDir has a folder for each pod, with its drafts as they last were while it ran.
func (u unit) snapshotDir(a engine.Attempt) string { return u.Path(a.Index, "snapshots") }

// snapshot copies a running pod's drafts, in case it is killed before it can hand them over.
// One that fails leaves the last: the pod may just have ended, and the user may have no right to exec.
func (v *view) snapshot(ctx context.Context, pod *corev1.Pod) {
	a := v.Attempt(v.indexOf(pod))
	if !isRunning(pod) || len(launcher.OutputFolders(&v.Job, a)) == 0 {
		return
	}
	send := func(w io.Writer) error { return v.inPod(ctx, pod, "snapshot", nil, w) }
	_ = receiveArchive(v.Dir, send, func(dir string, _ map[string]string) error {
		return takeDrafts(filepath.Join(dir, "out"), filepath.Join(v.snapshotDir(a), pod.Name))
	})
}

// lastSnapshots comes before pods are removed without their grace period.
func (v *view) lastSnapshots(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, lastSnapshotTime)
	defer cancel()
	_ = eachPod(v.allPods, func(pod *corev1.Pod) error {
		v.snapshot(ctx, pod)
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
