package gcpbatch

import (
	"cmp"
	"path"
	"slices"
	"strings"

	api "google.golang.org/api/batch/v1"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine/staged"
)

const (
	// dataDisk is where a dsub job's disk is mounted. No bucket's name starts with an underscore.
	dataDisk   = mounts + "/_data"
	dataDevice = "datadisk"
	// clearDisk opens the disk to any image's user, and removes what an earlier task on the machine has left.
	clearDisk = `cd "$0" && chmod 777 . && rm -rf .ended .gonogo.* input output script tmp workingdir`
)

// defaultScopes are dsub's.
var defaultScopes = []string{"bigquery", "compute", "devstorage.full_control", "genomics", "logging.write", "monitoring.write"}

// fit adds what a dsub job asks of its machine, and shows its container the data disk and the mounts where dsub has them.
func fit(request *api.Job, u *staged.Unit) {
	f, task, instance := u.Cloud.VMOptions, request.TaskGroups[0].TaskSpec, request.AllocationPolicy.Instances[0]
	container, policy := task.Runnables[0].Container, instance.Policy
	container.BlockExternalNetwork, container.Volumes = f.Offline, []string{dataDisk + ":" + dsub.DataRoot, dataDisk + ":" + dataDisk}
	for _, volume := range task.Volumes {
		container.Volumes = append(container.Volumes, volume.MountPath+":"+volume.MountPath)
		if project := u.Dsub.UserProject; project != "" {
			volume.MountOptions = append(volume.MountOptions, "--billing-project="+project)
		}
	}
	for _, m := range u.Dsub.Mounts() {
		if bind := path.Join(mounts, strings.TrimPrefix(m.Value, "gs://")) + ":" + dsub.DataRoot + "/" + m.Inside() + ":ro"; !slices.Contains(container.Volumes, bind) {
			container.Volumes = append(container.Volumes, bind)
		}
	}
	task.Volumes = append(task.Volumes, &api.Volume{DeviceName: dataDevice, MountPath: dataDisk})
	task.Runnables = slices.Insert(task.Runnables, 0, &api.Runnable{Container: &api.Container{
		ImageUri: container.ImageUri, Entrypoint: "/bin/sh", Commands: []string{"-c", clearDisk, dataDisk}, Options: "--user=0", Volumes: []string{dataDisk + ":" + dataDisk},
	}})

	policy.Disks = []*api.AttachedDisk{{DeviceName: dataDevice, NewDisk: &api.Disk{Type: f.DataDiskType, SizeGb: int64(f.DataDiskGiB)}}}
	policy.BootDisk.Image, policy.MinCpuPlatform, instance.InstallOpsAgent = f.BootImage, f.CPUPlatform, f.Monitored
	if u.Cloud.Placement.Accelerator != "" {
		policy.BootDisk.Image, container.Options = cmp.Or(f.BootImage, "batch-debian"), container.Options+" --gpus all"
		instance.InstallGpuDrivers, instance.ForceSendFields = !f.NoDrivers, []string{"InstallGpuDrivers"}
	}
	scopes := slices.Clone(f.Scopes)
	if u.Cloud.ServiceAccount != "" && scopes == nil {
		scopes = slices.Clone(defaultScopes)
	}
	for i, scope := range scopes {
		if !strings.Contains(scope, "/") {
			scopes[i] = "https://www.googleapis.com/auth/" + scope
		}
	}
	if scopes != nil {
		request.AllocationPolicy.ServiceAccount = &api.ServiceAccount{Email: u.Cloud.ServiceAccount, Scopes: scopes}
	}
}
