package beam

import (
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// The rules that the reader reports.
const (
	requirementsRule job.RemarkKind = "deps/requirements"
	setupFileRule    job.RemarkKind = "deps/setup-file"
)

func rules() []check.Rule {
	return []check.Rule{
		check.Ranges(check.Range{Path: "num_workers", Max: 4000}, check.Range{Path: "max_num_workers", Max: 4000}),
		check.Lengths(check.Length{Path: "labels", Max: 64, IsMap: true}),
		gcloud.Names("job_name", "job name", 1024),
		gcloud.SubnetworkPaths(),
		{ID: string(job.Contradiction), Job: tooManyWorkers},
		{ID: check.GPUDriverRule, Job: gpuDriver},
		{ID: "network/private", Job: privateWorkers},
		{
			ID: "deps/sdk", Summary: "the Beam SDK does not support its version of Python",
			Detail: "Read from a Dataflow job file's user agent. The launcher and a custom image must also agree on both versions.",
			Job:    supportedPython,
		},
		{
			ID: string(requirementsRule), Summary: "Dataflow's workers cannot install a requirement",
			Detail: "They get the requirements file and nothing that it points to, and retry a failed install without end.",
		},
		{
			ID: string(setupFileRule), Summary: "the setup file is missing, or needs a file that is not shipped",
			Detail: "Workers install the package from its source archive, which holds only what setuptools and MANIFEST.in put there.",
		},
	}
}

func tooManyWorkers(p *check.Pass, j *job.Job) {
	workers, _ := check.Number(j.Native.Get("num_workers"))
	most, _ := check.Number(j.Native.Get("max_num_workers"))
	if most > 0 && workers > most {
		p.Fail(j.Native.Get("num_workers").At, "num_workers is above max_num_workers, so the launch is refused").
			WithRemedy("raise max_num_workers")
	}
}

func gpuDriver(p *check.Pass, j *job.Job) {
	for _, option := range check.Find(j, "dataflow_service_options experiments") {
		hasGPU := strings.Contains(option.Text, "worker_accelerator=") && strings.Contains(option.Text, "nvidia")
		if hasGPU && !strings.Contains(option.Text, "install-nvidia-driver") {
			p.Fail(option.At, "without install-nvidia-driver the workers cannot use their GPUs").
				WithRemedy("end the option with ;install-nvidia-driver")
		}
	}
}

func privateWorkers(p *check.Pass, j *job.Job) {
	if p.Group.PublicIP.Or(true) || j.Service == "" {
		return
	}
	for _, n := range check.Find(j, "requirements_file setup_file") {
		p.Warn(n.At, "the workers have no external address, so what is not staged cannot come from PyPI unless their subnet has NAT, "+
			"and they retry without end").WithRemedy("put the dependencies into a custom container")
	}
}

func supportedPython(p *check.Pass, j *job.Job) {
	sdk := j.Native.Get("sdk")
	test := func(at source.Span, pythonText string, beam int) {
		python, _ := strconv.Atoi(pythonText)
		// The ranges of the releases that were read. Between two of them, either's is taken.
		for _, r := range []struct{ upTo, from, oldest, newest int }{{65, 50, 8, 12}, {70, 65, 9, 13}, {78, 70, 10, 14}} {
			if r.from <= beam && beam <= r.upTo && (python < r.oldest || python > r.newest) {
				p.Fail(at, "Beam 2.%d does not support Python 3.%d, so the workers cannot start", beam, python).
					WithRemedy("choose a pair that Beam's release notes list")
				return
			}
		}
	}
	if match := agentPython().FindStringSubmatch(sdk.Get("name").String()); match != nil {
		test(sdk.Get("name").At, match[1], sdkMinor(sdk))
	} else if match := imageVersions().FindStringSubmatch(j.Image.V); match != nil {
		beam, _ := strconv.Atoi(match[2])
		test(j.Image.At, match[1], beam)
	}
}

var (
	agentPython   = lazyregexp.New(`Python 3\.(\d+)`)
	imageVersions = lazyregexp.New(`beam_python3\.(\d+)_sdk:2\.(\d+)`)
)
