package gcpbatch

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	api "google.golang.org/api/batch/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/google"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
)

const (
	maxRetries     = 10
	maxParallelism = 5000
	deadlineStatus = 50005
	// memoryShare leaves the machine's own system some memory, where a task is given all of it.
	memoryShare = 0.9
)

// Request implements staged.Platform.
func (platform) Request(u *staged.ServiceUnit) (json.RawMessage, error) {
	d, err := u.Document(func() any { return newJob(u) })
	if err != nil {
		return nil, err
	}
	d.In("allocationPolicy").Label(u.Labels) // only these reach the bill
	d.In("logsPolicy").Default("destination", "CLOUD_LOGGING")
	place(d, u)
	size(d.In("taskGroups[].taskSpec.computeResource"), u)
	d.In("taskGroups[].taskSpec").Shorten("maxRunDuration", min(deadline(d, u), longestRun))
	return d.JSON()
}

// deadline shares the time of a request without a launcher among its rounds of tasks and their retries, as Batch's limit is for one try.
func deadline(d engine.Document, u *staged.ServiceUnit) time.Duration {
	if u.Launcher != "" || u.Deadline == 0 {
		return u.Deadline
	}
	group := d.In("taskGroups[]")
	environments, _ := group["taskEnvironments"].([]any)
	tasks := max(group.Number("taskCount"), float64(len(environments)), 1)
	tries := math.Ceil(tasks/float64(max(u.Cloud.Placement.Parallelism, 1))) * (1 + group.In("taskSpec").Number("maxRetryCount"))
	return time.Duration(float64(u.Deadline) / tries)
}

// place writes in what the request leaves open.
func place(d engine.Document, u *staged.ServiceUnit) {
	p, allocation := u.Cloud.Placement, d.In("allocationPolicy")
	locations := prose.Names(p.Zones, func(zone string) string { return "zones/" + zone })
	if len(locations) == 0 {
		locations = []string{"regions/" + p.Region}
	}
	allocation.In("location").Default("allowedLocations", locations)
	if _, chosen := allocation["instanceFlexibilityPolicy"]; chosen || p.Machine == "" {
		return
	}
	instance := allocation.In("instances[]")
	if p.Accelerator != "" {
		instance.Default("installGpuDrivers", true)
	}
	if _, hasTemplate := instance["instanceTemplate"]; !hasTemplate {
		instance.In("policy").Default("machineType", p.Machine)
	}
}

// size always tells Batch a task's true size, or it would assume 2 vCPUs and 2,000 MiB. In its own request, that assumption is the user's.
func size(resource engine.Document, u *staged.ServiceUnit) {
	cpus, memoryGiB := 2.0, 2000.0/1024
	if p := u.Cloud.Placement; p.VCPUs > 0 && (u.Cloud.Native == nil || p.Parallelism <= 1) {
		share := float64(max(p.TasksPerMachine, 1))
		cpus, memoryGiB = p.VCPUs/share, memoryShare*p.MemoryGiB/share
	}
	resource.Default("cpuMilli", fmt.Sprintf("%.0f", math.Floor(1000*cmp.Or(u.Needs.CPUs, cpus))))
	resource.Default("memoryMib", fmt.Sprintf("%.0f", math.Floor(1024*cmp.Or(u.Needs.MemoryGiB, memoryGiB))))
}

func newJob(u *staged.ServiceUnit) *api.Job {
	p := u.Cloud.Placement
	task := &api.TaskSpec{
		Runnables:     []*api.Runnable{runnable(u)},
		Environment:   &api.Environment{Variables: u.Env, SecretVariables: google.SecretVersions(u.TaskSpec)},
		MaxRetryCount: int64(min(u.Restarts, maxRetries)),
	}
	if u.Restarts > 0 {
		pastDeadline := &api.ActionCondition{ExitCodes: []int64{deadlineStatus}}
		task.LifecyclePolicies = []*api.LifecyclePolicy{{Action: "FAIL_TASK", ActionCondition: pastDeadline}}
	}
	for _, bucket := range u.Buckets {
		// Without these a task would see neither folders nor, for a minute, the supervisor's word.
		options := strings.Fields("--implicit-dirs --stat-cache-ttl=0s --type-cache-ttl=0s --file-mode=777 --dir-mode=777 -o allow_other")
		volume := &api.Volume{Gcs: &api.GCS{RemotePath: bucket}, MountPath: mounts + "/" + bucket, MountOptions: options}
		task.Volumes = append(task.Volumes, volume)
	}
	group := &api.TaskGroup{
		TaskSpec: task, TaskCount: int64(u.Count), Parallelism: int64(min(u.Count, max(p.Parallelism, 1), maxParallelism)),
		TaskCountPerNode: int64(max(p.TasksPerMachine, 1)),
	}
	if nodes := int64(p.Nodes); nodes > 1 {
		group.TaskCount, group.Parallelism, group.TaskCountPerNode = nodes, nodes, 1
		group.RequireHostsFile, group.PermissiveSsh = true, true
	}
	machines := allocation(u)
	if VMSettings.In(u.TaskSpec) {
		applyVMOptions(machines, task.Runnables[0].Container, u)
		mountDataDisk(task, u)
	}
	return &api.Job{TaskGroups: []*api.TaskGroup{group}, AllocationPolicy: machines}
}

func runnable(u *staged.ServiceUnit) *api.Runnable {
	if u.Image == "" {
		return &api.Runnable{Script: &api.Script{Text: "#!/bin/sh\nset -- " + shell.Quote(u.Script) + "\n" + u.Launcher}}
	}
	container := &api.Container{ImageUri: cmp.Or(u.Digests[u.Image], u.Image), Commands: u.Args}
	if u.Launcher != "" {
		container.Entrypoint, container.Commands = "/bin/sh", []string{"-c", u.Launcher, "gonogo", u.Script}
	}
	// Docker's 64 MiB of shared memory is too little for a data loader.
	container.Options = fmt.Sprintf("--shm-size=%.0fm", max(u.Cloud.Placement.MemoryGiB*1024/2, 64))
	if u.Cloud.Placement.Nodes > 1 {
		container.Options += " --network=host --volume=/etc/cloudbatch-taskgroup-hosts:/etc/cloudbatch-taskgroup-hosts:ro"
	}
	return &api.Runnable{Container: container}
}

func allocation(u *staged.ServiceUnit) *api.AllocationPolicy {
	c, p := u.Cloud, u.Cloud.Placement
	policy := &api.InstancePolicy{ProvisioningModel: "STANDARD", BootDisk: &api.Disk{Type: p.DiskType, SizeGb: int64(math.Ceil(p.DiskGiB))}}
	switch {
	case u.OnDemand:
	case p.Mode == job.Spot:
		policy.ProvisioningModel = "SPOT"
	case p.Mode == job.FlexStart:
		policy.ProvisioningModel, policy.Reservation = "FLEX_START", "NO_RESERVATION"
	}
	if p.Attached {
		policy.Accelerators = []*api.Accelerator{{Type: p.Accelerator, Count: int64(p.Count)}}
	}
	a := &api.AllocationPolicy{Instances: []*api.InstancePolicyOrTemplate{{Policy: policy}}}
	if c.ServiceAccount != "" {
		a.ServiceAccount = &api.ServiceAccount{Email: c.ServiceAccount}
	}
	if c.Network != "" || c.Subnetwork != "" || c.PrivateIP {
		a.Network = &api.NetworkPolicy{NetworkInterfaces: []*api.NetworkInterface{nic(c)}}
	}
	return a
}

// nic completes short names. Batch wants both, and a subnet is often named after its network.
func nic(c *engine.Cloud) *api.NetworkInterface {
	network := cmp.Or(c.Network, "default")
	subnet := cmp.Or(c.Subnetwork, c.Network[strings.LastIndex(c.Network, "/")+1:], "default")
	if !strings.Contains(network, "/") {
		network = "projects/" + c.Project + "/global/networks/" + network
	}
	if !strings.Contains(subnet, "/") {
		subnet = "projects/" + c.Project + "/regions/" + c.Placement.Region + "/subnetworks/" + subnet
	}
	if c.Network == "" && c.Subnetwork != "" {
		network = "" // the subnet's own
	}
	return &api.NetworkInterface{Network: network, Subnetwork: subnet, NoExternalIpAddress: c.PrivateIP}
}

const (
	// dataDisk is where the disk of a task's data folder is mounted. No bucket's name starts with an underscore.
	dataDisk   = mounts + "/_data"
	dataDevice = "datadisk"
	// clearDisk opens the disk to any image's user, and removes what an earlier task on the machine has left.
	clearDisk = `cd "$0" && chmod 777 . && rm -rf .ended .gonogo.* input output script tmp workingdir`
)

// VMSettings go with a data folder, which gets a disk of its own.
const VMSettings engine.Settings[VMOptions] = "vm_options"

// VMOptions are what a job asks of its machine beyond its placement.
type VMOptions struct {
	DataDiskType string   `json:"data_disk_type"`
	DataDiskGiB  float64  `json:"data_disk_gib"`
	BootImage    string   `json:"boot_image,omitempty"`
	CPUPlatform  string   `json:"cpu_platform,omitempty"`
	Scopes       []string `json:"scopes,omitempty"`
	NoDrivers    bool     `json:"no_drivers,omitempty"`
	Monitored    bool     `json:"monitored,omitempty"`
	// Offline cuts the container off from the network.
	Offline bool `json:"offline,omitempty"`
}

// mountDataDisk shows a task's container the data folder, and what is mounted in it.
func mountDataDisk(task *api.TaskSpec, u *staged.ServiceUnit) {
	container := task.Runnables[0].Container
	container.Volumes = []string{dataDisk + ":" + u.Data.At, dataDisk + ":" + dataDisk}
	for _, volume := range task.Volumes {
		container.Volumes = append(container.Volumes, volume.MountPath+":"+volume.MountPath)
		if u.BillingProject != "" {
			volume.MountOptions = append(volume.MountOptions, "--billing-project="+u.BillingProject)
		}
	}
	for _, m := range u.Data.Mounts {
		bind := path.Join(mounts, strings.TrimPrefix(m.Source, "gs://")) + ":" + u.Data.At + "/" + m.Inside + ":ro"
		container.Volumes = prose.Add(container.Volumes, bind)
	}
	task.Volumes = append(task.Volumes, &api.Volume{DeviceName: dataDevice, MountPath: dataDisk})
	cleaner := &api.Container{
		ImageUri: container.ImageUri, Entrypoint: "/bin/sh", Commands: []string{"-c", clearDisk, dataDisk},
		Options: "--user=0", Volumes: []string{dataDisk + ":" + dataDisk},
	}
	task.Runnables = slices.Insert(task.Runnables, 0, &api.Runnable{Container: cleaner})
}

// applyVMOptions attaches the data folder's disk, and adds what else a job asks of its machine.
func applyVMOptions(machines *api.AllocationPolicy, container *api.Container, u *staged.ServiceUnit) {
	options, instance := VMSettings.Get(u.TaskSpec), machines.Instances[0]
	disk := &api.Disk{Type: options.DataDiskType, SizeGb: int64(options.DataDiskGiB)}
	instance.Policy.Disks = []*api.AttachedDisk{{DeviceName: dataDevice, NewDisk: disk}}
	instance.InstallOpsAgent = options.Monitored
	instance.Policy.MinCpuPlatform = options.CPUPlatform
	instance.Policy.BootDisk.Image = options.BootImage
	container.BlockExternalNetwork = options.Offline
	if u.Cloud.Placement.Accelerator != "" {
		container.Options += " --gpus all"
		instance.Policy.BootDisk.Image = cmp.Or(options.BootImage, "batch-debian")
		instance.InstallGpuDrivers = !options.NoDrivers
		instance.ForceSendFields = []string{"InstallGpuDrivers"}
	}
	for i, scope := range options.Scopes {
		if !strings.Contains(scope, "/") {
			options.Scopes[i] = "https://www.googleapis.com/auth/" + scope
		}
	}
	if len(options.Scopes) > 0 {
		machines.ServiceAccount = &api.ServiceAccount{Email: u.Cloud.ServiceAccount, Scopes: options.Scopes}
	}
}
