package gcptest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"google.golang.org/api/batch/v1"
)

const (
	// An array of more than smallArray tasks runs only tasksAtOnce, whatever its parallelism.
	smallArray, tasksAtOnce = 32, 8

	preemptedStatus, timedOutStatus = 50001, 50005
)

func (j *batchJob) event(kind, description string) {
	j.job.UpdateTime = now()
	j.job.Status.StatusEvents = append(j.job.Status.StatusEvents, &batch.StatusEvent{
		Type: kind, Description: description, EventTime: j.job.UpdateTime,
	})
}

func (j *batchJob) setState(state, why string) {
	if state != j.State {
		j.event("STATUS_CHANGED",
			fmt.Sprintf("Job state is set from %s to %s for job projects/%s/locations/%s/jobs/%s.%s",
				j.State, state, ProjectNumber, j.Region, j.Name, why))
		j.State, j.job.Status.State = state, state
	}
}

// setTask takes the exit status of a try that failed, or 0. It returns the event's words.
func (j *batchJob) setTask(index int, state string, status int) string {
	task := &j.tasks[index]
	old := cmp.Or(task.State, "PENDING")
	event := &batch.StatusEvent{
		Type: state, TaskState: state, EventTime: now(),
		Description: fmt.Sprintf("Task state is updated from %s to %s", old, state),
	}
	if status != 0 {
		cause := map[int]string{preemptedStatus: " due to Spot Preemption", timedOutStatus: " due to task runs over the maximum runtime"}[status]
		event.Description += fmt.Sprintf(" on zones/%s-a/instances/%d%s with exit code %d.", j.Region, 1000+index, cause, status)
		event.TaskExecution = &batch.TaskExecution{ExitCode: int64(status)}
	}
	j.counts[old]--
	j.counts[state]++
	task.State, task.StatusEvents = state, append(task.StatusEvents, event)
	return event.Description
}

// schedule reports whether the job has machines. While it has none, it says why once.
func (g *Google) schedule(j *batchJob) bool {
	waits := func(description string) bool {
		if !slices.ContainsFunc(j.job.Status.StatusEvents, func(e *batch.StatusEvent) bool { return e.Description == description }) {
			j.event("OPERATIONAL_INFO", description)
		}
		return false
	}
	switch {
	case j.ctx.Err() != nil:
		return false
	case g.noQuota[j.Region]:
		metric := "CPUS"
		if accelerators := instancePolicy(j.job).Accelerators; len(accelerators) > 0 {
			metric = strings.ToUpper(strings.NewReplacer("-tesla", "", "-", "_").Replace(accelerators[0].Type)) + "_GPUS"
		}
		return waits(fmt.Sprintf("Quota checking process decided to delay scheduling for the job %s due to inadequate quotas [Quota: %s, limit: 0, usage: 0, wanted: 1.].", j.job.Uid, metric))
	}
	j.setState("SCHEDULED", "")
	if g.stockOut[j.Region] {
		return waits(fmt.Sprintf("VM in Managed Instance Group meets error: Batch Error: code - CODE_GCE_ZONE_RESOURCE_POOL_EXHAUSTED, description - error count is 1, "+
			"latest message example: Instance '%s-group0-0' creation failed: The zone 'projects/%s/zones/%s-a' does not have enough resources available to fulfill the request.",
			j.job.Uid, Project, j.Region))
	}
	if !g.held {
		j.setState("RUNNING", "")
	}
	return !g.held
}

// runBatchJob stops the other tasks when one has failed for good.
func (g *Google) runBatchJob(j *batchJob) {
	ctx, fail := context.WithCancelCause(j.ctx)
	defer fail(nil)
	if g.await(ctx, func() bool { return g.schedule(j) }) {
		atOnce := min(int(cmp.Or(j.group.Parallelism, 5000)), j.Tasks)
		if j.group.SchedulingPolicy == "IN_ORDER" {
			atOnce = 1
		} else if j.Tasks > smallArray && !j.group.RequireHostsFile {
			atOnce = min(atOnce, tasksAtOnce)
		}
		var next atomic.Int64
		var all sync.WaitGroup
		for range atOnce {
			all.Go(func() {
				for index := int(next.Add(1)) - 1; index < j.Tasks && g.await(ctx, func() bool { return !g.held }); index = int(next.Add(1)) - 1 {
					if err := g.runBatchTask(ctx, j, index); err != nil {
						fail(err)
					}
				}
			})
		}
		all.Wait()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	for i := range j.tasks {
		if state := j.tasks[i].State; state != "SUCCEEDED" && state != "FAILED" {
			j.tasks[i].State = "UNEXECUTED"
		}
	}
	j.counts = map[string]int{
		"SUCCEEDED": j.counts["SUCCEEDED"], "FAILED": j.counts["FAILED"],
		"UNEXECUTED": j.Tasks - j.counts["SUCCEEDED"] - j.counts["FAILED"],
	}
	switch j.Live = false; {
	case j.ctx.Err() != nil:
		j.setState("CANCELLED", "")
	case ctx.Err() != nil:
		j.setState("FAILED", " Job failed due to task failure. Specifically, "+context.Cause(ctx).Error())
	default:
		j.setState("SUCCEEDED", "")
	}
}

// runBatchTask returns an error for a task that has failed for good.
func (g *Google) runBatchTask(ctx context.Context, j *batchJob, index int) (err error) {
	for try, again := 0, true; again; try++ {
		g.locked(func() { j.setTask(index, "RUNNING", 0) })
		status := g.tryBatchTask(ctx, j, index, try)
		if ctx.Err() != nil {
			break
		}
		again = status != 0 && int64(try) < j.group.TaskSpec.MaxRetryCount && isRetried(j.group.TaskSpec, status)
		g.locked(func() {
			switch {
			case status == 0:
				j.setTask(index, "SUCCEEDED", 0)
			case again:
				j.setTask(index, "PENDING", status)
			default:
				err = fmt.Errorf("task with index %d failed due to the following task event: %q", index, j.setTask(index, "FAILED", status))
			}
		})
	}
	return err
}

func isRetried(task *batch.TaskSpec, status int) bool {
	policy := first(task.LifecyclePolicies)
	return slices.Contains(orZero(policy.ActionCondition).ExitCodes, int64(status)) == (policy.Action == "RETRY_TASK")
}

func (g *Google) tryBatchTask(ctx context.Context, j *batchJob, index, try int) (status int) {
	ctx, cancel := within(ctx, duration(j.group.TaskSpec.MaxRunDuration))
	defer cancel()
	m := g.boot(ctx, j.record, slices.Contains([]string{"SPOT", "PREEMPTIBLE"}, instancePolicy(j.job).ProvisioningModel))
	if orZero(j.job.LogsPolicy).Destination == "CLOUD_LOGGING" {
		labels := map[string]string{"job_uid": j.job.Uid, "task_id": fmt.Sprintf("task/%s-group0-%d/%d/0", j.job.Uid, index, try)}
		m.logs = &logSource{
			log: "batch_task_logs", resource: "batch.googleapis.com/Job",
			resourceLabels: map[string]string{"job_id": j.job.Uid}, labels: labels,
		}
	}
	maps.Copy(m.env, map[string]string{
		"BATCH_TASK_INDEX": strconv.Itoa(index), "BATCH_TASK_COUNT": strconv.Itoa(j.Tasks), "BATCH_TASK_RETRY_ATTEMPT": strconv.Itoa(try),
		"BATCH_JOB_ID": j.Name, "BATCH_JOB_UID": j.job.Uid,
	})
	if err := j.equip(m, index); err != nil {
		m.say("ERROR", err.Error())
		status = 1
	} else {
		status = j.runRunnables(m)
	}
	switch cause := m.halt(); {
	case errors.Is(cause, errPreempted):
		return preemptedStatus
	case errors.Is(cause, errTimedOut):
		return timedOutStatus
	}
	return status
}

// equip gives a machine the task's variables, the hosts file, and only the buckets that are listed as volumes.
func (j *batchJob) equip(m *machine, index int) error {
	maps.Copy(m.env, j.group.TaskSpec.Environments)
	err := j.addVariables(m, m.env, j.group.TaskSpec.Environment)
	if index < len(j.group.TaskEnvironments) {
		err = errors.Join(err, j.addVariables(m, m.env, j.group.TaskEnvironments[index]))
	}
	if j.group.RequireHostsFile {
		var hosts strings.Builder
		for node := range j.Tasks {
			fmt.Fprintf(&hosts, "127.0.0.%d\n", 1+node%254)
		}
		m.env["BATCH_HOSTS_FILE"] = filepath.Join(m.dir, "hosts")
		err = errors.Join(err, os.WriteFile(m.env["BATCH_HOSTS_FILE"], []byte(hosts.String()), 0o600))
	}
	const disks = "/mnt/disks"
	m.mounts = mounts{disks: m.dir + disks}
	for _, volume := range j.group.TaskSpec.Volumes {
		path := filepath.Clean(volume.MountPath)
		if !strings.HasPrefix(path, disks) {
			m.mounts[path] = m.dir + path
		}
		if volume.Gcs == nil {
			err = errors.Join(err, os.MkdirAll(m.dir+path, 0o777))
			continue
		}
		bucket, folder := split(volume.Gcs.RemotePath)
		if m.g.reach(bucket, "") != nil {
			return fmt.Errorf("gcsfuse: mounting %s: storage: bucket doesn't exist", bucket)
		}
		err = errors.Join(err, os.MkdirAll(m.g.file(bucket, folder), 0o777), os.MkdirAll(filepath.Dir(m.dir+path), 0o777),
			os.Symlink(m.g.file(bucket, folder), m.dir+path))
	}
	return err
}

func (j *batchJob) addVariables(m *machine, to map[string]string, from *batch.Environment) error {
	maps.Copy(to, orZero(from).Variables)
	m.g.mu.Lock()
	defer m.g.mu.Unlock()
	for name, version := range orZero(from).SecretVariables {
		value, err := m.g.access(version, cmp.Or(orZero(orZero(j.job.AllocationPolicy).ServiceAccount).Email, ComputeAccount))
		if err != nil {
			return fmt.Errorf("failed to access secret version: %s", err.message)
		}
		to[name] = value
	}
	return nil
}

// runRunnables returns the status of the first that failed.
func (j *batchJob) runRunnables(m *machine) (status int) {
	var background sync.WaitGroup
	ctx, stopBackground := context.WithCancel(m.ctx)
	for i, r := range j.group.TaskSpec.Runnables {
		switch {
		case ctx.Err() != nil || status != 0 && !r.AlwaysRun:
		case r.Barrier != nil:
			m.g.locked(func() { j.barriers[i]++ })
			m.g.await(ctx, func() bool { return j.barriers[i] >= j.Tasks })
		case r.Background:
			background.Go(func() { j.runRunnable(ctx, m, r) })
		default:
			if own := j.runRunnable(ctx, m, r); !r.IgnoreExitStatus {
				status = cmp.Or(status, own)
			}
		}
	}
	stopBackground()
	background.Wait()
	return status
}

func (j *batchJob) runRunnable(ctx context.Context, m *machine, r *batch.Runnable) int {
	ctx, cancel := within(ctx, duration(r.Timeout))
	defer cancel()
	env := map[string]string{}
	if err := j.addVariables(m, env, r.Environment); err != nil {
		m.say("ERROR", err.Error())
		return 1
	}
	var command []string
	switch {
	case r.Container != nil:
		command = container(strings.Fields(r.Container.Entrypoint), r.Container.Commands)
	case r.Script.Path != "":
		command = []string{"/bin/sh", r.Script.Path}
	default:
		command = m.script(r.Script.Text)
	}
	if status := m.run(ctx, command, env); !errors.Is(context.Cause(ctx), errTimedOut) {
		return status
	}
	return timedOutStatus
}
