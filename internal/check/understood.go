package check

import (
	"cmp"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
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
		} else if to := p.destination(j); to.Request != nil {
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
		if region, _ := r.Catalog.Locate(u.Region); region != nil && r.Seller != nil {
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
