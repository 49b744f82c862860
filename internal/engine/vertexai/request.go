package vertexai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/aiplatform/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/job"
)

// DefaultImage runs a job that names none, as Vertex AI has no machines without containers.
const DefaultImage = "python:3.12"

func isTuning(u *staged.Unit) bool { return bytes.Contains(u.Cloud.Native, []byte(`"trialJobSpec":`)) }

// Request implements staged.Platform. It makes no call, so a network has its project's id, where Create sends the number.
func (Platform) Request(u *staged.Unit) (json.RawMessage, error) {
	return request(u, networkName(u.Cloud))
}

// networkName completes a short name, and shortens a URL.
func networkName(c *engine.Cloud) string {
	if at := strings.Index(c.Network, "projects/"); at >= 0 || c.Network == "" {
		return c.Network[max(at, 0):]
	}
	return "projects/" + c.Project + "/global/networks/" + path.Base(c.Network)
}

func request(u *staged.Unit, network string) (json.RawMessage, error) {
	var body any = u.Cloud.Native
	if u.Cloud.Native == nil {
		body = &api.GoogleCloudAiplatformV1CustomJob{JobSpec: jobSpec(u, network)}
	}
	d, err := engine.ReadDocument(body)
	if err != nil {
		return nil, err
	}
	d.Default("displayName", u.ID)
	d.Label(u.Labels)
	spec, deadline := "jobSpec", u.Deadline
	if isTuning(u) {
		// The timeout is each trial's.
		var trials struct{ MaxTrialCount, ParallelTrialCount json.Number }
		_ = json.Unmarshal(u.Cloud.Native, &trials) // a count that is missing is 1
		all, _ := trials.MaxTrialCount.Float64()
		atOnce, _ := trials.ParallelTrialCount.Float64()
		spec, deadline = "trialJobSpec", deadline/time.Duration(math.Ceil(max(all, 1)/max(atOnce, 1)))
	}
	if u.Cloud.Placement.Mode == job.FlexStart {
		deadline = min(deadline, defaultRun)
	}
	if deadline > 0 {
		d.In(spec+".scheduling").Shorten("timeout", deadline)
	}
	return d.JSON()
}

func jobSpec(u *staged.Unit, network string) *api.GoogleCloudAiplatformV1CustomJobSpec {
	p := u.Cloud.Placement
	container := &api.GoogleCloudAiplatformV1ContainerSpec{ImageUri: cmp.Or(u.Digests[u.Image], u.Image, DefaultImage)}
	args := u.Args
	if u.Launcher != "" {
		container.Command, args = []string{"/bin/sh", "-c"}, []string{u.Launcher, "gonogo", u.Script}
	}
	for _, arg := range args {
		container.Args = append(container.Args, literal(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		container.Env = append(container.Env, &api.GoogleCloudAiplatformV1EnvVar{Name: name, Value: literal(u.Env[name])})
	}
	pool := func(replicas int) *api.GoogleCloudAiplatformV1WorkerPoolSpec {
		machine := &api.GoogleCloudAiplatformV1MachineSpec{MachineType: p.Machine, TpuTopology: p.Topology}
		if p.Topology == "" {
			machine.AcceleratorType, machine.AcceleratorCount = p.Accelerator, int64(p.Count)
		}
		disk := &api.GoogleCloudAiplatformV1DiskSpec{BootDiskType: p.DiskType, BootDiskSizeGb: int64(math.Ceil(p.DiskGiB))}
		return &api.GoogleCloudAiplatformV1WorkerPoolSpec{
			MachineSpec: machine, DiskSpec: disk, ContainerSpec: container, ReplicaCount: int64(replicas),
		}
	}
	spec := &api.GoogleCloudAiplatformV1CustomJobSpec{
		WorkerPoolSpecs: []*api.GoogleCloudAiplatformV1WorkerPoolSpec{pool(1)}, ServiceAccount: u.Cloud.ServiceAccount, Network: network,
	}
	if p.Nodes > 1 {
		spec.WorkerPoolSpecs = append(spec.WorkerPoolSpecs, pool(p.Nodes-1))
	}
	if strategy := map[job.Mode]string{job.Spot: "SPOT", job.FlexStart: "FLEX_START"}[p.Mode]; strategy != "" && !u.OnDemand {
		spec.Scheduling = &api.GoogleCloudAiplatformV1Scheduling{Strategy: strategy}
	}
	return spec
}

// literal keeps the service from expanding $(NAME) in a text, and from making one dollar of two.
func literal(text string) string {
	var out strings.Builder
	for i := range len(text) {
		out.WriteByte(text[i])
		if text[i] == '$' && i+1 < len(text) && (text[i+1] == '$' || text[i+1] == '(') {
			out.WriteByte('$')
		}
	}
	return out.String()
}
