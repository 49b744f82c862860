package mlengine

// hardware is what a tier or a legacy machine name stands for.
type hardware struct {
	machine, accelerator string
	count                float64
}

// The GPUs are from the API's description of masterType. No source confirms the hosts.
var legacyMachines = map[string]hardware{
	"standard":             {machine: "n1-standard-4"},
	"large_model":          {machine: "n1-highmem-8"},
	"complex_model_s":      {machine: "n1-highcpu-8"},
	"complex_model_m":      {machine: "n1-highcpu-16"},
	"complex_model_l":      {machine: "n1-highcpu-32"},
	"standard_gpu":         {"n1-standard-8", "NVIDIA_TESLA_K80", 1},
	"complex_model_m_gpu":  {"n1-standard-16", "NVIDIA_TESLA_K80", 4},
	"complex_model_l_gpu":  {"n1-standard-32", "NVIDIA_TESLA_K80", 8},
	"standard_p100":        {"n1-standard-8", "NVIDIA_TESLA_P100", 1},
	"complex_model_m_p100": {"n1-standard-16", "NVIDIA_TESLA_P100", 4},
	"standard_v100":        {"n1-standard-8", "NVIDIA_TESLA_V100", 1},
	"large_model_v100":     {"n1-highmem-8", "NVIDIA_TESLA_V100", 1},
	"complex_model_m_v100": {"n1-standard-16", "NVIDIA_TESLA_V100", 4},
	"complex_model_l_v100": {"n1-standard-32", "NVIDIA_TESLA_V100", 8},
	"cloud_tpu":            {"cloud-tpu", "TPU_V2", 8},
}

type tierPool struct {
	legacyName string
	nodes      int
}

// tiers lists each tier's master, workers and parameter servers.
var tiers = map[string][]tierPool{
	"BASIC":      {{"standard", 1}},
	"BASIC_GPU":  {{"standard_gpu", 1}},
	"BASIC_TPU":  {{"standard", 1}, {"cloud_tpu", 1}},
	"STANDARD_1": {{"complex_model_s", 1}, {"complex_model_s", 4}, {"standard", 3}},
	"PREMIUM_1":  {{"complex_model_m", 1}, {"complex_model_m", 19}, {"large_model", 11}},
}
