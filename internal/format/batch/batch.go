// Package batch reads a Google Cloud Batch job.
package batch

import (
	"math"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the format's name in results.
const Name job.Format = "batch"

// Format returns the job of Google Cloud Batch.
func Format() format.Format {
	request := format.KeyedDocument{
		Name: Name, Reader: Read,
		Keys:     []string{"taskGroups", "allocationPolicy"},
		Wrappers: []string{"job"},
	}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title:    "Batch",
			Runnable: true,
			Paths: job.NativePaths{
				Images:      runnables + ".container.imageUri",
				Labels:      "labels allocationPolicy.labels " + runnables + ".labels",
				Timeouts:    timeouts,
				Subnetworks: "allocationPolicy.network.networkInterfaces.subnetwork",
				BootImages:  "allocationPolicy.instances.policy.bootDisk.image allocationPolicy.instances.instanceTemplate",
				Volumes:     taskSpec + ".volumes.gcs.remotePath",
			},
		},
		Rules:    rules(),
		Detect:   request.Detect,
		Read:     request.Read,
		Work:     work,
		Restore:  restore,
		Convert:  convert.FormatPart{Work: convertWork, Structural: []string{"jobId", "config"}},
		Commands: []command.Program{{Names: []string{"gcloud batch jobs submit"}, Read: readCommand}},
		Words:    []string{"taskGroups"},
		Mark:     scan.Mark{Needs: "taskGroups task_groups", What: "Batch job", Pattern: `(?s)\b(?:taskGroups|task_groups)"?:.*`},
	}
}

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
	r.Job = in.JobName(jobID.String(), id[strings.LastIndex(id, "/")+1:])
	j := &job.Job{Name: r.Job, At: root.At, Native: root.With("jobId", jobID), Engine: gcpbatch.Name}
	gcpbatch.Schema().Check(fields, root, "Job")

	tasks, allocation := root.Get("taskGroups").First(), root.Get("allocationPolicy")
	if tasks == nil && len(r.Remarks()) == 0 {
		r.Fail(job.MissingField, root.At, "the job has no taskGroups, so Batch refuses it", "add one task group with a runnable")
	}
	r.tasks(j, tasks)
	j.Pools = []*job.Pool{{Options: r.options(root, tasks.Get("taskSpec", "computeResource"))}}

	g := gcloud.Group(in, j, allocation.Get("serviceAccount", "email"))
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
	if mode := gcloud.Mode(model.V); mode != job.OnDemand {
		return job.Write(mode, model.At)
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
	return job.Convert(model, gcloud.Mode)
}

func (r reader) accelerator(res *job.Resources, policy *source.Node) {
	accelerators := policy.Get("accelerators")
	first := accelerators.First()
	res.Accelerator, res.Count = r.Name(first, "type"), r.Quantity(first, "count")
	differs := func(n *source.Node) bool { return n.Get("type").String() != first.Get("type").String() }
	if i := slices.IndexFunc(accelerators.List(), differs); i > 0 {
		r.Fail(job.Contradiction, accelerators.Items[i].At, "a machine takes GPUs of one model only", "keep one entry under accelerators")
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

func readCommand(l *command.Launch) *job.Group {
	p := l.Parse(command.Grammar{
		Values: `config location job-prefix machine-type priority provisioning-model network subnetwork
			container-image-uri container-entrypoint container-commands-file script-text script-file-path` + gcloud.Values,
		Switches: "no-external-ip-address" + gcloud.Switches,
	})
	f := p.Flags
	root := gcloud.Config(l, f)
	if root == nil {
		return gcloud.Sends(l, l.Unseen(gcpbatch.Name), f, "location")
	}
	if f.Has("container-image-uri", "script-text", "script-file-path") {
		runnable := command.Overlay(source.NewMap(l.At), f, `container.imageUri=container-image-uri container.entrypoint=container-entrypoint
			script.text=script-text script.path=script-file-path`)
		root = root.With("taskGroups", root.Get("taskGroups").First().With("taskSpec.runnables", runnable))
	}
	if f.Has("machine-type", "provisioning-model") {
		instance := root.Get("allocationPolicy", "instances").First()
		instance = command.Overlay(instance, f, "policy.machineType=machine-type policy.provisioningModel=provisioning-model")
		root = root.With("allocationPolicy.instances", instance)
	}
	if f.Has("network", "subnetwork", "no-external-ip-address") {
		nic := command.Overlay(source.NewMap(l.At), f, "network=network subnetwork=subnetwork noExternalIpAddress=no-external-ip-address")
		root = root.With("allocationPolicy.network.networkInterfaces", nic)
	}
	call := source.NewMap(l.At)
	if len(p.Positional) > 0 {
		id := p.Positional[0]
		call = call.With("jobId", id.Slice(strings.LastIndex(id.Text, "/")+1, len(id.Text)).Node())
	}
	in := l.Request(call)
	in.Root = root.With("priority", f.Get("priority"))
	return gcloud.Sends(l, Read(l.Reader, in), f, "location")
}
