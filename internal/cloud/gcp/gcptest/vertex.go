package gcptest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/api/aiplatform/v1"
)

type (
	vertexSpec = aiplatform.GoogleCloudAiplatformV1CustomJobSpec
	vertexPool = aiplatform.GoogleCloudAiplatformV1WorkerPoolSpec
)

var (
	vertexFields  = regexp.MustCompile(`^(display_name|state|create_time|labels\.[\w-]+)$`)
	vertexNetwork = regexp.MustCompile(`^projects/\d+/global/networks/[a-z][a-z0-9-]*$`)
	identifier    = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// vertexMachines leaves out the sizes, but for those of smallMachines.
	vertexMachines = regexp.MustCompile(`^((n1|e2|n2|n4)-(standard|highmem|highcpu)-\d+|(c2|g2|g4)-standard-\d+|m1-\w+-\d+|a[234]x?-\w+gpu-\d+g|cloud-tpu|(ct5lp|ct6e|tpu7x)-\w+-\dt)$`)
	smallMachines  = regexp.MustCompile(`^(n1-standard-[12]|[en]2-standard-2|(n1|e2|n2)-highcpu-[248])$`)
	builtInGPUs    = regexp.MustCompile(`^(g2|g4|a2|a3|a4x?)-`)
)

// vertexJob is a custom job, or a tuning job, whose trials run in turn without their parameters.
type vertexJob struct {
	*record
	id, kind                string
	spec                    *vertexSpec
	trials                  int
	fields                  map[string]json.RawMessage // of the request
	created, started, ended string
	failure                 *aiplatform.GoogleRpcStatus
}

func (g *Google) serveVertex() {
	for _, kind := range []string{"customJobs", "hyperparameterTuningJobs"} {
		jobs, permission := " /aiplatform/v1/projects/{project}/locations/{region}/"+kind, "aiplatform."+kind+"."
		onJob := func(method, verb string, handle func(*vertexJob) (any, *apiError)) {
			g.route(method+jobs+"/{job}", permission+verb, func(r request) (any, *apiError) {
				resource := parent(r) + "/" + kind + "/" + strings.TrimSuffix(r.PathValue("job"), ":"+verb)
				if i := slices.IndexFunc(g.vertex, func(j *vertexJob) bool { return j.Resource == resource }); i >= 0 {
					return handle(g.vertex[i])
				}
				return nil, notFound(resource)
			})
		}
		g.route("POST"+jobs, permission+"create", func(r request) (any, *apiError) { return g.createVertexJob(r, kind) })
		g.route("GET"+jobs, permission+"list", func(r request) (any, *apiError) { return g.listVertexJobs(r, kind) })
		onJob("GET", "get", func(j *vertexJob) (any, *apiError) { return j.view(), nil })
		onJob("POST", "cancel", func(j *vertexJob) (any, *apiError) {
			if !j.Live {
				return nil, failedPrecondition("The job %s is in state %s and cannot be canceled.", j.id, j.State)
			}
			j.cancel()
			j.State = "JOB_STATE_CANCELLING"
			return struct{}{}, nil
		})
	}
}

// view names the project by its number, as the service does.
func (j *vertexJob) view() map[string]any {
	view := map[string]any{"name": strings.Replace(j.Resource, Project, ProjectNumber, 1), "state": j.State}
	for name, value := range j.fields {
		if view[name] == nil {
			view[name] = value
		}
	}
	for name, at := range map[string]string{"createTime": j.created, "startTime": j.started, "endTime": j.ended} {
		if at != "" {
			view[name] = at
		}
	}
	if j.failure != nil {
		view["error"] = j.failure
	}
	return view
}

// createVertexJob makes a new job each time: the service has nothing by which to know a repeat.
func (g *Google) createVertexJob(r request, kind string) (any, *apiError) {
	var job aiplatform.GoogleCloudAiplatformV1CustomJob
	var tuning aiplatform.GoogleCloudAiplatformV1HyperparameterTuningJob
	var asked any = &job
	if kind != "customJobs" {
		asked = &tuning
	}
	if err := cmp.Or(g.mayCreate(r), decode(r.body, asked)); err != nil {
		return nil, err
	}
	j, region := &vertexJob{id: strconv.Itoa(7_000_000_000 + len(g.jobs)), kind: kind, trials: 1, created: now()}, r.PathValue("region")
	text, _ := json.Marshal(asked)
	_ = json.Unmarshal(text, &j.fields) // it is an object
	if kind != "customJobs" {
		if tuning.StudySpec == nil || tuning.MaxTrialCount < 1 || tuning.ParallelTrialCount < 1 {
			return nil, invalid("study_spec, max_trial_count and parallel_trial_count are required")
		}
		job.DisplayName, job.Labels, job.JobSpec, j.trials = tuning.DisplayName, tuning.Labels, tuning.TrialJobSpec, int(tuning.MaxTrialCount)
	}
	j.spec = orZero(job.JobSpec)
	if err := cmp.Or(require(job.DisplayName != "" && len(job.DisplayName) <= 128, "display_name is required, and has at most 128 characters"),
		checkLabels(job.Labels, 64), checkVertexSpec(j.spec)); err != nil {
		return nil, err
	}
	if j.spec.ServiceAccount != "" && g.project.denied["iam.serviceAccounts.actAs"] {
		return nil, invalid("You do not have permission to act as service_account: %s. (or it may not exist).", j.spec.ServiceAccount)
	}
	if g.noQuota[region] {
		return nil, errorf(http.StatusTooManyRequests,
			"The following quota metrics exceed quota limits: aiplatform.googleapis.com/custom_model_training_%s", quotaSuffix(j.spec))
	}
	j.record = g.newRecord(Job{
		Service: "vertex", Name: job.DisplayName, Region: region, State: "JOB_STATE_PENDING", Resource: parent(r) + "/" + kind + "/" + j.id,
		Labels: job.Labels, Request: r.body, Tasks: len(replicas(j.spec)),
	})
	g.vertex = append(g.vertex, j)
	g.simulations.Go(func() { g.runVertexJob(j) })
	return j.view(), nil
}

func quotaSuffix(spec *vertexSpec) string {
	suffix := "cpus"
	if gpu := spec.WorkerPoolSpecs[0].MachineSpec.AcceleratorType; strings.HasPrefix(gpu, "NVIDIA_") {
		suffix = strings.ToLower(strings.NewReplacer("TESLA_", "", "H100_80GB", "H100").Replace(gpu)) + "_gpus"
	}
	if strategy := orZero(spec.Scheduling).Strategy; strategy == "SPOT" || strategy == "FLEX_START" {
		return "preemptible_" + suffix
	}
	return suffix
}

func checkVertexSpec(spec *vertexSpec) *apiError {
	scheduling := orZero(spec.Scheduling)
	errs := []*apiError{
		require(first(spec.WorkerPoolSpecs).MachineSpec != nil && len(spec.WorkerPoolSpecs) <= 4,
			"worker_pool_specs must have a first pool, and at most four"),
		require(first(spec.WorkerPoolSpecs).ReplicaCount <= 1, "Replica count for master worker pool (worker_pool_specs[0]) should be 1."),
		require(scheduling.Strategy != "FLEX_START" || duration(scheduling.Timeout) <= 7*24*time.Hour,
			"the timeout of a FLEX_START job is at most 7 days"),
		require(spec.Network == "" || vertexNetwork.MatchString(spec.Network),
			"network must have the form projects/{project number}/global/networks/{network}"),
	}
	for _, pool := range spec.WorkerPoolSpecs {
		pool = orZero(pool)
		if pool.MachineSpec != nil || pool.ContainerSpec != nil || pool.PythonPackageSpec != nil {
			errs = append(errs, checkVertexPool(pool))
		}
	}
	return cmp.Or(errs...)
}

func checkVertexPool(pool *vertexPool) *apiError {
	machine, disk, image, python := orZero(pool.MachineSpec), orZero(pool.DiskSpec), orZero(pool.ContainerSpec), pool.PythonPackageSpec
	errs := []*apiError{
		require(vertexMachines.MatchString(machine.MachineType) && !smallMachines.MatchString(machine.MachineType),
			"Machine type %q is not supported.", machine.MachineType),
		require((machine.AcceleratorCount > 0) == (machine.AcceleratorType != ""), "accelerator_type and accelerator_count must be set together"),
		require(!builtInGPUs.MatchString(machine.MachineType) || machine.AcceleratorCount > 0,
			"Machine type %q requires its accelerator to be named.", machine.MachineType),
		require(disk.BootDiskSizeGb == 0 || disk.BootDiskSizeGb >= 100 && disk.BootDiskSizeGb <= 64_000,
			"boot_disk_size_gb must be between 100 and 64000"),
		require(slices.Contains([]string{
			"", "pd-ssd", "pd-standard", "hyperdisk-balanced",
		}, disk.BootDiskType), "boot_disk_type %q is not supported", disk.BootDiskType),
		require((image.ImageUri != "") != (python != nil),
			"exactly one of container_spec, with its image_uri, and python_package_spec is required"),
		require(python == nil || python.ExecutorImageUri != "" && python.PythonModule != "" && len(python.PackageUris) > 0,
			"executor_image_uri, package_uris and python_module are required"),
		require(len(image.Env) <= 100, "at most 100 environment variables are allowed"),
		require(len(strings.Join(image.Args, "")) <= 100_000, "the arguments must total at most 100000 characters"),
	}
	for _, variable := range image.Env {
		variable = orZero(variable)
		errs = append(errs,
			require(identifier.MatchString(variable.Name) && variable.Value != "",
				"env %q needs a name that is a C identifier, and a value", variable.Name))
	}
	return cmp.Or(errs...)
}

// listVertexJobs has the newest first.
func (g *Google) listVertexJobs(r request, kind string) (any, *apiError) {
	matches, err := parseFilter(r.query("filter"), vertexFields)
	if err != nil {
		return nil, err
	}
	var all []map[string]any
	for _, j := range slices.Backward(g.vertex) {
		fields := map[string]string{"display_name": j.Name, "state": j.State, "create_time": j.created}
		addFields(fields, "labels.", j.Labels)
		if j.kind == kind && j.Region == r.PathValue("region") && matches(fields) {
			all = append(all, j.view())
		}
	}
	jobs, next := page(all, r.query("pageToken"), 10)
	return map[string]any{kind: jobs, "nextPageToken": next}, nil
}

// vertexAccounts are whom a machine's token may stand for. The one metadata server cannot tell its machines apart.
func (g *Google) vertexAccounts() (accounts []string) {
	for _, j := range g.vertex {
		if j.Live {
			accounts = append(accounts, cmp.Or(j.spec.ServiceAccount, VertexAccount))
		}
	}
	return accounts
}

// replica is one machine of a job.
type replica struct{ pool, index int }

func (r replica) String() string { return fmt.Sprintf("workerpool%d-%d", r.pool, r.index) }

func replicas(spec *vertexSpec) (all []replica) {
	for i, pool := range spec.WorkerPoolSpecs {
		if orZero(pool).MachineSpec != nil {
			for index := range max(int(pool.ReplicaCount), 1) {
				all = append(all, replica{i, index})
			}
		}
	}
	return all
}
