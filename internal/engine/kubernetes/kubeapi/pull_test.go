package kubeapi

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/cluster"
)

func TestANodeThatIsUnwellKeepsItsGPUsAndOnlyItsLastingTaints(t *testing.T) {
	var listed listedNode
	if err := json.Unmarshal([]byte(`{"metadata": {"name": "a"},
		"spec": {"taints": [{"key": "node.kubernetes.io/disk-pressure", "effect": "NoSchedule"}, {"key": "soft", "effect": "PreferNoSchedule"},
			{"key": "team", "value": "ml", "effect": "NoSchedule"}, {"key": "team", "value": "ml", "effect": "NoExecute"}]},
		"status": {"capacity": {"cpu": "8", "nvidia.com/gpu": "2", "hugepages-2Mi": "0"},
		"allocatable": {"cpu": "7910m", "memory": "2097152Ki", "nvidia.com/gpu": "0"},
			"conditions": [{"type": "Ready", "status": "True"}]}}`), &listed); err != nil {
		t.Fatal(err)
	}
	want := cluster.Node{
		Name: "a", Down: 1, Taints: []string{"team=ml"},
		Capacity: cluster.Capacity{CPUs: 7.91, Memory: 2, Devices: map[string]float64{"nvidia.com/gpu": 2}},
	}
	if diff := cmp.Diff(want, listed.node()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
