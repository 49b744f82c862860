package cluster

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
)

func TestAModelIsFoundUnderAClustersOwnName(t *testing.T) {
	c := catalog.Embedded()
	for pair, want := range map[[2]string]similarity{
		{"A100", "nvidia-tesla-a100"}: same, {"T4", "Tesla-T4"}: same, {"A100", "NVIDIA-A100-SXM4-80GB"}: alike, {"A100-80GB", "a100_80"}: alike,
		{"H100", "NVIDIA-H100-80GB-HBM3"}: alike, {"RTX3090", "NVIDIA-GeForce-RTX-3090"}: alike, {"A6000", "rtx_a6000"}: alike,
		{"V100", "v100s"}: variant, {"A100-80GB", "a100"}: variant,
		{"A100-80GB", "NVIDIA-A100-PCIE-40GB"}: unlike, {"A100-80GB", "nvidia-tesla-a100"}: unlike, {"L4", "NVIDIA-L40S"}: unlike,
		{"A10", "a100"}: unlike, {"A100", "a100_3g.20gb"}: unlike, {"H200", "gh200"}: unlike, {"T4", ""}: unlike,
	} {
		if got := similarityOf(c, pair[0], pair[1]); got != want {
			t.Errorf("%q: got %d, want %d", pair, got, want)
		}
	}
}

func TestASliceIsATPU(t *testing.T) {
	for name, want := range map[string]bool{
		"tpu-v5e": true, "tpu-v5litepod-16": true, "v4-8": true, "V100": false, "A100-80": false, "": false,
	} {
		if got := IsTPU(catalog.Embedded(), name); got != want {
			t.Errorf("IsTPU(%q) = %v, want %v", name, got, want)
		}
	}
}
