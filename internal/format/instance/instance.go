// Package instance reads a request for a Compute Engine VM.
package instance

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Read returns the Instance resource as a group of one. Several names are as many nodes.
func Read(r *field.Reader, in *field.Input) *job.Group {
	root := in.Root
	j := &job.Job{Name: in.JobName(root.Get("name").First().String()), At: root.At, Native: root}
	j.SetEngine(Engine)
	r.Job = j.Name
	accelerator := root.Get("guestAccelerators").First()
	res := &job.Resources{
		At: root.At, Naming: catalog.ComputeName, Machine: r.Name(root, "machineType"), Mode: mode(r, root),
		Accelerator: r.Name(accelerator, "acceleratorType"), Count: r.Quantity(accelerator, "acceleratorCount"),
	}
	if zone := r.Name(root, "zone"); zone.Given() {
		res.Locations = []job.Value[string]{job.Convert(zone, path.Base)}
	} else if _, rest, ok := strings.Cut(res.Machine.V, "zones/"); ok {
		res.Locations = []job.Value[string]{job.Write(strings.Split(rest, "/")[0], res.Machine.At)}
	}
	if template := root.Get("sourceInstanceTemplate"); template != nil {
		res.Elsewhere = job.Write("the template or machine image "+template.Text, template.At)
	}
	for _, disk := range root.Get("disks").List() {
		params := disk.Get("initializeParams")
		res.Disks = append(res.Disks, job.Disk{
			Type: job.Convert(r.Name(params, "diskType"), path.Base).Else(job.Imply("pd-standard", disk.At, "the default disk")),
			GiB:  field.Get(r, params, "diskSizeGb", unit.GiB).Else(job.Imply(10.0, disk.At, "the default disk")),
		})
	}
	j.Script = r.Text(root.Get("metadata"), "startup-script")
	j.Image = r.Name(root, "containerImage")
	j.Pools = []*job.Pool{{Nodes: job.Imply(max(len(root.Get("name").List()), 1), root.At, "the names"), Options: []*job.Resources{res}}}

	g := &job.Group{Name: j.Name, Jobs: []*job.Job{j}, ServiceAccount: r.Name(root.Get("serviceAccounts").First(), "email")}
	if nic := root.Get("networkInterfaces").First(); nic != nil && !nic.Has("accessConfigs") {
		g.PublicIP = job.Write(false, nic.At)
	}
	return g
}

func mode(r *field.Reader, root *source.Node) job.Value[job.Mode] {
	scheduling := root.Get("scheduling")
	if spot := r.Spot(scheduling, "preemptible"); spot.V == job.Spot {
		return spot
	}
	if reservation := root.Get("reservationAffinity", "values"); reservation != nil {
		return job.Write(job.Reservation, reservation.At)
	}
	modes := map[string]job.Mode{"STANDARD": job.OnDemand, "SPOT": job.Spot, "FLEX_START": job.FlexStart, "RESERVATION_BOUND": job.Reservation}
	model := field.Get(r, scheduling, "provisioningModel", field.OneOf(slices.Sorted(maps.Keys(modes))...))
	return job.Convert(model, func(name string) job.Mode { return modes[name] })
}
