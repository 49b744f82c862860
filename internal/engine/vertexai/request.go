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

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// defaultImage runs a job that names none, as Vertex AI has no machines without containers.
const defaultImage = "python:3.12"

func isTuning(u *staged.ServiceUnit) bool {
	return bytes.Contains(u.Cloud.Native, []byte(`"trialJobSpec":`))
}

// Request implements staged.Platform. It makes no call, so a network has its project's id, where Create sends the number.
func (platform) Request(u *staged.ServiceUnit) (json.RawMessage, error) {
	return request(u, networkName(u.Cloud))
}

// networkName completes a short name, and shortens a URL.
func networkName(c *engine.Cloud) string {
	if at := strings.Index(c.Network, "projects/"); at >= 0 || c.Network == "" {
		return c.Network[max(at, 0):]
	}
	return "projects/" + c.Project + "/global/networks/" + path.Base(c.Network)
}

func request(u *staged.ServiceUnit, network string) (json.RawMessage, error) {
	d, err := u.Document(func() any { return &customJob{JobSpec: jobSpec(u, network)} })
	if err != nil {
		return nil, err
	}
	d.Default("displayName", u.ID)
	spec, deadline := "jobSpec", u.Deadline
	if isTuning(u) {
		// The timeout is each trial's.
		rounds := math.Ceil(max(d.Number("maxTrialCount"), 1) / max(d.Number("parallelTrialCount"), 1))
		spec, deadline = "trialJobSpec", deadline/time.Duration(rounds)
	}
	if u.Cloud.Placement.Mode == job.FlexStart {
		deadline = min(deadline, defaultRun)
	}
	if deadline > 0 {
		d.In(spec+".scheduling").Shorten("timeout", deadline)
	}
	return d.JSON()
}

func jobSpec(u *staged.ServiceUnit, network string) *api.GoogleCloudAiplatformV1CustomJobSpec {
	p := u.Cloud.Placement
	container := &api.GoogleCloudAiplatformV1ContainerSpec{ImageUri: cmp.Or(u.Digests[u.Image], u.Image, defaultImage)}
	args := u.Args
	if u.Launcher != "" {
		container.Command, args = []string{"/bin/sh", "-c"}, []string{u.Launcher, "gonogo", u.Script}
	}
	container.Args = prose.Names(args, literal)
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

// encode leaves out what only the service writes.
func encode(request *source.Node) ([]byte, error) {
	request = request.Without("name", "state", "error", "createTime", "startTime", "endTime", "updateTime")
	if !request.Has("studySpec") {
		return Schema().Encode(request, "CustomJob")
	}
	tuning := request.Without("jobSpec", "trials").With("trialJobSpec", request.Get("jobSpec"))
	return Schema().Encode(tuning, "HyperparameterTuningJob")
}

// respell counts the older TPUs in cores, and names the topology of the newer ones.
func respell(c *catalog.Catalog, p *engine.CloudPlacement, model *offering.Accelerator, choice *plan.Choice) {
	p.Accelerator = model.Names[catalog.VertexName]
	switch {
	case choice == nil || !model.TPU:
	case choice.Machine == catalog.CloudTPU:
		p.Count *= c.CoresPerChip(model)
	default:
		for _, slice := range c.SlicesOf(model, int(choice.Request.Number)) {
			if slice.Machine == choice.Machine.Name {
				p.Topology = slice.Topology
			}
		}
	}
}
