package plan

import (
	"cmp"
	"math"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Demand is what each node of one task needs of a cluster.
type Demand struct {
	Nodes                    int
	CPUs, MemoryGiB, DiskGiB float64
	// GPUs are of the Model, or of any for "".
	GPUs  float64
	Model string
	// Devices are asked for by the cluster's own names.
	Devices map[string]job.Value[float64]

	Selector    []job.Requirement
	Terms       [][]job.Requirement
	Tolerations []job.Toleration
}

func demandOf(c *catalog.Catalog, j *job.Job, res *job.Resources) Demand {
	d := Demand{Nodes: j.Pools[0].NodeCount(), CPUs: res.CPUs.V.N, MemoryGiB: res.Memory.V.For(max(res.CPUs.V.N, 1))}
	if pod := j.Cluster.Pod; pod != nil {
		d.Selector, d.Terms, d.Tolerations, d.Devices = pod.Selector, pod.Terms, pod.Tolerations, map[string]job.Value[float64]{}
		for name, amount := range podTotals(pod.Containers, requestOf) {
			switch {
			case name == "cpu":
				d.CPUs = amount.V
			case name == "memory":
				d.MemoryGiB = amount.V / gib
			case name == "ephemeral-storage":
				d.DiskGiB = amount.V / gib
			case amount.V > 0 && (strings.Contains(name, "/") || strings.HasPrefix(name, "hugepages-")):
				d.Devices[name] = amount
			}
		}
		return d
	}
	if j.Cluster.Allocation != nil {
		d.Devices = j.Cluster.Allocation.Devices
	}
	// SkyPilot's disk_size is a VM's, and means nothing to it on a cluster.
	if len(res.Disks) > 0 && j.Engine == job.Kubernetes && res.Cloud == "" {
		if size := res.Disks[len(res.Disks)-1].GiB; size.Origin == job.Written {
			d.DiskGiB = size.V
		}
	}
	m, _ := c.Machine(res.Machine.V)
	switch {
	case IsTPU(c, res):
	case res.Accelerator.Given() || res.Count.Known():
		d.GPUs, d.Model = math.Ceil(res.Count.Or(1)), res.Accelerator.V
		if strings.EqualFold(d.Model, job.AnyGPU) {
			d.Model = ""
		}
	case m != nil && m.Accelerator != "" && !c.Accelerator(m.Accelerator).TPU:
		d.GPUs, d.Model = math.Ceil(m.Count), m.Accelerator
	}
	return d
}

func (d Demand) seat() NodeRequest {
	return NodeRequest{CPUs: d.CPUs, MemoryGiB: d.MemoryGiB, DiskGiB: d.DiskGiB, GPUs: int(d.GPUs)}
}

const gib = 1 << 30

// requestOf lets a limit stand in for an absent request, as the API server does.
func requestOf(c job.Container, name string) job.Value[float64] {
	return c.Requests[name].Else(c.Limits[name])
}

func limitOf(c job.Container, name string) job.Value[float64] { return c.Limits[name] }

// podTotals adds up the containers that run together, unless one that runs before them needs more.
func podTotals(containers []job.Container, of func(job.Container, string) job.Value[float64]) map[string]job.Value[float64] {
	totals := map[string]job.Value[float64]{}
	for _, c := range containers {
		for _, names := range []map[string]job.Value[float64]{c.Requests, c.Limits} {
			for name := range names {
				var sum, first float64
				var at source.Span
				for _, other := range containers {
					amount := of(other, name)
					if at = cmp.Or(at, amount.At); other.Init {
						first = max(first, amount.V)
					} else {
						sum += amount.V
					}
				}
				totals[name] = job.Write(max(sum, first), at)
			}
		}
	}
	return totals
}

// IsTPU reports whether resources name a TPU or a slice of one, which no seat has.
func IsTPU(c *catalog.Catalog, res *job.Resources) bool {
	_, _, isSlice := c.SliceName(res.Accelerator.V)
	model := c.Accelerator(res.Accelerator.V)
	return isSlice || model != nil && model.TPU
}
