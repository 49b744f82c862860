// Package batch reads a Google Cloud Batch job.
package batch

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// What Batch assumes where a job is silent.
const (
	defaultCPUMilli  = 2000
	defaultMemoryMiB = 2000
	maxParallelism   = 5000
	imageGiB         = 10
	minBootGiB       = 30
	byDefault        = "Batch's default"
)

type reader struct{ *field.Reader }

// Read returns the job as a group of one.
func Read(fields *field.Reader, in *field.Input) *job.Group {
	r, root := reader{fields}, in.Root
	id := root.Get("name").String()
	jobID := in.Docs[0].Get("jobId")
	j := &job.Job{Name: in.JobName(jobID.String(), id[strings.LastIndex(id, "/")+1:]), At: root.At, Native: root.With("jobId", jobID)}
	j.SetEngine(gcpbatch.Name)
	r.Job = j.Name
	gcpbatch.Schema().Check(fields, root, "Job")

	tasks, allocation := root.Get("taskGroups").First(), root.Get("allocationPolicy")
	if tasks == nil && len(r.Remarks()) == 0 {
		r.Fail(job.MissingField, root.At, "the job has no taskGroups, so Batch refuses it", "add one task group with a runnable")
	}
	r.tasks(j, tasks)
	j.Pools = []*job.Pool{{Options: r.options(root, tasks.Get("taskSpec", "computeResource"))}}

	g := &job.Group{Name: j.Name, Jobs: []*job.Job{j}}
	g.Project, g.Endpoint = in.ResourcePath()
	if account := allocation.Get("serviceAccount", "email"); account != nil {
		g.ServiceAccount = job.Write(account.Text, account.At)
	}
	private := field.Get(fields, allocation.Get("network", "networkInterfaces").First(), "noExternalIpAddress", unit.Bool)
	g.PublicIP = job.Convert(private, func(private bool) bool { return !private })
	return g
}

func (r reader) tasks(j *job.Job, group *source.Node) {
	j.Tasks, j.TasksPerMachine = r.Count(group, "taskCount"), r.Count(group, "taskCountPerNode")
	if environments := group.Get("taskEnvironments"); len(environments.List()) > 0 {
		j.Tasks = job.Imply(len(environments.List()), environments.At, "taskEnvironments")
	}
	j.Parallelism = r.Count(group, "parallelism").Else(job.Imply(maxParallelism, j.Tasks.At, byDefault))
	if policy := group.Get("schedulingPolicy"); strings.EqualFold(policy.String(), "IN_ORDER") {
		j.Parallelism = job.Imply(1, policy.At, "IN_ORDER")
	}
	j.Retries = r.Count(group.Get("taskSpec"), "maxRetryCount")
	j.Gang = field.Get(r.Reader, group, "requireHostsFile", unit.Bool).V
	for _, runnable := range group.Get("taskSpec", "runnables").List() {
		j.Gang = j.Gang || runnable.Has("barrier")
		j.Image = j.Image.Else(r.Name(runnable.Get("container"), "imageUri"))
	}
}

func (r reader) options(root, compute *source.Node) []*job.Resources {
	allocation := root.Get("allocationPolicy")
	instance := allocation.Get("instances").First()
	policy := instance.Get("policy")
	base := &job.Resources{
		At: policy.Span().Or(compute.Span(), root.At), Naming: catalog.ComputeName,
		Machine: r.Name(policy, "machineType"), Mode: r.mode(root, policy),
		CPUs:   r.amount(compute, "cpuMilli", defaultCPUMilli, 1000),
		Memory: r.amount(compute, "memoryMib", defaultMemoryMiB, 1024),
		Disks:  r.disks(policy, compute),
	}
	r.accelerator(base, policy)
	base.Locations = r.locations(allocation.Get("location"))
	if template := instance.Get("instanceTemplate"); template.String() != "" {
		base.Elsewhere = job.Write("the instance template "+template.Text, template.At)
	}

	var options []*job.Resources
	for _, selection := range allocation.Get("instanceFlexibilityPolicy", "instanceSelections").Entries() {
		for _, machine := range r.Names(selection.Value, "machineTypes") {
			option := base.Clone()
			option.Machine = machine
			if selection.Value.Has("bootDisk", "disks") {
				option.Disks = r.disks(selection.Value, compute)
			}
			options = append(options, option)
		}
	}
	if len(options) == 0 {
		return []*job.Resources{base}
	}
	return options
}

// locations drops a region that is listed with some of its zones, because those narrow it.
func (r reader) locations(policy *source.Node) []job.Value[string] {
	var all []job.Value[string]
	for _, location := range r.Names(policy, "allowedLocations") {
		all = append(all, job.Convert(location, path.Base))
	}
	return slices.DeleteFunc(slices.Clone(all), func(region job.Value[string]) bool {
		return slices.ContainsFunc(all, func(zone job.Value[string]) bool { return strings.HasPrefix(zone.V, region.V+"-") })
	})
}

func (r reader) amount(compute *source.Node, key string, fallback, per int) job.Value[job.Amount] {
	n := r.Count(compute, key).Else(job.Imply(fallback, source.Span{}, byDefault))
	return job.Convert(n, func(n int) job.Amount { return job.Amount{N: float64(n) / float64(per)} })
}

func (r reader) mode(root, policy *source.Node) job.Value[job.Mode] {
	model, reservation := r.Enum(policy, "provisioningModel"), r.Name(policy, "reservation")
	switch strings.ToUpper(model.V) {
	case "SPOT", "PREEMPTIBLE":
		return job.Write(job.Spot, model.At)
	case "FLEX_START":
		return job.Write(job.FlexStart, model.At)
	case "RESERVATION_BOUND":
		return job.Write(job.Reservation, model.At)
	}
	// Before FLEX_START, a job asked for Flex-start with a label, or by refusing reservations for an A3.
	label := root.Get("labels", "goog-batch-dynamic-workload-scheduler")
	isA3 := strings.HasPrefix(policy.Get("machineType").String(), "a3-")
	switch {
	case model.Origin == job.Unknown || reservation.Origin == job.Unknown:
		return job.Value[job.Mode]{At: model.At, Origin: job.Unknown}
	case reservation.V == "NO_RESERVATION" && isA3:
		return job.Imply(job.FlexStart, reservation.At, "NO_RESERVATION on an A3")
	case label.String() == "true":
		return job.Imply(job.FlexStart, label.At, "the Dynamic Workload Scheduler label")
	case reservation.Given() && reservation.V != "NO_RESERVATION":
		return job.Write(job.Reservation, reservation.At)
	}
	return job.Convert(model, func(string) job.Mode { return job.OnDemand })
}

func (r reader) accelerator(res *job.Resources, policy *source.Node) {
	accelerators := policy.Get("accelerators").List()
	if len(accelerators) == 0 {
		return
	}
	first := accelerators[0]
	res.Accelerator = r.Name(first, "type")
	res.Count = r.Quantity(first, "count")
	if i := slices.IndexFunc(accelerators, func(n *source.Node) bool {
		return n.Get("type").String() != first.Get("type").String()
	}); i > 0 {
		r.Fail(job.Contradiction, accelerators[i].At, "a machine takes GPUs of one model only", "keep one entry under accelerators")
	}
}

func (r reader) disks(policy, compute *source.Node) []job.Disk {
	extra := float64(r.Count(compute, "bootDiskMib").V) / 1024
	disks := []job.Disk{r.disk(policy.Get("bootDisk"), "pd-balanced", max(minBootGiB, math.Ceil(imageGiB+extra)))}
	for _, attached := range policy.Get("disks").List() {
		if disk := attached.Get("newDisk"); disk != nil {
			disks = append(disks, r.disk(disk, "pd-standard", 0))
		}
	}
	return disks
}

func (r reader) disk(n *source.Node, usualType string, usualGiB float64) job.Disk {
	return job.Disk{
		Type: job.Convert(r.Name(n, "type"), path.Base).Else(job.Imply(usualType, n.Span(), byDefault)),
		GiB:  r.Quantity(n, "sizeGb").Else(job.Imply(usualGiB, n.Span(), byDefault)),
	}
}
