package gcpbatch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	api "google.golang.org/api/batch/v1"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
)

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

// addDataDisk attaches a disk for the data folder, and shows the container that folder and what is mounted in it.
func addDataDisk(request *api.Job, u *staged.Unit, options VMOptions) {
	task := request.TaskGroups[0].TaskSpec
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
		if !slices.Contains(container.Volumes, bind) {
			container.Volumes = append(container.Volumes, bind)
		}
	}
	task.Volumes = append(task.Volumes, &api.Volume{DeviceName: dataDevice, MountPath: dataDisk})
	cleaner := &api.Container{
		ImageUri: container.ImageUri, Entrypoint: "/bin/sh", Commands: []string{"-c", clearDisk, dataDisk},
		Options: "--user=0", Volumes: []string{dataDisk + ":" + dataDisk},
	}
	task.Runnables = slices.Insert(task.Runnables, 0, &api.Runnable{Container: cleaner})

	disk := &api.Disk{Type: options.DataDiskType, SizeGb: int64(options.DataDiskGiB)}
	request.AllocationPolicy.Instances[0].Policy.Disks = []*api.AttachedDisk{{DeviceName: dataDevice, NewDisk: disk}}
}

// applyVMOptions adds what else a job asks of its machine.
func applyVMOptions(request *api.Job, c *engine.Cloud, options VMOptions) {
	runnables := request.TaskGroups[0].TaskSpec.Runnables
	container := runnables[len(runnables)-1].Container
	container.BlockExternalNetwork = options.Offline

	instance := request.AllocationPolicy.Instances[0]
	instance.InstallOpsAgent = options.Monitored
	instance.Policy.MinCpuPlatform = options.CPUPlatform
	instance.Policy.BootDisk.Image = options.BootImage
	if c.Placement.Accelerator != "" {
		container.Options += " --gpus all"
		instance.Policy.BootDisk.Image = cmp.Or(options.BootImage, "batch-debian")
		instance.InstallGpuDrivers = !options.NoDrivers
		instance.ForceSendFields = []string{"InstallGpuDrivers"}
	}
	var scopes []string
	for _, scope := range options.Scopes {
		if !strings.Contains(scope, "/") {
			scope = "https://www.googleapis.com/auth/" + scope
		}
		scopes = append(scopes, scope)
	}
	if scopes != nil {
		request.AllocationPolicy.ServiceAccount = &api.ServiceAccount{Email: c.ServiceAccount, Scopes: scopes}
	}
}
