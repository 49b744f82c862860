package kubernetes

import (
	"bytes"
	"context"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
)

const rotatedNote = "gonogo: the kubelet has rotated this log, so lines may be missing here\n"

// logSource is where the next lines of a launched pod's log come from. The zero value is the kubelet.
type logSource string

const (
	// fromCopy is the launcher's own copy, which takes over once the kubelet has dropped lines.
	fromCopy logSource = "copy"
	// afterCopy means that all of the copy has been read. The kubelet has only the launcher's last words.
	afterCopy logSource = "after"
	// pastGap means that the copy could not be read when it was needed, so the place in it is lost.
	pastGap logSource = "gap"
)

// position is how far one pod's log has been read.
type position struct {
	Lines  int
	Source logSource `json:",omitempty"`
}

// copyState is what a pod says of its copy. In any other, that still grows.
type copyState string

const (
	copyFinished copyState = "finished"
	copyUnusable copyState = "unusable"
)

// mend returns a pod's next lines, and moves its position: the kubelet's where they follow on from the last, and else the copy's.
// It returns false if they are better read later.
func (v *view) mend(ctx context.Context, a engine.Attempt, pod *corev1.Pod, at *position, got excerpt) ([]byte, bool) {
	if at.Source == afterCopy || got.followsOn && at.Source != fromCopy {
		at.Lines += bytes.Count(got.text, []byte("\n"))
		return got.text, true
	}
	if at.Source != pastGap && v.Key != nil {
		text, state, err := v.readCopy(ctx, a, pod, at.Lines)
		switch {
		case err == nil && state != copyUnusable:
			at.Lines, at.Source = at.Lines+bytes.Count(text, []byte("\n")), fromCopy
			if state == copyFinished {
				at.Source = afterCopy
			}
			return text, true
		case err != nil && !hasEnded(pod) && v.mayExec(ctx):
			return nil, false // it may just have ended, as its status lags
		}
	}
	if len(got.text) == 0 && (!hasEnded(pod) || at.Lines == 0 || got.isGone || pod.DeletionTimestamp != nil) {
		return nil, false
	}
	if at.Source = pastGap; got.followsOn {
		return got.text, true
	}
	return append([]byte(rotatedNote), got.text...), true
}

// readCopy returns the launcher's copy after some lines, from a pod that runs or from the claim.
func (v *view) readCopy(ctx context.Context, a engine.Attempt, pod *corev1.Pod, lines int) ([]byte, copyState, error) {
	var reply bytes.Buffer
	switch {
	case !hasEnded(pod):
		err := v.ferry(ctx, pod, "log", a, nil, &reply, strconv.Itoa(lines))
		state, text, _ := bytes.Cut(reply.Bytes(), []byte("\n"))
		// The kubelet gives an unfinished line once its container has ended.
		return text[:bytes.LastIndexByte(text, '\n')+1], copyState(state), err
	case v.hasClaim() && v.readEnd(pod).Return != "":
		file := fmt.Sprint(v.Job.Position, "/logs/", pod.Name)
		err := v.viaCourier(ctx, fetchersCourier, `tail -n "+$2" "$1"`, nil, &reply, file, strconv.Itoa(lines+1))
		return reply.Bytes(), copyFinished, err
	}
	return nil, copyUnusable, nil
}
