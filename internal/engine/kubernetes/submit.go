package kubernetes

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"net/http"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/blob"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

const stateFile = "standing.json"

// unitState is how far a unit has got. Only its supervisor writes it.
type unitState struct {
	// Dependents are the paths of the objects besides the Job. They are written down before they are created.
	Dependents []string `json:"Belongings"`
	Apart      bool
	Key        launcher.LogKey `json:",omitempty"` // of a launched unit
	Created    bool
	// Abandoned is why the Job was given up, with every attempt that had not ended.
	Abandoned string
	Removed   bool
}

func (u unit) readState() (unitState, error) {
	return spool.Read[unitState](filepath.Join(u.Dir, stateFile))
}

func (u unit) updateState(change func(*unitState)) error {
	s, err := u.readState()
	if err != nil {
		return err
	}
	change(&s)
	return spool.Write(filepath.Join(u.Dir, stateFile), s)
}

func (u unit) selector() url.Values {
	return url.Values{"labelSelector": {engine.UnitLabel + "=" + u.ID}}
}

// job returns nil if the cluster does not have it. A manifest chooses its own name, so the label finds it.
func (u unit) job(ctx context.Context) (*batchv1.Job, error) {
	found, err := kubeapi.List[batchv1.Job](ctx, u.client, u.client.Path(jobs), u.selector())
	if len(found) == 0 {
		return nil, err
	}
	return &found[0], nil
}

// Request implements engine.Engine.
func (e *Engine) Request(j *engine.TaskSpec, attempts []engine.Attempt) (json.RawMessage, error) {
	return unit{Unit: e.store.Split(j, attempts)[0], Engine: e, settings: settings.Get(j)}.manifest()
}

// DryRun implements engine.DryRunner. A Job is taken even when its pods would be refused, so one of those is tried too.
func (e *Engine) DryRun(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) error {
	u, err := e.open(e.store.Split(j, attempts)[0])
	if err != nil {
		return err
	}
	manifest, err := u.manifest()
	if err != nil {
		return err
	}
	var taken struct {
		Metadata metav1.ObjectMeta
		Spec     struct{ Template engine.Document }
	}
	if err := u.client.Call(ctx, http.MethodPost, u.client.Path(jobs)+"?dryRun=All", manifest, &taken); err != nil {
		return refusal(err)
	}
	pod := taken.Spec.Template
	pod.In("metadata")["generateName"] = taken.Metadata.Name + "-"
	delete(pod.In("metadata"), "name")
	err = u.client.Call(ctx, http.MethodPost, u.client.Path(pods)+"?dryRun=All", pod, nil)
	if kubeapi.Status(err) == http.StatusForbidden && strings.Contains(err.Error(), `cannot create resource "pods"`) {
		return err // the Job's controller may, where the user may not
	}
	return refusal(err)
}

// refusal marks an error that waiting will not fix.
func refusal(err error) error {
	if reason, refused := blob.Refused(err); refused {
		return &engine.Refusal{Reason: reason}
	} else if kubeapi.Refused(err) || errors.Is(err, fs.ErrPermission) || errors.Is(err, kubeapi.ErrNoCluster) {
		return &engine.Refusal{Reason: err.Error()}
	}
	return err
}

func isFull(err error) bool { return kubeapi.Refused(err) && kubecheck.IsOnlyUsedUp(err.Error()) }

// Find implements engine.Engine.
func (e *Engine) Find(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	return e.store.Find(j, attempts, func(saved *spool.Unit) (bool, error) {
		u, err := e.open(saved)
		if err != nil {
			return false, err
		}
		if s, err := u.readState(); err != nil || s.Created {
			return s.Created, err
		}
		found, err := u.job(ctx)
		return found != nil, err
	})
}

// Submit implements engine.Engine.
func (e *Engine) Submit(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, err error) {
	for _, next := range e.store.Split(j, attempts) {
		u, err := e.open(next)
		if err != nil {
			return handles, refusal(err)
		}
		created := u.create(ctx)
		err = refusal(created)
		if _, refused := errors.AsType[*engine.Refusal](err); refused {
			_ = u.remove(ctx) // Release tries again
		}
		if isFull(created) {
			return handles, &engine.Full{Reason: created.Error()}
		} else if err != nil {
			return handles, err
		}
		handles = append(handles, u.Handles()...)
	}
	return handles, nil
}

// dependent is an object that a Job's pods need.
type dependent struct {
	collection, name string
	body             any
}

// create sends the Job last, so that one which exists has all that it needs.
func (u unit) create(ctx context.Context) error {
	manifest, err := u.manifest()
	if err != nil {
		return err
	}
	earlier, err := u.readState()
	if err != nil {
		return err
	}
	// A Job whose creation is being repeated may have pods that hold its key.
	s := unitState{Key: earlier.Key}
	dependents, err := u.dependents(ctx, &s)
	if err != nil {
		return err
	}
	for _, d := range dependents {
		s.Dependents = append(s.Dependents, u.client.Path(d.collection, d.name))
	}
	if err := errors.Join(u.store.Save(u.Unit), u.updateState(func(now *unitState) { *now = s })); err != nil {
		return err
	}
	if s.Apart && u.hasClaim() {
		if err := u.loadClaim(ctx); err != nil {
			return err
		}
	}
	for i, d := range dependents {
		err := u.client.Call(ctx, http.MethodPost, u.client.Path(d.collection), d.body, nil)
		if kubeapi.Status(err) == http.StatusConflict {
			err = u.client.Call(ctx, http.MethodPatch, s.Dependents[i], d.body, nil)
		}
		if err != nil {
			return err
		}
	}
	created := &batchv1.Job{}
	if err = u.client.Call(ctx, http.MethodPost, u.client.Path(jobs), manifest, created); kubeapi.Status(err) == http.StatusConflict {
		if ours, findErr := u.job(ctx); ours != nil || findErr != nil {
			created, err = ours, findErr
		}
	}
	if err != nil {
		return err
	}
	owner := metav1.OwnerReference{APIVersion: "batch/v1", Kind: "Job", Name: created.Name, UID: created.UID}
	owned := map[string]metav1.ObjectMeta{"metadata": {OwnerReferences: []metav1.OwnerReference{owner}}}
	for _, path := range s.Dependents {
		_ = u.client.Call(ctx, http.MethodPatch, path, owned, nil) // this only matters if nobody comes back to remove it
	}
	return u.updateState(func(s *unitState) { s.Created = true })
}

// dependents also sets the key of a launched unit, and whether its files come apart from it.
func (u unit) dependents(ctx context.Context, s *unitState) (all []dependent, err error) {
	values, err := u.Job.SecretsFromEnv()
	if err != nil {
		return nil, err
	}
	lent := map[string][]byte{}
	for name, value := range values {
		lent[name] = []byte(value)
	}
	if len(lent) > 0 {
		all = append(all, dependent{secrets, u.secretName(), corev1.Secret{ObjectMeta: u.meta(u.secretName()), Data: lent}})
	}
	if u.isGang() {
		headless := corev1.ServiceSpec{ClusterIP: corev1.ClusterIPNone, Selector: u.labels(), PublishNotReadyAddresses: true}
		all = append(all, dependent{services, u.ID, corev1.Service{ObjectMeta: u.meta(u.ID), Spec: headless}})
	}
	if !isLaunched(&u.Job) {
		return all, nil
	}
	if s.Key == nil {
		s.Key = launcher.NewLogKey()
	}
	packed, apart, err := u.archiveWithJob(ctx, s.Key)
	if err != nil {
		return nil, err
	}
	s.Apart = apart
	mayExec := u.mayExec(ctx)
	if apart && !mayExec {
		const reason = `the workdir and inputs pass 4 MB, and so go through exec, but that is forbidden: ` +
			`the user cannot create resource "pods/exec"`
		return nil, &engine.Refusal{Reason: reason}
	}
	for n, part := range slices.Collect(slices.Chunk(packed, partBytes)) {
		secret := corev1.Secret{ObjectMeta: u.meta(u.partName(n)), Data: map[string][]byte{fmt.Sprint("part-", n): part}}
		all = append(all, dependent{secrets, secret.Name, secret})
	}
	orders := launcher.PodScripts()
	orders["launcher.sh"] = u.launcher(apart, mayExec).Script()
	if until := u.root.LeasedUntil(&u.Job); !until.IsZero() {
		orders["lease"] = strconv.FormatInt(until.Unix(), 10)
	}
	return append(all, dependent{configMaps, u.ID, corev1.ConfigMap{ObjectMeta: u.meta(u.ID), Data: orders}}), nil
}

// mayExec also holds where the server does not say.
func (u unit) mayExec(ctx context.Context) bool {
	allowed, err := u.client.May(ctx, "create", "", "pods/exec")
	return allowed || err != nil
}

// remove takes all of a unit off the cluster, and may be repeated. Its pods go a moment later.
func (u unit) remove(ctx context.Context) error {
	s, err := u.readState()
	if err != nil || s.Removed {
		return err
	}
	found, err := u.job(ctx)
	if found != nil {
		err = u.client.Delete(ctx, u.client.Path(jobs, found.Name))
		s.Created = true
	}
	for i := 0; i < len(s.Dependents) && err == nil; i++ {
		err = u.client.Delete(ctx, s.Dependents[i])
	}
	if err != nil {
		return err
	}
	return u.updateState(func(now *unitState) { now.Created, now.Removed = s.Created, true })
}

// shortWait is how long a pod waits for gonogo where it can do without.
func (e *Engine) shortWait() time.Duration { return max(15*e.poll, 10*time.Second) }

// logMarker is the first line of a pod's log, by which one that has lost its start is known.
func (u unit) logMarker() string { return "gonogo-log-of-" + u.ID }

// filesMarker starts the last line of a pod's log where that holds its files.
func (u unit) filesMarker() string { return "gonogo-files-of-" + u.ID + ":" }

// onClaim returns where the run's folder is in a pod.
func (u unit) onClaim() string {
	return path.Join(claimMount, path.Join("/", u.settings.ClaimFolder), u.Job.Run)
}

func seconds(d time.Duration) int64 { return int64(math.Ceil(d.Seconds())) }

// launcher returns the unit's. apart means that the tasks' files do not come with the Job.
func (u unit) launcher(apart, mayExec bool) launcher.Launcher {
	first, index := u.Attempts[0], "$JOB_COMPLETION_INDEX"
	if !u.IsArray() {
		index = fmt.Sprint(first.Index)
	}
	pod := launcher.PodTransport{
		LogMarker: u.logMarker(), FilesMarker: u.filesMarker(), Apart: apart, MayExec: mayExec, Restarts: first.Restarts, Brief: u.shortWait(),
	}
	if u.hasClaim() {
		pod.Claim, pod.JobOnClaim = u.onClaim(), fmt.Sprint(u.onClaim(), "/", u.Job.Position)
	}
	return launcher.Launcher{
		Job: &u.Job, Unit: u.ID, First: first, Env: u.sharedEnv(), Nodes: len(u.hosts()),
		Locate: fmt.Sprintf("_index=%s _rank=$%s _hosts=%s", index, rankVariable, shell.Quote(strings.Join(u.hosts(), "\n"))),
		Beat:   250 * time.Millisecond, Grace: spool.Grace(u.poll), Transport: pod,
	}
}

// sharedEnv is the variables that the manifest shows. The rows have the rest, and the PATH, without which the launcher would not start.
func (u unit) sharedEnv() map[string]string {
	env := maps.Clone(u.Job.Env)
	delete(env, "PATH")
	return env
}

func (u unit) hosts() (hosts []string) {
	if !u.isGang() {
		return []string{"127.0.0.1"}
	}
	for rank := range u.settings.Nodes {
		hosts = append(hosts, fmt.Sprintf("%s-%d.%[1]s", u.ID, rank))
	}
	return hosts
}

// What comes with a Job is in Secrets, each of which holds at most 1 MiB.
const (
	partBytes = 1_000_000
	maxParts  = 4
)

var errTooLarge = errors.New("the tasks' variables and paths exceed the limit of 4 MB, once compressed, for one Kubernetes Job; put the data in files")

// load adds what some attempts need besides their rows: the workdir and the inputs.
func (u unit) load(ctx context.Context, a *archive, attempts []engine.Attempt) {
	if name := u.settings.Snapshot; name != "" {
		a.file("code.tar.gz", filepath.Join(u.store.JobDir(&u.Job), name))
	}
	seen := map[string]bool{}
	for _, attempt := range attempts {
		for _, f := range slices.Concat(u.Job.Files, attempt.Files) {
			switch {
			case f.Output || f.Path == "" || seen[f.Path] || a.err != nil:
			case job.IsURL(f.Path):
				a.bucketInput(ctx, u.storage, f)
			default:
				a.localInput(f.Path)
			}
			seen[f.Path] = seen[f.Path] || !f.Output
		}
	}
}

// saved adds the folders that earlier pods have sent back.
func (u unit) saved(a *archive, attempts []engine.Attempt) {
	if u.hasClaim() {
		return
	}
	a.folder("shared", u.root.SharedDir(&u.Job), time.Time{})
	for _, attempt := range attempts {
		a.folder(fmt.Sprint("checkpoints/", attempt.Key.Task), u.checkpointDir(attempt), time.Time{})
	}
}

func (u unit) checkpointDir(a engine.Attempt) string {
	return filepath.Join(u.root.CheckpointsDir(&u.Job), strconv.Itoa(a.Key.Task))
}

// bounded takes only what fits in a Job's Secrets.
type bounded struct{ text bytes.Buffer }

func (b *bounded) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxParts*partBytes {
		return 0, errTooLarge
	}
	return b.text.Write(data)
}

// archiveWithJob returns what comes with the Job: everything if that fits, and else only the rows and the key.
func (u unit) archiveWithJob(ctx context.Context, key launcher.LogKey) (data []byte, apart bool, err error) {
	rows := u.launcher(false, false).Rows(u.Attempts)
	for _, apart = range []bool{false, true} {
		var b bounded
		err = writeArchive(&b, func(a *archive) {
			a.text("key", key.Words())
			a.text("rows.sh", rows)
			if !apart {
				u.load(ctx, a, u.Attempts)
				u.saved(a, u.Attempts)
			}
		})
		if !errors.Is(err, errTooLarge) {
			return b.text.Bytes(), apart, err
		}
	}
	return nil, true, &engine.Refusal{Reason: errTooLarge.Error()}
}
