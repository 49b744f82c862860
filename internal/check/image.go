package check

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

func imageRules() []Rule {
	return []Rule{{
		ID: "image/reference", Summary: "the container image's name is malformed",
		Detail: "A repository is lower-case and has no scheme, and one in Artifact Registry has a project, a repository and an image.",
		Job:    imageReference,
	}, {
		ID: "image/deleted", Summary: "the container image has been deleted",
		Detail: "Numbered tags of the Cloud SDK's image are deleted after a year.",
		Job:    deletedImage,
	}, {
		ID: "image/boot", Summary: "the boot image does not suit its disk or its machine",
		Detail: "The disk must hold the image, and the architectures must agree. An image past its end of support is a warning.",
		Job:    bootImage,
	}, {
		ID: "deps/gpu-driver", Summary: "the machine has a GPU and no driver",
		Detail: "Batch and Dataflow install one only if asked. It is an error where the job's commands plainly use the GPU.",
		Job:    gpuDriver,
	}, {
		ID: "deps/sdk", Summary: "the Beam SDK does not support its version of Python",
		Detail: "Read from a Dataflow job file's user agent. The launcher and a custom image must also agree on both versions.",
	}, {
		ID: string(job.Requirements), Summary: "Dataflow's workers cannot install a requirement",
		Detail: "They get the requirements file and nothing that it points to, and retry a failed install without end.",
	}, {
		ID: string(job.SetupFile), Summary: "the setup file is missing, or needs a file that is not shipped",
		Detail: "Workers install the package from its source archive, which holds only what setuptools and MANIFEST.in put there.",
	}}
}

// images returns every container image of a job.
func (p *Pass) images(j *job.Job) []job.Value[string] {
	var all []job.Value[string]
	for _, n := range p.find(j, paths{
		job.BatchFormat: batchRunnable + ".container.imageUri", job.KubernetesFormat: podContainer + ".image " + podSpec + ".initContainers.image",
		job.VertexFormat: vertexPool + ".containerSpec.imageUri " + vertexPool + ".pythonPackageSpec.executorImageUri",
	}) {
		all = append(all, job.Write(n.Text, n.At))
	}
	if len(all) == 0 && j.Image.Known() && !field.IsPlaceholder(source.Text(j.Image.V, j.Image.At)) {
		all = append(all, j.Image)
	}
	return slices.DeleteFunc(all, func(image job.Value[string]) bool { return image.V == "" })
}

// The grammar of the OCI distribution specification.
var imageName = lazyregexp.New(`^([A-Za-z0-9.-]+(:\d+)?/)?[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*(/[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*)*(:\w[\w.-]{0,127})?(@[a-z0-9]+:[0-9a-f]{32,})?$`)

func registry(image string) string {
	if host, _, ok := strings.Cut(image, "/"); ok && strings.ContainsAny(host, ".:") {
		return host
	}
	return "docker.io"
}

var apptainerFile = lazyregexp.New(`^[./]|\.(sif|simg|img|sqsh)$`)

func imageReference(p *Pass, j *job.Job) {
	for _, image := range p.images(j) {
		_, bare, hasScheme := strings.Cut(image.V, "://")
		switch name := image.V; {
		case j.Engine == job.Slurm && (hasScheme || apptainerFile().MatchString(name)): // Apptainer takes both
		case hasScheme:
			f := p.Fail(image.At, "an image's name has no scheme, so this cannot be pulled")
			f.WithRemedy("write %s", bare)
			f.Change(image, bare)
		case !imageName().MatchString(name):
			p.Fail(image.At, "%q is no valid image name, so it cannot be pulled", name).WithRemedy("write it as HOST/PATH:TAG, with the path in lower case")
		case strings.HasSuffix(registry(name), "-docker.pkg.dev") && strings.Count(name, "/") < 3:
			p.Fail(image.At, "an image in Artifact Registry is HOST/PROJECT/REPOSITORY/IMAGE, and this lacks a part").WithRemedy("`gcloud artifacts docker images list` shows the whole name")
		}
	}
}

var cloudSDKTag = lazyregexp.New(`^gcr\.io/google\.com/cloudsdktool/(?:cloud-sdk|google-cloud-cli):(\d{3})\.\d+\.\d+`)

func deletedImage(p *Pass, j *job.Job) {
	// Release 500 came out in November 2024, and the deletions were under way by 2026.
	const surelyOld = 500
	for _, image := range p.images(j) {
		if match := cloudSDKTag().FindStringSubmatch(image.V); match != nil && p.Day.Year() >= 2026 {
			if release, _ := strconv.Atoi(match[1]); release <= surelyOld {
				f := p.Fail(image.At, "tags of the Cloud SDK's image are deleted after a year, so %s cannot be pulled", image.V)
				f.WithRemedy("use gcr.io/google.com/cloudsdktool/google-cloud-cli:slim, or keep a copy in your own registry")
			}
		}
	}
}

func bootImage(p *Pass, j *job.Job) {
	disk := j.Native.Get("disks").First()
	name := disk.Get("initializeParams", "sourceImage")
	project := disk.Get("imageProject").String() + name.String()
	if p.Group.Format != job.InstanceFormat || name == nil || !strings.Contains(project, "-cloud") {
		return // not one of the public images
	}
	res, image := j.Pools[0].Options[0], catalog.In(p.Catalog).BootImage(path.Base(name.Text))
	if size := res.Disks[0].GiB; size.Origin == job.Written && size.V < image.GiB {
		f := p.Fail(size.At, "%s needs a disk of %s GB, so the VM cannot be created", name.Text, prose.Number(image.GiB))
		f.WithRemedy("ask for at least that")
		f.AddFix("the boot disk grows to "+prose.Number(image.GiB)+" GB", SetNumber(size, image.GiB))
	}
	if m, _ := p.Catalog.Machine(res.Machine.V); m != nil && image.Prefix != "" && !field.IsPlaceholder(name) {
		if isArm := strings.Contains(name.Text, "arm64") || strings.Contains(name.Text, "aarch64"); isArm != (m.Arch == offering.ARM64) {
			p.Fail(name.At, "%s is %s, and cannot boot %s", m.Name, m.Arch, name.Text).WithRemedy("use an image for %s", m.Arch)
		}
	}
	if image.End.Passed(p.Day) && !strings.Contains(project, "-pro-") {
		p.Warn(name.At, "support for %s ended on %s, and its family may no longer resolve", name.Text, image.End).WithRemedy("use %s", image.Successor)
	}
}

var (
	usesGPU        = lazyregexp.New(`(?i)nvidia-smi|\bcuda\b|--gpus\b`)
	installsDriver = lazyregexp.New(`(?i)install.*(driver|gpu|cuda)|(driver|cuda).*install`)
)

func gpuDriver(p *Pass, j *job.Job) {
	res := j.Pools[0].Options[0]
	if p.Group.Format == job.DataflowFormat {
		for _, option := range p.in(j, job.DataflowFormat, "dataflow_service_options experiments") {
			if strings.Contains(option.Text, "worker_accelerator=") && strings.Contains(option.Text, "nvidia") && !strings.Contains(option.Text, "install-nvidia-driver") {
				p.Fail(option.At, "without install-nvidia-driver the workers cannot use their GPUs").WithRemedy("end the option with ;install-nvidia-driver")
			}
		}
	}
	instance := j.Native.Get("allocationPolicy", "instances").First()
	m, _ := p.Catalog.Machine(res.Machine.V)
	if p.Group.Format != job.BatchFormat || !res.Accelerator.Given() && (m == nil || m.Accelerator == "") ||
		isSet(instance.Get("installGpuDrivers")) || slices.ContainsFunc(instance.Find("policy.accelerators.installGpuDrivers"), isSet) {
		return
	}
	if image := instance.Get("policy", "bootDisk", "image"); image != nil && !strings.Contains(image.Text, "batch-") || instance.Get("policy", "bootDisk", "snapshot") != nil {
		return // the user's own image may have one
	}
	var commands strings.Builder
	for _, n := range j.Native.Find(batchRunnable) {
		for _, part := range slices.Concat(n.Find("script.text"), n.Find("container.commands"), n.Find("container.options")) {
			commands.WriteString(part.Text + " ")
		}
	}
	if installsDriver().MatchString(commands.String()) {
		return
	}
	certain := usesGPU().MatchString(commands.String()) && len(j.Native.Find(batchRunnable)) == 1 && len(j.Native.Find(batchRunnable+".container")) == 1
	f := p.Report(ErrorIf(certain), res.Accelerator.At.Or(res.Machine.At), "Batch's images have no GPU driver and none is asked for, so the GPU is billed and cannot be used")
	if f.WithRemedy("set installGpuDrivers: true beside policy"); instance.Has("installGpuDrivers") {
		f.Rewrite(instance.Field("installGpuDrivers").Value, "true")
	} else {
		f.AddFix("add installGpuDrivers", source.AddBefore(instance.Field("policy").Key, "installGpuDrivers", "true"))
	}
}
