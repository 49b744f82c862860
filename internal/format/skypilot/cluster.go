package skypilot

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/job"
)

// placeOnCluster gives a task the engine of a cluster that all its alternatives name, and reads where on it the task goes.
// SkyPilot's region is a Kubernetes context, and its zone a Slurm partition.
func (r reader) placeOnCluster(j *job.Job) {
	resources := j.Native.Get("resources")
	infra := r.Name(resources, "infra")
	// A context's own name may hold slashes, as those of EKS do.
	_, place, _ := strings.Cut(infra.V, "/")
	named := func(name string) job.Value[string] {
		if name == "" || name == "*" {
			return job.Value[string]{}
		}
		return job.Write(name, infra.At)
	}
	allName := func(infra string) bool {
		return !slices.ContainsFunc(j.Pools[0].Options, func(o *job.Resources) bool { return o.Cloud != infra })
	}
	switch c := &j.Cluster; {
	case allName("kubernetes"):
		j.SetEngine(kubecheck.Name)
		c.Context = named(place).Else(r.Name(resources, "region"))
		config := j.Native.Get("config", "kubernetes")
		c.Queue = r.Name(config.Get("kueue"), "local_queue_name")
		pod := config.Get("pod_config", "spec")
		c.NodeSelector = r.Variables(pod, "nodeSelector")
		for _, toleration := range pod.Get("tolerations").List() {
			if key := r.Name(toleration, "key"); key.Given() {
				c.Tolerations = append(c.Tolerations, key)
			}
		}
		for _, secret := range pod.Get("imagePullSecrets").List() {
			c.PullSecrets = append(c.PullSecrets, r.Name(secret, "name"))
		}
	case allName("slurm"):
		j.SetEngine(slurmcheck.Name)
		_, partition, _ := strings.Cut(place, "/")
		c.Partition = named(partition).Else(r.Name(resources, "zone"))
	}
}

// notHonouredOnCluster reports what only SkyPilot sets up there, when gonogo is to run the task.
func notHonouredOnCluster(p *check.Pass, j *job.Job) {
	if !j.Supports.OnCluster() || !p.Launching {
		return
	}
	for _, n := range check.Find(j, "file_mounts service pool volumes volume_mounts managed_secrets workdir.url resources.volumes") {
		if n.Size() > len("{}") {
			p.Fail(n.At, "gonogo does not set this up on a cluster, so the task would not find it").
				WithRemedy("launch the task with sky, or name the files under inputs in a job file")
		}
	}
	const unused = `resources.ports resources.autostop resources.job_recovery event_callback
		config.kubernetes.pod_config.spec.containers config.kubernetes.pod_config.spec.volumes`
	for _, n := range check.Find(j, unused) {
		p.Warn(n.At, "this has no effect when gonogo runs the task on a cluster").WithRemedy("launch the task with sky if it matters")
	}
}
