package jobfile

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

var (
	// clusterKeys stand at the top level and in a job alike.
	clusterKeys    = []string{"kubernetes", "slurm"}
	kubernetesKeys = strings.Fields("context namespace queue node_selector tolerations pull_secrets run_as")
	slurmKeys      = strings.Fields("partition account qos constraint")
)

// cluster lays the keys under a map's kubernetes and slurm over those of the top level.
func (r reader) cluster(n *source.Node, c job.ClusterOptions) job.ClusterOptions {
	k, s := r.Map(n, "kubernetes"), r.Map(n, "slurm")
	r.Keys(k, "kubernetes", kubernetesKeys...)
	r.Keys(s, "slurm", slurmKeys...)
	for _, f := range k.Entries() {
		if n != r.Root && slices.Contains([]string{"context", "namespace"}, f.Key.Text) {
			r.Fail(job.Contradiction, f.Key.At, fmt.Sprintf("a run has one %s, so a job cannot name its own", f.Key.Text),
				"move it under kubernetes at the top level")
		}
	}
	c.Context = r.Name(k, "context").Else(c.Context)
	c.Namespace = r.Name(k, "namespace").Else(c.Namespace)
	c.Queue = r.Name(k, "queue").Else(c.Queue)
	c.Partition = r.Name(s, "partition").Else(c.Partition)
	c.Account = r.Name(s, "account").Else(c.Account)
	c.QOS = r.Name(s, "qos").Else(c.QOS)
	c.Constraint = r.Name(s, "constraint").Else(c.Constraint)
	if k.Has("node_selector") {
		c.NodeSelector = r.Variables(k, "node_selector")
	}
	if k.Has("tolerations") {
		c.Tolerations = r.Names(k, "tolerations")
	}
	if k.Has("pull_secrets") {
		c.PullSecrets = r.Names(k, "pull_secrets")
	}
	c.RunAs = field.Get(r.Reader, k, "run_as", unit.Count).Else(c.RunAs)
	return c
}
