package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestAModelIsFoundUnderAClustersOwnName(t *testing.T) {
	c := catalog.Embedded()
	for pair, want := range map[[2]string]likeness{
		{"A100", "nvidia-tesla-a100"}: same, {"T4", "Tesla-T4"}: same, {"A100", "NVIDIA-A100-SXM4-80GB"}: alike, {"A100-80GB", "a100_80"}: alike,
		{"H100", "NVIDIA-H100-80GB-HBM3"}: alike, {"RTX3090", "NVIDIA-GeForce-RTX-3090"}: alike, {"A6000", "rtx_a6000"}: alike,
		{"V100", "v100s"}: variant, {"A100-80GB", "a100"}: variant,
		{"A100-80GB", "NVIDIA-A100-PCIE-40GB"}: unlike, {"A100-80GB", "nvidia-tesla-a100"}: unlike, {"L4", "NVIDIA-L40S"}: unlike,
		{"A10", "a100"}: unlike, {"A100", "a100_3g.20gb"}: unlike, {"H200", "gh200"}: unlike, {"T4", ""}: unlike,
	} {
		if got := liken(c, pair[0], pair[1]); got != want {
			t.Errorf("%q: got %d, want %d", pair, got, want)
		}
	}
}

func TestASeatIsInTheClustersOwnWords(t *testing.T) {
	const gpu, spot = "nvidia.com/gpu", "cloud.google.com/gke-spot"
	eks := &account.Cluster{Version: "v1.31.0-eks", Nodes: []account.Node{{
		Room: account.Room{Devices: map[string]float64{gpu: 1}}, Labels: map[string]string{"nvidia.com/gpu.product": "Tesla-T4", "karpenter.sh/capacity-type": "spot"},
	}}}
	site := &account.Cluster{
		Nodes: []account.Node{{Partitions: []string{"cpu"}}, {Room: account.Room{Devices: map[string]float64{"gpu": 1}}, Features: []string{"t4"}, Partitions: []string{"gpu"}}},
		Slurm: account.Slurm{Partitions: []account.Partition{{Name: "cpu", Default: true}, {Name: "gpu"}}, MaxArraySize: new(1001), MaxArrayTasks: 500, MaxJobCount: 9000},
	}
	for name, test := range map[string]struct {
		engine  job.Engine
		cluster *account.Cluster
		want    NodeRequest
	}{
		"unknown": {job.Kubernetes, nil, NodeRequest{GPUs: 1, GPU: gpu, Selector: map[string]string{gkeAccelerator: "nvidia-l4", spot: "true"}, Tolerations: []string{gpu, spot}}},
		"EKS": {job.Kubernetes, eks, NodeRequest{
			GPUs: 1, GPU: gpu, Selector: map[string]string{"nvidia.com/gpu.product": "Tesla-T4", "karpenter.sh/capacity-type": "spot"}, Tolerations: []string{gpu, "karpenter.sh/capacity-type"},
		}},
		"Slurm": {job.Slurm, site, NodeRequest{GPUs: 1, Partition: "gpu", Constraint: "t4", Array: 500, Queued: 9000}},
	} {
		pool := &job.Pool{}
		for _, model := range []string{"L4", "T4"} {
			pool.Options = append(pool.Options, &job.Resources{Accelerator: job.Write(model, source.Span{}), Mode: job.Write(job.Spot, source.Span{})})
		}
		if diff := cmp.Diff(test.want, OnCluster(catalog.Embedded(), test.cluster, &job.Job{Engine: test.engine, Pools: []*job.Pool{pool}})); diff != "" {
			t.Error(name, diff)
		}
	}
}
