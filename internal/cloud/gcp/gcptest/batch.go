package gcptest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"google.golang.org/api/batch/v1"
)

var (
	batchJobID     = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,61}[a-z0-9])?$`)
	reservedLabel  = regexp.MustCompile(`^(batch-job-id$|batch-job-uid$|batch-node$|goog-|google-)`)
	predefinedType = regexp.MustCompile(`^(\w+)-(standard|highmem|highcpu)-(\d+)$`)
)

type batchJob struct {
	*record
	job       *batch.Job
	group     *batch.TaskGroup
	requestID string
	tasks     []batch.TaskStatus
	counts    map[string]int // of tasks, by state
	barriers  map[int]int    // the tasks that have reached each, by its place among the runnables
}

func (g *Google) serveBatch() {
	const jobs = " /batch/v1/projects/{project}/locations/{region}/jobs"
	g.batch = map[string]*batchJob{}
	onJob := func(pattern, permission string, handle func(request, *batchJob) (any, *apiError)) {
		g.route(pattern, permission, func(r request) (any, *apiError) {
			resource := parent(r) + "/jobs/" + strings.TrimSuffix(r.PathValue("job"), ":cancel")
			if g.batch[resource] == nil {
				return nil, notFound(resource)
			}
			return handle(r, g.batch[resource])
		})
	}
	g.route("POST"+jobs, "batch.jobs.create", g.createBatchJob)
	g.route("GET"+jobs, "batch.jobs.list", g.listBatchJobs)
	onJob("GET"+jobs+"/{job}", "batch.jobs.get", func(_ request, j *batchJob) (any, *apiError) { return j.view(), nil })
	onJob("GET"+jobs+"/{job}/taskGroups/group0/tasks", "batch.tasks.list", listTasks)
	onJob("POST"+jobs+"/{job}", "batch.jobs.delete", func(r request, j *batchJob) (any, *apiError) {
		if err := decode(r.body, &batch.CancelJobRequest{}); err != nil {
			return nil, err
		} else if !j.Live {
			return nil, failedPrecondition("job %s is in state %s and cannot be cancelled", j.Resource, j.State)
		}
		j.cancel()
		j.setState("CANCELLATION_IN_PROGRESS", "")
		return &batch.Operation{Name: parent(r) + "/operations/" + uuid.NewString()}, nil
	})
	onJob("DELETE"+jobs+"/{job}", "batch.jobs.delete", func(r request, j *batchJob) (any, *apiError) {
		j.cancel()
		delete(g.batch, j.Resource)
		return &batch.Operation{Name: parent(r) + "/operations/" + uuid.NewString()}, nil
	})
}

func parent(r request) string { return "projects/" + Project + "/locations/" + r.PathValue("region") }

func (g *Google) createBatchJob(r request) (any, *apiError) {
	job, id, requestID := &batch.Job{}, cmp.Or(r.query("jobId"), "job-"+uuid.NewString()), r.query("requestId")
	if err := cmp.Or(g.mayCreate(r), decode(r.body, job), g.permit("", "iam.serviceAccounts.actAs")); err != nil {
		return nil, err
	}
	parsed, _ := uuid.Parse(requestID)
	if err := cmp.Or(
		require(batchJobID.MatchString(id), "job_id %q must match the regular expression %s", id, batchJobID),
		require(requestID == "" || parsed != uuid.Nil, "request_id must be a valid UUID other than zero"),
		checkBatchJob(job), checkAllocation(job, r.PathValue("region")),
	); err != nil {
		return nil, err
	}
	for _, old := range g.batch {
		if requestID != "" && old.requestID == requestID {
			return old.view(), nil
		}
	}
	resource, group := parent(r)+"/jobs/"+id, job.TaskGroups[0]
	if g.batch[resource] != nil {
		return nil, errorf(http.StatusConflict, "Resource '%s' already exists", resource)
	}
	group.Name, group.TaskCount = resource+"/taskGroups/group0", cmp.Or(int64(len(group.TaskEnvironments)), group.TaskCount, 1)
	job.Name, job.Uid, job.CreateTime, job.UpdateTime, job.Status = resource, id[:min(len(id),
		18)]+"-"+uuid.NewString(), now(), now(), &batch.JobStatus{State: "QUEUED"}
	j := &batchJob{
		record: g.newRecord(Job{
			Service: "batch", Name: id, Region: r.PathValue("region"), State: "QUEUED",
			Resource: resource, Labels: job.Labels, Request: r.body, Tasks: int(group.TaskCount),
		}),
		job: job, group: group, requestID: requestID, tasks: make([]batch.TaskStatus, group.TaskCount), barriers: map[int]int{},
	}
	j.counts = map[string]int{"PENDING": j.Tasks}
	g.batch[resource] = j
	g.simulations.Go(func() { g.runBatchJob(j) })
	return job, nil
}

func checkBatchJob(job *batch.Job) *apiError {
	group := first(job.TaskGroups)
	task := orZero(group.TaskSpec)
	errs := []*apiError{
		require(len(job.TaskGroups) == 1, "exactly one task group is supported"),
		require(job.Priority >= 0 && job.Priority <= 99, "priority must be in the range [0, 100)"),
		require(group.TaskCount >= 0 && max(int(group.TaskCount), len(group.TaskEnvironments)) <= 100_000, "task_count must be at most 100000"),
		require(group.Parallelism >= 0 && group.Parallelism <= 5000, "parallelism must be at most 5000"),
		require(group.SchedulingPolicy != "IN_ORDER" || group.Parallelism <= 1, "parallelism must be 1 with IN_ORDER"),
		require(group.TaskCountPerNode <= 20, "task_count_per_node must be at most 20"),
		require(len(task.Runnables) > 0, "task_spec.runnables must have at least one runnable"),
		require(task.MaxRetryCount >= 0 && task.MaxRetryCount <= 10, "max_retry_count must be in the range [0, 10]"),
		require(len(task.LifecyclePolicies) <= 1, "at most one lifecycle policy is supported"),
		checkLabels(job.Labels, 63), checkLabels(orZero(job.AllocationPolicy).Labels, 61),
	}
	for key := range job.Labels {
		errs = append(errs, require(!reservedLabel.MatchString(key) || key == "goog-batch-skip-quota-check", "the label %q is reserved", key))
	}
	for _, r := range task.Runnables {
		r = orZero(r)
		kinds := slices.DeleteFunc([]bool{r.Script != nil, r.Container != nil, r.Barrier != nil}, func(set bool) bool { return !set })
		errs = append(errs, require(len(kinds) == 1, "a runnable must be one of a script, a container and a barrier"),
			require(r.Container == nil || r.Container.ImageUri != "", "container.image_uri is required"))
	}
	for _, v := range task.Volumes {
		errs = append(errs, require(strings.HasPrefix(orZero(v).MountPath, "/"), "volume.mount_path must be absolute"),
			require(!strings.HasPrefix(orZero(orZero(v).Gcs).RemotePath, "gs://"), "gcs.remote_path must start with the bucket's name"))
	}
	return cmp.Or(errs...)
}

func instancePolicy(job *batch.Job) *batch.InstancePolicy {
	return orZero(first(orZero(job.AllocationPolicy).Instances).Policy)
}

func checkAllocation(job *batch.Job, region string) *apiError {
	policy, asked := instancePolicy(job), orZero(orZero(first(job.TaskGroups).TaskSpec).ComputeResource)
	disk, cpuMilli, memoryMiB := orZero(policy.BootDisk).SizeGb, cmp.Or(asked.CpuMilli, 2000), cmp.Or(asked.MemoryMib, 2000)
	errs := []*apiError{
		require(disk == 0 || disk >= 30, "boot_disk.size_gb must be at least 30"),
		require(policy.ProvisioningModel != "FLEX_START" || policy.Reservation == "NO_RESERVATION",
			"FLEX_START requires the reservation NO_RESERVATION"),
	}
	for _, location := range orZero(orZero(job.AllocationPolicy).Location).AllowedLocations {
		errs = append(errs,
			require(location == "regions/"+region || strings.HasPrefix(location, "zones/"+region+"-"),
				"allowed locations must be in the same region as the resource"))
	}
	for _, a := range policy.Accelerators {
		errs = append(errs,
			require(strings.HasPrefix(orZero(a).Type, "nvidia-") && a.Count > 0,
				"an accelerator needs a type such as nvidia-tesla-t4, and a count"))
	}
	if vcpus, gib := shape(policy.MachineType); vcpus > 0 {
		errs = append(errs, require(float64(cpuMilli) <= 1000*vcpus && (gib == 0 || float64(memoryMiB) <= 1024*gib),
			"machine_type %q cannot satisfy compute_resource cpu_milli:%d memory_mib:%d", policy.MachineType, cpuMilli, memoryMiB))
	}
	return cmp.Or(errs...)
}

// shape returns what a machine type's name tells, and 0 for what it does not.
func shape(machineType string) (vcpus, gib float64) {
	match := predefinedType.FindStringSubmatch(machineType)
	if match == nil {
		return 0, 0
	}
	vcpus, _ = strconv.ParseFloat(match[3], 64)
	perVCPU := map[string]float64{
		"n1-standard": 3.75, "e2-standard": 4, "n2-standard": 4, "g2-standard": 4, "e2-highmem": 8, "n2-highmem": 8,
		"e2-highcpu": 1, "n2-highcpu": 1,
	}
	return vcpus, vcpus * perVCPU[match[1]+"-"+match[2]]
}

// view has no counts for a job that is queued: its tasks do not exist yet.
func (j *batchJob) view() *batch.Job {
	if j.State != "QUEUED" {
		counts := map[string]string{}
		for state, n := range j.counts {
			if n > 0 {
				counts[state] = strconv.Itoa(n)
			}
		}
		j.job.Status.TaskGroups = map[string]batch.TaskGroupStatus{"group0": {Counts: counts}}
	}
	return j.job
}

func (g *Google) listBatchJobs(r request) (any, *apiError) {
	var all []*batch.Job
	for _, record := range g.jobs {
		if j := g.batch[record.Resource]; j != nil && j.record == record && j.Region == r.PathValue("region") {
			all = append(all, j.view())
		}
	}
	reply := &batch.ListJobsResponse{}
	reply.Jobs, reply.NextPageToken = page(all, r.query("pageToken"), 2)
	return reply, require(r.query("filter") == "", "the fake does not filter Batch's jobs")
}

func listTasks(r request, j *batchJob) (any, *apiError) {
	wanted, filtered := strings.CutPrefix(r.query("filter"), "State=")
	var indexes []int
	for i, task := range j.tasks {
		if !filtered || cmp.Or(task.State, "PENDING") == wanted {
			indexes = append(indexes, i)
		}
	}
	reply := &batch.ListTasksResponse{}
	// Batch's schema states no largest page, so the fake has one that makes a caller turn pages.
	asked, _ := strconv.Atoi(r.query("pageSize"))
	indexes, reply.NextPageToken = page(indexes, r.query("pageToken"), min(cmp.Or(asked, 20), 200))
	for _, i := range indexes {
		status := &batch.TaskStatus{State: cmp.Or(j.tasks[i].State, "PENDING"), StatusEvents: j.tasks[i].StatusEvents}
		reply.Tasks = append(reply.Tasks, &batch.Task{Name: fmt.Sprintf("%s/tasks/%d", j.group.Name, i), Status: status})
	}
	return reply, require(filtered || wanted == "", "the only filter is State=STATE")
}
