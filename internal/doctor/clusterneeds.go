package doctor

import (
	"errors"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// clusterNeeds takes the outcome of a pull.
func clusterNeeds(e job.Engine, c *account.Cluster, err error) []engine.Need {
	switch {
	case errors.Is(err, kubeapi.ErrNoCluster):
		return []engine.Need{engine.Missing.Need("cluster", "the kubeconfig names none", "kubectl config use-context CONTEXT")}
	case errors.Is(err, slurmcmd.ErrNoCluster):
		return []engine.Need{engine.Missing.Need("cluster", "sbatch is not on the PATH", "ssh LOGIN_NODE")}
	case c == nil && e == job.Slurm:
		return []engine.Need{engine.Missing.Need("cluster", err.Error(), "scontrol ping")}
	case c == nil:
		return []engine.Need{engine.Missing.Need("cluster", err.Error(), "kubectl cluster-info")}
	case c.NoNamespace:
		return []engine.Need{engine.Missing.Need("namespace", "there is no "+c.Namespace, "kubectl create namespace "+c.Namespace)}
	}
	needs := []engine.Need{{Name: "cluster", State: engine.Ready, Detail: strings.TrimSpace(c.Name + " " + c.Version)}}
	if c.Nodes != nil {
		needs = append(needs, nodesUp(c))
	}
	if e == job.Slurm {
		needs = append(needs, slurmNeeds(c)...)
	} else {
		needs = append(needs, kubernetesNeeds(c)...)
	}
	for _, line := range c.Unknown {
		part, reason, _ := strings.Cut(line, ": ")
		needs = append(needs, engine.Need{Name: part, State: engine.Limited, Detail: "checks go without: " + reason})
	}
	return needs
}

func nodesUp(c *account.Cluster) engine.Need {
	up := 0
	for _, n := range c.Nodes {
		up += n.Number() - n.Down
	}
	if up == 0 && c.Autoscaler == "" {
		return engine.Limited.Need("nodes", "none is up, so jobs wait", map[job.Engine]string{job.Slurm: "sinfo -R", job.Kubernetes: "kubectl describe nodes"}[c.Engine])
	}
	return engine.Need{Name: "nodes", State: engine.Ready, Detail: prose.Count(up, "node") + " up"}
}

func kubernetesNeeds(c *account.Cluster) (needs []engine.Need) {
	for _, right := range account.Rights() {
		switch verbs := c.Lacks(right); {
		case c.Denied == nil:
		case len(verbs) == 0:
			needs = append(needs, engine.Need{Name: right.Resource, State: engine.Ready})
		case right.Loss == "":
			needs = append(needs, engine.Missing.Need(right.Resource, "you may not "+prose.Or(verbs)+" them in "+c.Namespace, c.Grant(right)))
		default:
			needs = append(needs, engine.Limited.Need(right.Resource, "you may not "+verbs[0]+" them, so "+right.Loss, c.Grant(right)))
		}
	}
	if !c.RetriesByIndex() {
		needs = append(needs, engine.Need{Name: "version", State: engine.Limited, Detail: "before 1.29, the tasks of a Job share their retries"})
	}
	return needs
}

func slurmNeeds(c *account.Cluster) []engine.Need {
	needs := []engine.Need{{Name: "containers", State: engine.Ready, Detail: c.Containers}}
	if c.Containers == account.NoContainers {
		needs[0] = engine.Limited.Need("containers", "neither Apptainer nor Singularity is on the PATH, so a job with an image needs --no-container", "module load apptainer")
	}
	if c.Associations != nil && len(c.Associations) == 0 {
		needs = append(needs, engine.Missing.Need("account", "you have none, and the cluster demands one", `sacctmgr add user "$USER" account=ACCOUNT`))
	}
	return needs
}
