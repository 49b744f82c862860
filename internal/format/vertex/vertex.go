// Package vertex reads a Vertex AI custom job: whole, as a bare spec, or as a tuning job's trial spec.
package vertex

import (
	"fmt"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Roles names the worker pools, which the API tells apart by position.
var Roles = [...]string{"primary", "workers", "parameter servers", "evaluators"}

type reader struct{ *field.Reader }

// read returns the job as a group of one.
func read(fields *field.Reader, in *field.Input) *job.Group {
	r, root := reader{fields}, in.Root
	j := &job.Job{Name: in.JobName(root.Get("displayName").String()), At: root.At}
	j.SetEngine(vertexai.Name)
	r.Job = j.Name

	spec := root
	switch {
	case root.Has("trialJobSpec", "studySpec"):
		vertexai.Schema().Check(fields, root, "HyperparameterTuningJob")
		spec = root.Get("trialJobSpec")
		j.Tasks, j.Parallelism = r.Count(root, "maxTrialCount"), r.Count(root, "parallelTrialCount")
		j.Tasks = j.Tasks.Else(j.Parallelism)
		j.Parallelism = j.Parallelism.Else(job.Imply(1, root.At, "gcloud's default"))
	case root.Has("jobSpec") || root.Has("displayName") && !root.Has("workerPoolSpecs"):
		vertexai.Schema().Check(fields, root, "CustomJob")
		spec = root.Get("jobSpec")
	default:
		vertexai.Schema().Check(fields, root, "CustomJobSpec")
	}

	j.Native = root.Without("trialJobSpec").With("jobSpec", spec)
	if spec == root {
		j.Native = source.NewMap(root.At).With("jobSpec", spec)
	}
	g := &job.Group{Name: j.Name, Jobs: []*job.Job{j}}
	g.Project, g.Endpoint = in.ResourcePath()
	if account := spec.Get("serviceAccount"); account.String() != "" {
		g.ServiceAccount = job.Write(account.Text, account.At)
	}
	r.pools(j, spec)
	return g
}

func (r reader) pools(j *job.Job, spec *source.Node) {
	for i, pool := range spec.Get("workerPoolSpecs").List() {
		// An empty pool only holds a position, and so does one with no replicas.
		if len(pool.Entries()) == 0 || i > 0 && pool.Get("replicaCount").String() == "0" {
			continue
		}
		role := fmt.Sprintf("pool %d", i)
		if i < len(Roles) {
			role = Roles[i]
		}
		j.Image = j.Image.Else(r.Name(pool.Get("containerSpec"), "imageUri"))
		j.Pools = append(j.Pools, &job.Pool{Role: role, Nodes: r.Count(pool, "replicaCount"), Options: []*job.Resources{r.resources(spec, pool)}})
	}
	switch len(j.Pools) {
	case 0:
		// gcloud's --worker-pool-spec can supply them.
		r.Doubt(job.MissingField, spec.Span().Or(j.At), "the job has no worker pool, and Vertex AI needs one", "add workerPoolSpecs")
		j.Pools = []*job.Pool{{Options: []*job.Resources{{At: j.At, Elsewhere: job.Imply("the launch command", j.At, "")}}}}
	case 1:
		j.Pools[0].Role = ""
	}
}

func (r reader) resources(spec, pool *source.Node) *job.Resources {
	machine, disk := pool.Get("machineSpec"), pool.Get("diskSpec")
	res := &job.Resources{
		At: machine.Span().Or(pool.At), Naming: catalog.VertexName,
		Machine: r.Name(machine, "machineType"), Topology: r.Name(machine, "tpuTopology"),
		Accelerator: Accelerator(r.Reader, machine, "acceleratorType"), Count: r.Quantity(machine, "acceleratorCount"),
		Mode: r.mode(spec, machine), Disks: []job.Disk{BootDisk(r.Reader, disk)},
	}
	if !res.Machine.Given() {
		res.Machine = job.Value[string]{At: res.At, Origin: job.Unknown}
		if len(r.Remarks()) == 0 {
			r.Fail(job.MissingField, res.At, "the pool has no machineSpec.machineType, so Vertex AI refuses it",
				"name a machine type, such as n1-standard-4")
		}
	}
	if cluster := spec.Get("persistentResourceId"); cluster.String() != "" {
		res.Elsewhere = job.Write("the persistent resource "+cluster.Text, cluster.At)
	}
	return res
}

// Accelerator reads an AcceleratorType, whose unspecified value is none.
func Accelerator(r *field.Reader, parent *source.Node, key string) job.Value[string] {
	if parent.Get(key).String() == "ACCELERATOR_TYPE_UNSPECIFIED" {
		return job.Value[string]{}
	}
	return r.Enum(parent, key)
}

// BootDisk reads a DiskSpec, which may be absent.
func BootDisk(r *field.Reader, spec *source.Node) job.Disk {
	const byDefault = "the default boot disk"
	return job.Disk{
		Type: r.Name(spec, "bootDiskType").Else(job.Imply("pd-ssd", spec.Span(), byDefault)),
		GiB:  r.Quantity(spec, "bootDiskSizeGb").Else(job.Imply(100.0, spec.Span(), byDefault)),
	}
}

func (r reader) mode(spec, machine *source.Node) job.Value[job.Mode] {
	if affinity := machine.Get("reservationAffinity", "reservationAffinityType"); affinity.String() == "SPECIFIC_RESERVATION" {
		return job.Write(job.Reservation, affinity.At)
	}
	return job.Convert(r.Enum(spec.Get("scheduling"), "strategy"), func(strategy string) job.Mode {
		switch strings.ToUpper(strategy) {
		case "SPOT", "LOW_COST":
			return job.Spot
		case "FLEX_START":
			return job.FlexStart
		}
		return job.OnDemand
	})
}
