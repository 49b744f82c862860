package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func (p *Pass) NotChecked(area, format string, args ...any) {
	if u := (Unchecked{area, fmt.Sprintf(format, args...)}); !slices.Contains(p.unchecked, u) {
		p.unchecked = append(p.unchecked, u)
	}
}

// listUnchecked says what no rule could check, so that silence never passes for approval.
func (p *Pass) listUnchecked() {
	for _, remark := range p.Group.Remarks {
		if remark.Kind == job.Placeholder {
			p.NotChecked("spec", "the values left as placeholders; check the file again once they are filled in")
		}
	}
	for _, pool := range p.pools {
		for _, a := range pool {
			p.uncheckedHardware(a)
		}
	}
	for _, rule := range p.Rules {
		if rule.Unchecked != nil {
			rule.Unchecked(p)
		}
	}
	for _, j := range p.Group.Jobs {
		p.uncheckedWork(j)
	}
}

func (p *Pass) uncheckedHardware(a *Alternative) {
	switch {
	case a.Elsewhere.Given():
		p.NotChecked("shape", "the machine, which %s defines", a.Elsewhere.V)
	case a.Cloud == job.AnyCloud:
		var owners, choices []string
		for _, seller := range p.Catalog {
			owners = append(owners, seller.Vendor()+"'s")
			choices = append(choices, "`infra: "+seller.Name()+"`")
		}
		p.NotChecked("shape", "clouds other than %s, as the task names none; %s makes the verdict certain", prose.And(owners), prose.Or(choices))
	case a.Seller == nil:
		cloud := cmp.Or(a.Job.CloudOf(a.Resources), "its cloud")
		p.NotChecked("shape", "the request to %s, beyond what the catalog has of its instance types; try `sky launch --dryrun`", cloud)
	case a.Job.Supports.OnCluster():
	case !a.Complete() || !a.Resolved() && a.Works():
		p.NotChecked("shape", "the hardware that is left open, is a placeholder or is not in the catalog")
	}
	switch {
	case a.Seller == nil:
	case len(a.Named) == 0 && !p.Group.Traits.Portable:
		p.NotChecked("location", "the region, as the file names none; pass --region")
	case len(a.Named) > 0 && (a.Anywhere() || len(a.Places) == 0 && a.Works()):
		p.NotChecked("location", "the region, which is left as a placeholder or is not in the catalog")
	}
}

func (p *Pass) uncheckedWork(j *job.Job) {
	host, exists := p.host(j)
	res := j.Pools[0].Options[0]
	switch {
	case !exists && j.Supports.OnCluster():
		p.uncheckedCluster(j)
	case exists && host.AcceleratorUnsure && res.Accelerator.Given():
		p.NotChecked("fit", "the GPUs of this machine, which could not be counted; see `nvidia-smi`")
	case exists && host.MemoryGiB == 0 && res.Memory.Given():
		p.NotChecked("fit", "the memory of this machine, which could not be read")
	}
	if p.Live != nil && !j.Supports.OnHost() {
		return
	}
	if j.Image.Known() && !p.NoContainer && (!j.Supports.OnHost() || !p.Launching) {
		p.NotChecked("image", "that the image exists; `gonogo check --live` asks its registry")
	}
	if p.Live != nil {
		return
	}
	_, url := FirstPath(j, job.IsURL)
	// Any other request may name buckets where the model does not show them, unless its tasks use this machine's files.
	isModelled := p.Group.Traits.Own || j.Supports.OnHost() || j.Supports.SharesFiles && p.Group.Format == j.Supports.Format
	if slices.ContainsFunc(j.Inputs, func(v job.Variable) bool { return strings.HasPrefix(v.Value, "gs://") }) {
		p.NotChecked("input", "that the inputs in buckets exist; `gonogo check --live` looks")
	} else if url != "" || !isModelled {
		p.NotChecked("input", "the files and buckets that the job uses; `gonogo check --live` looks for those that the file names")
	}
}
