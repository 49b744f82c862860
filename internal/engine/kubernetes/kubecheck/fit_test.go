package kubecheck_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/format/k8s"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

const gpu = "nvidia.com/gpu"

func written[T any](v T) job.Value[T] { return job.Write(v, source.Span{}) }

func TestAPodAsksInTheClustersOwnWords(t *testing.T) {
	onEKS := map[string]string{"nvidia.com/gpu.product": "Tesla-T4", "karpenter.sh/capacity-type": "spot"}
	node := cluster.Node{Capacity: cluster.Capacity{Devices: map[string]float64{gpu: 1}}, Labels: onEKS}
	eks := cluster.Info{Version: "v1.31.0-eks", Nodes: []cluster.Node{node}}
	for name, test := range map[string]struct {
		info     cluster.Info
		selector map[string]string
		spot     string
	}{
		"unknown": {
			selector: map[string]string{"cloud.google.com/gke-accelerator": "nvidia-l4", "cloud.google.com/gke-spot": "true"},
			spot:     "cloud.google.com/gke-spot",
		},
		"EKS": {eks, onEKS, "karpenter.sh/capacity-type"},
	} {
		pool := &job.Pool{}
		for _, model := range []string{"L4", "T4"} {
			pool.Options = append(pool.Options, &job.Resources{Accelerator: written(model), Mode: written(job.Spot)})
		}
		fit := cluster.FitJob(&kubecheck.Facts{Info: test.info}, catalog.Embedded(), &job.Job{Pools: []*job.Pool{pool}}).Primary()
		pod := kubecheck.PodOf(fit)
		got := []any{fit.Request.GPUDevice, pod.NodeSelector(), pod.Tolerations}
		if diff := cmp.Diff([]any{gpu, test.selector, []job.Toleration{{Key: gpu}, {Key: test.spot}}}, got); diff != "" {
			t.Errorf("%s: device, selector and tolerations (-want +got):\n%s", name, diff)
		}
	}
}

// role returns a pool of pods with one container.
func role(name string, replicas int, cpus, gpus float64) *job.Pool {
	limits := map[string]job.Value[float64]{"cpu": written(cpus), gpu: written(gpus)}
	pod := &job.Pod{Containers: []job.Container{{Limits: limits}}}
	return &job.Pool{Role: name, Nodes: written(replicas), Options: []*job.Resources{{}}, Pod: pod}
}

func later(pool *job.Pool) *job.Pool {
	pool.Phase = 1
	return pool
}

func TestEveryRoleIsCheckedAndThoseThatRunAtOnceAddUp(t *testing.T) {
	const nodes = `
engine: kubernetes
nodes:
  - {name: small, count: 2, cpus: 8}
  - {name: large, count: 2, cpus: 16, devices: {nvidia.com/gpu: 4}}
`
	const quota = "resource_quotas: [{name: team, hard: {requests.cpu: 20, count/jobs.batch: 1}}]"
	for name, test := range map[string]struct {
		limits string
		roles  []*job.Pool
		want   string
	}{
		"both fit": {"", []*job.Pool{role("master", 1, 4, 0), role("worker", 2, 8, 4)}, ""},
		"the second is too large": {
			"", []*job.Pool{role("master", 1, 4, 0), role("worker", 1, 8, 8)},
			"error fit/cluster: role worker needs 8 of nvidia.com/gpu on one node",
		},
		"they share GPUs": {
			"", []*job.Pool{role("master", 1, 4, 4), role("worker", 2, 4, 4)},
			"error fit/cluster: roles master and worker need 12 of nvidia.com/gpu at once, and the nodes that suit them in the cluster have 8",
		},
		"they share the CPUs of all nodes": {
			"", []*job.Pool{role("reader", 5, 4, 0), role("worker", 2, 16, 1)}, "error fit/cluster: roles reader and worker need 52 CPUs",
		},
		"they take the GPUs in turn": {"", []*job.Pool{role("setup", 1, 4, 4), later(role("worker", 2, 4, 4))}, ""},
		"the second is over a limit": {
			"limit_ranges: [{name: each, max: {cpu: 6}}]", []*job.Pool{role("master", 1, 4, 0), role("worker", 1, 8, 0)},
			"error limit/cluster: role worker asks for 8 CPUs, and LimitRange each allows 6 CPUs",
		},
		"they fill a quota, as one Job": {quota, []*job.Pool{role("master", 1, 4, 0), role("worker", 2, 8, 0)}, ""},
		"they are over a quota together": {
			quota, []*job.Pool{role("master", 1, 6, 0), role("worker", 2, 8, 0)},
			"error quota/cluster: a task needs 22 CPUs, and quota team allows 20 CPUs",
		},
		"they take a quota in turn": {quota, []*job.Pool{role("setup", 1, 6, 0), later(role("worker", 2, 8, 0))}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			adapters := builtin.Adapters()
			accounts := adapters.NewAccounts()
			if _, err := accounts.Add(&source.File{Name: "account.yaml", Text: nodes + test.limits}); err != nil {
				t.Fatal(err)
			}
			g := &job.Group{Format: k8s.Name, Jobs: []*job.Job{{Name: "train", Engine: "kubernetes", Pools: test.roles}}}
			if err := adapters.Bind(g); err != nil {
				t.Fatal(err)
			}
			facts := check.Facts{Rules: kubecheck.Rules(), Catalog: adapters.Sellers(), Accounts: accounts, Cluster: accounts.Clusters[0]}
			result := check.Run(g, facts)
			var got []string
			for _, f := range result.Findings {
				got = append(got, fmt.Sprintf("%s %s: %s", f.Severity, f.Rule, f.Message))
			}
			if all := strings.Join(got, "\n"); len(got) > 1 || !strings.HasPrefix(all, test.want) || test.want == "" && all != "" {
				t.Errorf("the findings are %q, want only %q", got, test.want)
			}
		})
	}
}
