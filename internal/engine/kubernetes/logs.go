package kubernetes

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/mask"
	"github.com/gonogo-run/gonogo/internal/task"
)

// copyTimeout ends the copying of a log that a dead connection would hold for ever.
const copyTimeout = 2 * time.Minute

// cursor is how far an attempt's pods have been copied into its log. Any process may move it, under a lock.
type cursor struct {
	Size int64
	// Last is the time of the last line of each container of each pod, and Done lists the pods that have no more.
	Last map[string]time.Time
	Done []string
	// Positions are by pod and container too.
	Positions map[string]position
}

// Logs implements engine.Engine. The log is a copy, so it outlasts the pods, and its offsets the kubelet's rotation.
func (e *Engine) Logs(ctx context.Context, handle engine.Handle, offset int64) (engine.Log, error) {
	parts, err := e.store.Sort(handle)
	if err != nil {
		return engine.Log{}, err
	}
	saved, index := parts[0].Unit, parts[0].Indices[0]
	r, err := spool.Read[record](saved.Path(index, recordFile))
	if err == nil && r.End == nil {
		var v *view
		if v, err = e.look(ctx, saved, e.poll); err == nil {
			err = v.copyLogs(ctx, index, v.pods[index]...)
		}
	}
	if err != nil {
		return engine.Log{}, err
	}
	return task.ReadLog(offset, saved.Path(index, logFile))
}

func (v *view) copyLogs(ctx context.Context, index int, all ...*corev1.Pod) error {
	if !slices.ContainsFunc(all, func(pod *corev1.Pod) bool { return !started(pod).IsZero() }) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, copyTimeout)
	defer cancel()
	lock := flock.New(v.Path(index, "lock"))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	c, err := spool.Read[cursor](v.Path(index, cursorFile))
	if err != nil {
		return err
	}
	log, err := os.OpenFile(v.Path(index, logFile), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	if c.Last == nil {
		c.Last = map[string]time.Time{}
	}
	if c.Positions == nil {
		c.Positions = map[string]position{}
	}
	// What a crash has left past the cursor is written again.
	var text bytes.Buffer
	for i := 0; i < len(all) && err == nil; i++ {
		err = v.copyPod(ctx, &c, all[i], &text)
	}
	n, writeErr := log.WriteAt(text.Bytes(), c.Size)
	if c.Size += int64(n); writeErr != nil {
		return writeErr
	}
	return errors.Join(err, spool.Write(v.Path(index, cursorFile), c))
}

func (v *view) copyPod(ctx context.Context, c *cursor, pod *corev1.Pod, to *bytes.Buffer) error {
	if slices.Contains(c.Done, pod.Name) {
		return nil
	}
	prefix := ""
	if rank := annotatedNumber(pod, batchv1.JobCompletionIndexAnnotation); v.isGang() && rank > 0 {
		prefix = fmt.Sprintf("[node %d] ", rank)
	} else if v.settings.Native != nil && v.job != nil && (v.job.Spec.Completions == nil || *v.job.Spec.Completions > 1) {
		prefix = "[" + pod.Name + "] "
	}
	for _, s := range statuses(pod) {
		if s.State.Waiting != nil && s.RestartCount == 0 || v.settings.Native == nil && s.Name != containerName {
			continue
		}
		text, err := v.readContainer(ctx, c, pod, s.Name)
		if err != nil {
			return err
		}
		for line := range strings.Lines(text) {
			to.WriteString(prefix + line)
		}
	}
	if hasEnded(pod) {
		c.Done = append(c.Done, pod.Name)
		if end := v.readEnd(pod); end.Killed != "" {
			fmt.Fprintf(to, "%sgonogo: %s\n", prefix, end.Reason)
		}
	}
	return nil
}

// readContainer returns a container's new lines, masked, and moves the cursor past them.
func (v *view) readContainer(ctx context.Context, c *cursor, pod *corev1.Pod, container string) (string, error) {
	values, err := v.secretValues(ctx, pod)
	if err != nil {
		return "", err
	}
	key, query := pod.Name+"/"+container, url.Values{"container": {container}, "timestamps": {"true"}}
	if !c.Last[key].IsZero() {
		query.Set("sinceTime", c.Last[key].UTC().Format(time.RFC3339))
	}
	lines, err := v.client.Open(ctx, http.MethodGet, v.client.Path(pods, pod.Name, "log")+"?"+query.Encode(), nil)
	// A pod that is gone, or whose node is, has no more to say.
	if status := kubeapi.Status(err); status == http.StatusNotFound || status == http.StatusBadRequest || status >= 500 && v.isLost(pod) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	got, err := v.readLines(pod, lines, c.Last[key])
	if err = errors.Join(err, lines.Close()); err != nil {
		return "", err
	}
	at := c.Positions[key]
	text, moved := v.nextLines(ctx, pod, &at, got)
	if moved {
		c.Last[key], c.Positions[key] = got.last, at
	}
	return mask.String(string(text), values), nil
}

// isLost reports whether a pod's node has had its time to answer.
func (v *view) isLost(pod *corev1.Pod) bool {
	return hasEnded(pod) && (podIs(pod, corev1.DisruptionTarget) || time.Since(termination(pod).FinishedAt.Time) > 60*v.poll)
}

// excerpt is the new lines that the kubelet has of a log.
type excerpt struct {
	text []byte
	last time.Time // of the last line so far
	// followsOn is false where the kubelet may have dropped lines before these.
	followsOn bool
	// isGone means that the kubelet has removed the whole log, as it does with a pod that is deleted.
	isGone bool
}

// readLines passes over the lines up to a time, as the server goes by whole seconds.
func (v *view) readLines(pod *corev1.Pod, from io.Reader, last time.Time) (excerpt, error) {
	// Only a launcher that has a key marks the start of its log.
	got := excerpt{last: last, followsOn: last.IsZero() && v.Key == nil}
	logMarker, filesMarker := v.logMarker()+"\n", []byte(v.filesMarker())
	for lines, caughtUp := bufio.NewReader(from), false; ; {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) && (!hasEnded(pod) || len(line) == 0) {
			return got, nil // an unfinished line comes again
		} else if err != nil && !errors.Is(err, io.EOF) {
			return got, err
		}
		stamp, text, _ := bytes.Cut(line, []byte(" "))
		at, err := time.Parse(time.RFC3339Nano, string(stamp))
		if err != nil {
			got.isGone = true // this is its own remark on that
			continue
		}
		if at.After(got.last) {
			got.last = at
		}
		// The server starts at or before the last line that was copied, unless it has that no longer.
		caughtUp = caughtUp || at.After(last)
		if !caughtUp || string(text) == logMarker {
			got.followsOn = true
			continue
		}
		text, printed, hasResults := bytes.Cut(text, filesMarker)
		got.text = append(got.text, text...)
		if !hasResults || !isLaunched(&v.Job) {
			continue
		}
		// Where they cannot be decrypted, publish finds what that has cost.
		if results, err := v.Key.Decrypt(printed); err == nil {
			if err := files.Install(v.resultsPath(pod), bytes.NewReader(results), 0o600); err != nil {
				return got, err
			}
		}
	}
}

// resultsPath is where the archive from a pod's log waits. The first release has named it.
func (u unit) resultsPath(pod *corev1.Pod) string { return filepath.Join(u.Dir, pod.Name+".parcel") }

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

// What a pod says of its copy. With any other word, that still grows.
const (
	copyFinished = "finished"
	copyUnusable = "unusable"
)

// nextLines returns a pod's next lines, and moves its position: the kubelet's where they follow on from the last, and else the copy's.
// It returns false if they are better read later.
func (v *view) nextLines(ctx context.Context, pod *corev1.Pod, at *position, got excerpt) ([]byte, bool) {
	if at.Source == afterCopy || got.followsOn && at.Source != fromCopy {
		at.Lines += bytes.Count(got.text, []byte("\n"))
		return got.text, true
	}
	if at.Source != pastGap && v.Key != nil {
		text, state, err := v.readCopy(ctx, pod, at.Lines)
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
	at.Source = pastGap
	if got.followsOn {
		return got.text, true
	}
	return append([]byte(rotatedNote), got.text...), true
}

// readCopy returns the launcher's copy after some lines, from a pod that runs or from the claim.
func (v *view) readCopy(ctx context.Context, pod *corev1.Pod, lines int) (text []byte, state string, err error) {
	var reply bytes.Buffer
	switch {
	case !hasEnded(pod):
		err := v.inPod(ctx, pod, "log", nil, &reply, strconv.Itoa(lines))
		state, text, _ := bytes.Cut(reply.Bytes(), []byte("\n"))
		// The kubelet gives an unfinished line once its container has ended.
		return text[:bytes.LastIndexByte(text, '\n')+1], string(state), err
	case v.hasClaim() && v.readEnd(pod).Return != "":
		file := fmt.Sprint(v.Job.Position, "/logs/", pod.Name)
		err := v.viaHelper(ctx, fetchersHelper, `tail -n "+$2" "$1"`, nil, &reply, file, strconv.Itoa(lines+1))
		return reply.Bytes(), copyFinished, err
	}
	return nil, copyUnusable, nil
}

// secretValues returns what to mask in the copy of a pod's log: the secrets that this process has lent, and for a pod
// without a launcher to mask its own, those that its variables come from, as far as the user may read them.
func (v *view) secretValues(ctx context.Context, pod *corev1.Pod) ([]string, error) {
	lent, _ := v.Job.SecretsFromEnv() // another terminal may lack them
	values := slices.Collect(maps.Values(lent))
	if isLaunched(&v.Job) && v.Key != nil {
		return values, nil
	}
	for _, ref := range secretsOf(pod) {
		data, err := v.readSecret(ctx, ref.Name)
		if err != nil {
			return nil, err
		}
		for key, value := range data {
			if ref.Key == "" || ref.Key == key {
				values = append(values, string(value))
			}
		}
	}
	return values, nil
}

// secretsOf returns where a pod's secret variables come from. A reference without a key is to all of its Secret.
func secretsOf(pod *corev1.Pod) (refs []corev1.SecretKeySelector) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		for _, variable := range container.Env {
			if from := variable.ValueFrom; from != nil && from.SecretKeyRef != nil {
				refs = append(refs, *from.SecretKeyRef)
			}
		}
		for _, from := range container.EnvFrom {
			if from.SecretRef != nil {
				refs = append(refs, corev1.SecretKeySelector{LocalObjectReference: from.SecretRef.LocalObjectReference})
			}
		}
	}
	return refs
}

// readSecret asks once for each, and returns nothing for one that is gone or forbidden.
func (v *view) readSecret(ctx context.Context, name string) (map[string][]byte, error) {
	if data, known := v.secrets.Load(name); known {
		return data.(map[string][]byte), nil
	}
	var secret corev1.Secret
	err := v.client.Call(ctx, http.MethodGet, v.client.Path(secrets, name), nil, &secret)
	if err = kubeapi.UnlessGone(err); err != nil && kubeapi.Status(err) != http.StatusForbidden {
		return nil, err
	}
	v.secrets.Store(name, secret.Data)
	return secret.Data, nil
}
