package kubernetes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubeapi"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// clusters implements engine.Clusters with the user's kubeconfig.
type clusters struct{}

func (clusters) Empty() cluster.Cluster { return &kubecheck.Facts{} }

func (clusters) Target(asked job.ClusterOptions) (engine.Target, bool) {
	isKnown := asked.Context.Origin != job.Unknown && asked.Namespace.Origin != job.Unknown
	return engine.Target{Context: asked.Context.V, Namespace: asked.Namespace.V}, isKnown
}

func (clusters) IsSetUp(t engine.Target) bool {
	name, _, err := kubeapi.Locate(t.Context, "")
	return t.Context != "" || err == nil && name != ""
}

func (clusters) Locate(t engine.Target) (string, error) {
	name, namespace, err := kubeapi.Locate(t.Context, t.Namespace)
	return namespace + "@" + name, err
}

func (clusters) Pull(ctx context.Context, t engine.Target) (cluster.Cluster, error) {
	client, err := kubeapi.Connect(t.Context, t.Namespace)
	if err != nil {
		return nil, err
	}
	c, err := client.Pull(ctx)
	switch {
	case err != nil:
		return nil, err
	case c.NoNamespace:
		return c, fmt.Errorf("%s has no namespace %q; `kubectl get namespaces` lists them", c.Title(), c.Namespace)
	}
	return c, nil
}

func (clusters) DryRun(_ context.Context, j *job.Job, viaEngine func() error) error {
	isManifest := j.Pools[0].Pod != nil
	if isManifest && j.Native.Get("kind").String() != "Job" || !isManifest && !j.Image.Known() {
		return cluster.ErrNoDryRun
	}
	return viaEngine()
}

func doctor(_ context.Context, accounts engine.Accounts) []engine.Need {
	pulled, err := accounts.Cluster()
	c, _ := pulled.(*kubecheck.Facts)
	switch {
	case errors.Is(err, kubeapi.ErrNoCluster):
		return []engine.Need{engine.Missing.Need("cluster", "the kubeconfig names none", "kubectl config use-context CONTEXT")}
	case c == nil:
		return []engine.Need{engine.Missing.Need("cluster", err.Error(), "kubectl cluster-info")}
	case c.NoNamespace:
		return []engine.Need{engine.Missing.Need("namespace", "there is no "+c.Namespace, "kubectl create namespace "+c.Namespace)}
	}
	var needs []engine.Need
	for _, right := range kubecheck.Rights() {
		switch verbs := c.Lacks(right); {
		case c.Denied == nil:
		case len(verbs) == 0:
			needs = append(needs, engine.Ready.Need(right.Resource, "", ""))
		case right.Loss == "":
			needs = append(needs, engine.Missing.Need(right.Resource, "you may not "+prose.Or(verbs)+" them in "+c.Namespace, c.Grant(right)))
		default:
			needs = append(needs, engine.Limited.Need(right.Resource, "you may not "+verbs[0]+" them, so "+right.Loss, c.Grant(right)))
		}
	}
	if !c.RetriesByIndex() {
		needs = append(needs, engine.Limited.Need("version", "before 1.29, the tasks of a Job share their retries", ""))
	}
	return engine.ClusterNeeds(&c.Info, "kubectl describe nodes", needs)
}

const settings engine.Settings[Settings] = "cluster"

// Settings are what a job asks of the cluster, besides its Needs. What is empty is left to the cluster.
type Settings struct {
	Context   string `json:"context,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	// Native is a Job's own manifest. It counts as one task, and none of the rest applies to it.
	Native json.RawMessage `json:"native,omitempty"`

	Nodes       int `json:"nodes,omitempty"` // for each task
	Parallelism int `json:"parallelism,omitempty"`
	// Array is the most tasks in one Job. Zero sends each alone.
	Array int `json:"array,omitempty"`
	// GPU is their resource, such as nvidia.com/gpu.
	GPU     string  `json:"gpu,omitempty"`
	DiskGiB float64 `json:"disk_gib,omitempty"`

	Queue          string            `json:"queue,omitempty"`
	ServiceAccount string            `json:"service_account,omitempty"`
	Selector       map[string]string `json:"selector,omitempty"`
	Tolerations    []string          `json:"tolerations,omitempty"`
	PullSecrets    []string          `json:"pull_secrets,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	// RunAs is the user and the group of a pod that has no privileges. Zero leaves both to the image.
	RunAs int `json:"run_as,omitempty"`

	// Claim is a PersistentVolumeClaim, on which ClaimFolder holds a folder for each run.
	Claim       string `json:"claim,omitempty"`
	ClaimFolder string `json:"claim_folder,omitempty"`
	// Snapshot names the archive of the workdir, once Prepare has made it.
	Snapshot string `json:"snapshot,omitempty"`
}

// Store makes them a job's.
func (s *Settings) Store(j *engine.TaskSpec) {
	j.Array = new(s.Array)
	settings.Set(j, *s)
}

// HasClaim reports whether a job keeps its folders on a PersistentVolumeClaim.
func HasClaim(j *engine.TaskSpec) bool { return settings.Get(j).Claim != "" }

// place keeps the context and the namespace with the run, which so stays where it is when the user's kubeconfig moves on.
func place(specs []engine.JobSpec, checked engine.Checked) (engine.Site, error) {
	g := checked.Group
	where := Settings{Context: g.Jobs[0].Cluster.Context.V, Namespace: g.Jobs[0].Cluster.Namespace.V}
	if name, namespace, err := kubeapi.Locate(where.Context, where.Namespace); err == nil {
		where.Context, where.Namespace = name, namespace
	} else if !checked.Dry {
		return engine.Site{}, err
	}
	site := engine.Site{Name: "namespace " + cmp.Or(where.Namespace, "default") + " of " + cmp.Or(where.Context, "the Kubernetes cluster")}
	for i, j := range g.Jobs {
		spec, s := &specs[i], where
		var err error
		asks := "as its manifest says"
		if fit := checked.Result.Fit(j).Primary(); fit.Pool.Pod != nil {
			*spec = engine.JobSpec{Job: engine.TaskSpec{Name: j.Name, Tasks: 1}, Slots: 1, Stall: spec.Stall}
			s.Native, err = k8s.Schema().Encode(j.Native, "batch.v1.Job")
		} else {
			asks, err = s.ask(spec, g, fit)
		}
		if err != nil {
			return site, err
		}
		s.Store(&spec.Job)
		site.Tasks = append(site.Tasks, asks)
	}
	return site, nil
}

// ask fills in the settings for pods of gonogo's own, and says what they ask for.
func (s *Settings) ask(spec *engine.JobSpec, g *job.Group, fit *cluster.Fit) (string, error) {
	if err := spec.Request(fit); err != nil {
		return "", err
	}
	asked, pod := fit.Job.Cluster, kubecheck.PodOf(fit)
	s.Nodes, s.Parallelism = fit.Request.Nodes, spec.Slots
	s.GPU, s.DiskGiB = fit.Request.GPUDevice, fit.Request.DiskGiB
	s.Queue, s.RunAs = asked.Queue.V, asked.RunAs.V
	s.ServiceAccount, s.Labels = g.ServiceAccount.V, job.ByName(g.Labels)
	claim, folder := kubecheck.Staging(g)
	s.Claim, s.ClaimFolder = claim.V, folder
	s.Selector = pod.NodeSelector()
	s.Tolerations = prose.Names(pod.Tolerations, func(t job.Toleration) string { return t.Key })
	s.PullSecrets = prose.Names(asked.PullSecrets, func(name job.Value[string]) string { return name.V })
	// An image's own entry point has nothing that would find its row.
	if s.Nodes == 1 && spec.Job.Script != "" {
		s.Array = spool.LargestArray
	}
	return spec.Describe(s.Nodes, s.GPU, "through", s.Queue), nil
}
