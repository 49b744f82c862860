package skypilot

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// cluster reads where on a cluster a task goes. SkyPilot's region is a Kubernetes context, and its zone a Slurm partition.
func (r reader) cluster(doc *source.Node, engine job.Engine) (c job.ClusterOptions) {
	resources := doc.Get("resources")
	infra := r.Name(resources, "infra")
	// A context's own name may hold slashes, as those of EKS do.
	_, place, _ := strings.Cut(infra.V, "/")
	named := func(name string) job.Value[string] {
		if name == "" || name == "*" {
			return job.Value[string]{}
		}
		return job.Write(name, infra.At)
	}
	switch engine {
	case job.Kubernetes:
		c.Context = named(place).Else(r.Name(resources, "region"))
		config := doc.Get("config", "kubernetes")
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
	case job.Slurm:
		_, partition, _ := strings.Cut(place, "/")
		c.Partition = named(partition).Else(r.Name(resources, "zone"))
	default:
	}
	return c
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
