package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// Understood is a job as it was read, with what it implies filled in. The hardware is the primary pool's.
type Understood struct {
	Name        string     `json:"name"`
	Engine      job.Engine `json:"engine"`
	Machine     string     `json:"machine"`
	Accelerator string     `json:"accelerator"`
	Count       float64    `json:"count"`
	Nodes       int        `json:"nodes"`
	Tasks       int        `json:"tasks"`
	Region      string     `json:"region"`
	// Cloud is set for a job that SkyPilot takes to a cloud that gonogo does not know.
	Cloud string `json:"cloud,omitempty"`

	Supports job.Support `json:"-"`
}

func (p *Pass) understood() []Understood {
	all := make([]Understood, len(p.Group.Jobs))
	for i, j := range p.Group.Jobs {
		primary := j.Pools[0]
		u := Understood{Name: j.Name, Engine: j.Engine, Supports: j.Supports, Tasks: j.TaskCount()}
		for _, pool := range j.Pools {
			u.Nodes += pool.NodeCount()
		}
		if choice, ok := p.Chosen(primary); ok {
			u.read(choice.Request)
			u.place(choice)
		} else if j.Supports.OnCluster() && primary.Pod == nil {
			u.fit(p, p.fit(j).Primary())
		} else if to := (Evaluation{pass: p}).Destination(j); to.Request != nil {
			if u.Cloud = to.OtherCloud; u.Cloud != "" {
				u.Engine = cmp.Or(p.Group.Traits.OtherClouds, u.Engine)
			}
			u.read(to.Request)
		} else {
			u.read(p.Catalog.Resolve(p.Day, p.Group, j, primary, primary.Options[0]))
		}
		all[i] = u
	}
	return all
}

func (u *Understood) read(r *offering.Request) {
	u.Machine, u.Accelerator = r.Machine.V, r.Accelerator.V
	if r.Type != nil {
		u.Machine = r.Type.Name
	}
	if r.Model != nil {
		u.Accelerator, u.Count = r.Model.Name, r.Number
	} else if r.Accelerator.Known() {
		u.Count = r.Count.Or(1)
	}
	if len(r.Named) > 0 && !r.Job.Supports.OnHost() {
		u.Region = r.Named[0].V
		if region, _ := r.Catalog.Locate(u.Region); region != nil && (r.Seller != nil || r.Job.Supports.OnCluster()) {
			u.Region = region.Name
		}
	}
}

// fit has the alternative that was chosen, and its GPUs as a cluster counts them.
func (u *Understood) fit(p *Pass, f *cluster.Fit) {
	u.read(p.Catalog.Resolve(p.Day, p.Group, f.Job, f.Pool, f.Option))
	if f.Request.GPUs > 0 {
		u.Accelerator, u.Count = cmp.Or(u.Accelerator, job.AnyGPU), f.Option.Count.Or(f.Request.GPUs)
	}
}

// place fills in what the request left open. A machine that the service chooses stays open.
func (u *Understood) place(o *offering.Offering) {
	if !o.Request.ServiceChooses {
		u.Machine = o.Machine.Name
	}
	if o.Accelerator != nil && o.Accelerator.TPU {
		u.Count = o.Count
		u.Nodes += o.Request.Pool.NodeCount() * (o.Hosts - 1)
	}
	if !o.Request.Anywhere() {
		u.Region = o.Region.Name
	}
}

// NotChecked says what could not be checked, so that silence never passes for approval.
func (p *Pass) NotChecked(area, format string, args ...any) {
	p.unchecked = prose.Add(p.unchecked, Unchecked{area, fmt.Sprintf(format, args...)})
}

func (p *Pass) hasPlaceholders() bool {
	return slices.ContainsFunc(p.Group.Remarks, func(r job.Remark) bool { return r.Kind == job.Placeholder })
}

func (p *Pass) uncheckedRequest() {
	if p.hasPlaceholders() {
		p.NotChecked("spec", "the values left as placeholders; check the file again once they are filled in")
	}
	for _, a := range slices.Concat(p.pools...) {
		p.uncheckedHardware(a)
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
	host, exists := p.Host(j)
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
	_, url := firstPath(j, job.IsURL)
	// Any other request may name buckets where the model does not show them, unless its tasks use this machine's files.
	isModelled := p.Group.Traits.Own || j.Supports.OnHost() || j.Supports.SharesFiles && p.Group.Format == j.Supports.Format
	if slices.ContainsFunc(j.Inputs, func(v job.Variable) bool { return strings.HasPrefix(v.Value, "gs://") }) {
		p.NotChecked("input", "that the inputs in buckets exist; `gonogo check --live` looks")
	} else if url != "" || !isModelled {
		p.NotChecked("input", "the files and buckets that the job uses; `gonogo check --live` looks for those that the file names")
	}
}
