package check

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/unit"
)

func podFit(p *Pass, j *job.Job) {
	if p.Group.Format != job.KubernetesFormat {
		return
	}
	for _, n := range p.in(j, job.KubernetesFormat, podContainer+".resources.limits.memory") {
		// Container runtimes need about 6 MiB to start anything.
		if bytes, err := unit.Quantity(n.Text); err == nil && bytes > 0 && bytes < 4<<20 {
			f := p.Fail(n.At, "%s is %s bytes, so the container cannot start", n.Text, prose.Number(bytes))
			if f.WithRemedy("write Mi or Gi"); strings.HasSuffix(n.Text, "m") {
				f.Rewrite(n, strings.TrimSuffix(n.Text, "m")+"Mi")
			}
		}
	}
	res := j.Pools[0].Options[0]
	m, _ := p.Catalog.Machine(res.Machine.V)
	if m != nil && (res.CPUs.V.N == float64(m.VCPUs) && res.Memory.V.N <= m.MemoryGiB || res.Memory.V.N == m.MemoryGiB && res.CPUs.V.N <= float64(m.VCPUs)) {
		p.Fail(res.Machine.At, "the pod asks for %s, and a node of %s keeps part of that for itself, so the pod stays pending", res.Size(), m.Name).
			WithRemedy("ask for a little less, or use a larger node")
	}
	has, known := nodeGPUs(res, m)
	isSliced := j.Native.Get("spec", "template", "spec", "nodeSelector").Has("cloud.google.com/gke-gpu-partition-size")
	for _, n := range p.in(j, job.KubernetesFormat, podContainer+".resources.limits") {
		if gpus, _ := Number(n.Get("nvidia.com/gpu")); known && gpus > has && !isSliced {
			p.Fail(n.Get("nvidia.com/gpu").At, "the pod asks for %s, and the node that it selects has %s, so it stays pending", prose.Count(gpus, "GPU"), prose.Number(has)).
				WithRemedy("select a node that has them")
		}
	}
}

// nodeGPUs returns how many GPUs the selectors fix. Any number may be attached to an N1.
func nodeGPUs(res *job.Resources, m *offering.Machine) (float64, bool) {
	if m != nil && m.Family != "n1" {
		return m.Count, true
	}
	return res.Count.V, res.Accelerator.Given() && res.Count.Origin == job.Written
}
