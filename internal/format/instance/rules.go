package instance

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

func rules() []check.Rule {
	return []check.Rule{
		check.Lengths(check.Length{Path: "labels", Max: 64, IsMap: true}, check.Length{Path: "tags.items", Max: 64}),
		gcloud.Names("name tags.items", "name", 63),
		{ID: string(job.Contradiction), Job: migration},
		{
			ID: "image/boot", Summary: "the boot image does not suit its disk or its machine",
			Detail: "The disk must hold the image, and the architectures must agree. An image past its end of support is a warning.",
			Job:    bootImage,
		},
		{
			ID: "access/scopes", Summary: "the VM's scopes do not let it write to a bucket",
			Detail: "A VM's default scopes make Cloud Storage read-only, whatever roles its account has.",
			Job:    scopes,
		},
	}
}

func migration(p *check.Pass, j *job.Job) {
	res, policy := j.Pools[0].Options[0], j.Native.Get("scheduling", "onHostMaintenance")
	hasGPU := gcloud.HasGPU(p, res)
	if strings.EqualFold(policy.String(), "MIGRATE") {
		p.Conflict(hasGPU || res.Purchase() == job.Spot, policy, "a VM with a GPU, or a Spot VM, cannot migrate", "use TERMINATE").
			Rewrite(policy, "TERMINATE")
	}
	if policy != nil || !hasGPU || res.Purchase() != job.OnDemand || p.Group.Flags == nil || res.Elsewhere.Given() {
		return
	}
	// Whether a machine that comes with its GPUs has another default is disputed.
	m, _ := p.Catalog.Machine(res.Machine.V)
	certain := res.Accelerator.Given() && m != nil && m.Accelerator == "" && res.Mode.Origin != job.Unknown
	refused := "is refused where that is the default"
	if certain {
		refused = "that is the default, so it is refused"
	}
	f := p.Report(check.ErrorIf(certain), res.Accelerator.At.Or(res.Machine.At), "a VM with a GPU cannot migrate, and %s", refused)
	f.WithRemedy("add --maintenance-policy=TERMINATE")
	f.AddFix("add --maintenance-policy=TERMINATE", j.At.Append(" --maintenance-policy=TERMINATE"))
}

func bootImage(p *check.Pass, j *job.Job) {
	disk := j.Native.Get("disks").First()
	name := disk.Get("initializeParams", "sourceImage")
	project := disk.Get("imageProject").String() + name.String()
	if name == nil || !strings.Contains(project, "-cloud") {
		return // not one of the public images
	}
	res, image := j.Pools[0].Options[0], catalog.In(p.Catalog).BootImage(path.Base(name.Text))
	if size := res.Disks[0].GiB; size.Stated() && size.V < image.GiB {
		f := p.Fail(size.At, "%s needs a disk of %s GB, so the VM cannot be created", name.Text, prose.Number(image.GiB))
		f.WithRemedy("ask for at least that")
		f.AddFix("the boot disk grows to "+prose.Number(image.GiB)+" GB", check.SetNumber(size, image.GiB))
	}
	if m, _ := p.Catalog.Machine(res.Machine.V); m != nil && image.Prefix != "" && !field.IsPlaceholder(name) {
		isArm := strings.Contains(name.Text, "arm64") || strings.Contains(name.Text, "aarch64")
		if isArm != (m.Arch == offering.ARM64) {
			p.Fail(name.At, "%s is %s, and cannot boot %s", m.Name, m.Arch, name.Text).WithRemedy("use an image for %s", m.Arch)
		}
	}
	if image.End.Passed(p.Day) && !strings.Contains(project, "-pro-") {
		p.Warn(name.At, "support for %s ended on %s, and its family may no longer resolve", name.Text, image.End).
			WithRemedy("use %s", image.Successor)
	}
}

var uploads = lazyregexp.New(`(?m)(gsutil|gcloud\s+storage)\s+(-\S+\s+)*(cp|rsync|mv)\s[^;&|\n]*\s["']?gs://\S+\s*($|[;&|])`)

func scopes(p *check.Pass, j *job.Job) {
	if j.Pools[0].Options[0].Elsewhere.Given() || !uploads().MatchString(j.Script.V) || strings.Contains(j.Script.V, "gcloud auth") {
		return
	}
	granted := j.Native.Find("serviceAccounts.scopes")
	writing := strings.Fields("cloud-platform storage-rw storage-full devstorage.read_write devstorage.full_control")
	mayWrite := func(n *source.Node) bool {
		return field.IsPlaceholder(n) || slices.Contains(writing, path.Base(n.Text))
	}
	if slices.ContainsFunc(granted, mayWrite) {
		return
	}
	f := p.Fail(j.Script.At, "the start-up script writes to a bucket, and the VM's scopes only allow reading, so the write is denied")
	f.WithRemedy("add --scopes=cloud-platform")
	if len(granted) == 0 && p.Group.Flags != nil {
		f.AddFix("add --scopes=default,storage-rw", j.At.Append(" --scopes=default,storage-rw"))
	}
}
