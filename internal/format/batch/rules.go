package batch

import (
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Paths that many rules share.
const (
	taskSpec       = "taskGroups.taskSpec"
	runnables      = taskSpec + ".runnables"
	instancePolicy = "allocationPolicy.instances.policy"
	timeouts       = taskSpec + ".maxRunDuration " + runnables + ".timeout"
)

func rules() []check.Rule {
	return []check.Rule{
		check.Requirements([]check.RequiredKeys{
			{Path: "taskGroups", Keys: "taskSpec"},
			{Path: taskSpec, Keys: "runnables"},
			{Path: runnables, Keys: "script container barrier", Exclusive: true},
			{Path: runnables + ".container", Keys: "imageUri"},
			{Path: runnables + ".script", Keys: "text path", Exclusive: true},
			{Path: taskSpec + ".volumes", Keys: "gcs nfs deviceName", Exclusive: true},
			{Path: taskSpec + ".volumes", Keys: "mountPath"},
			{Path: taskSpec + ".volumes.gcs", Keys: "remotePath"},
			{Path: taskSpec + ".volumes.nfs", Keys: "server"},
			{Path: instancePolicy + ".disks", Keys: "newDisk existingDisk", Exclusive: true},
			{Path: "notifications", Keys: "pubsubTopic"},
		}...),
		{ID: check.RangeRule, Job: taskCount},
		check.Ranges([]check.Range{
			{Path: "taskGroups.parallelism", Max: 5000},
			{Path: "taskGroups.taskCountPerNode", Max: 20},
			{Path: taskSpec + ".maxRetryCount", Max: 10},
			{Path: "priority", Max: 99},
		}...),
		check.Lengths([]check.Length{
			{Path: "taskGroups", Max: 1},
			{Path: "taskGroups.taskEnvironments", Max: 100_000},
			{Path: taskSpec + ".lifecyclePolicies", Max: 1},
			{Path: "labels", Max: 63, IsMap: true},
			{Path: "allocationPolicy.labels", Max: 61, IsMap: true},
			{Path: "allocationPolicy.instanceFlexibilityPolicy.instanceSelections", Max: 50, IsMap: true},
		}...),
		{ID: check.ItemsRule, Job: unusedInstances},
		check.MaxRequestBytes(1 << 20), // Batch's page says 1 MB without saying which, so the larger is taken
		gcloud.Durations(timeouts),
		gcloud.Names("jobId allocationPolicy.tags", "name", 63),
		gcloud.SubnetworkPaths(),
		{ID: check.LabelRule, Job: reservedLabels},
		{ID: string(job.Contradiction), Job: contradictions},
		{ID: string(job.Contradiction), Job: references},
		{ID: check.ShellSyntaxRule, Job: shellSyntax},
		{ID: check.NotHonouredRule, Job: onThisMachine},
		{ID: check.GPUDriverRule, Job: gpuDriver},
		{
			ID: "input/mount", Summary: "a Batch volume cannot be mounted",
			Detail: "Its mountPath is absolute, a bucket is named without gs://, and a deviceName is that of one of the machine's disks.",
			Job:    mounts,
		},
		{
			ID: "cost/spot-without-retries", Summary: "a Spot task is not retried",
			Detail: "Batch does not retry by default, so one pre-emption fails the job after it has been paid for.",
			Job:    spotWithoutRetries,
		},
	}
}

func taskCount(p *check.Pass, j *job.Job) {
	// Batch counts the environments instead, where there are any.
	if j.Tasks.Origin != job.Implied {
		check.Range{Path: "taskGroups.taskCount", Max: 100_000, Remedy: "split the job, or give each task more to do"}.Check(p, j)
	}
}

func unusedInstances(p *check.Pass, j *job.Job) {
	if instances := check.Find(j, "allocationPolicy.instances"); len(instances) > 1 {
		p.Warn(instances[1].At, "Batch uses only the first entry of instances").
			WithRemedy("list other machine types under instanceFlexibilityPolicy")
	}
}

func reservedLabels(p *check.Pass, j *job.Job) {
	for _, label := range j.Native.Get("allocationPolicy", "labels").Entries() {
		if j.Service != "" && slices.Contains([]string{"batch-job-id", "batch-job-uid", "batch-node"}, label.Key.Text) {
			p.Fail(label.Key.At, "Batch sets %s itself, and refuses a job that does", label.Key.Text).WithRemedy("choose another key")
		}
	}
}

var networkOption = lazyregexp.New(`(^|\s)--net(work)?[ =]`)

func contradictions(p *check.Pass, j *job.Job) {
	group := j.Native.Get("taskGroups").First()
	parallelism, _ := check.Number(group.Get("parallelism"))
	p.Conflict(group.Get("schedulingPolicy").String() == "IN_ORDER" && parallelism > 1, group.Get("parallelism"),
		"IN_ORDER runs one task at a time", "set parallelism to 1")

	instance := j.Native.Get("allocationPolicy", "instances").First()
	policy := instance.Get("policy")
	p.Conflict(policy != nil, instance.Get("instanceTemplate"),
		"an entry of instances has a policy or a template, never both", "keep one of them")
	snapshot := policy.Get("bootDisk", "snapshot")
	p.Conflict(snapshot.String() != "", snapshot, "Batch boots only from an image", "make an image of the snapshot")

	model, reservation := policy.Get("provisioningModel"), policy.Get("reservation")
	isSpot := model.String() == "SPOT" || model.String() == "PREEMPTIBLE"
	mayReserve := reservation.String() != "NO_RESERVATION"
	p.Conflict(isSpot && mayReserve && reservation.String() != "", reservation, "Spot VMs cannot use a reservation", "remove one of the two")
	p.Conflict(model.String() == "FLEX_START" && mayReserve && !field.IsPlaceholder(reservation), model,
		"FLEX_START needs reservation: NO_RESERVATION", "add that").
		AddFix("add reservation: NO_RESERVATION", source.AddBefore(policy.Field("provisioningModel").Key, "reservation", `"NO_RESERVATION"`))

	logs := j.Native.Get("logsPolicy")
	p.Conflict(logs.Get("destination").String() == "PATH" && logs.Get("logsPath") == nil, logs.Get("destination"),
		"PATH needs a logsPath", "add logsPath")
	for _, container := range check.Find(j, runnables+".container") {
		options := container.Get("options")
		p.Conflict(container.Get("blockExternalNetwork").String() == "true" && networkOption().MatchString(options.String()), options,
			"blockExternalNetwork chooses the container's network itself", "remove --network from the options")
	}
}

var regionalTemplate = lazyregexp.New(`(?:^|/)regions/([^/]+)/instanceTemplates/`)

// references checks how the job names other resources.
func references(p *check.Pass, j *job.Job) {
	for _, template := range check.Find(j, "allocationPolicy.instances.instanceTemplate") {
		if match := regionalTemplate().FindStringSubmatch(template.Text); match != nil {
			gcloud.SameRegion(p, template, "the template", match[1])
		}
	}
	for _, n := range check.Find(j, taskSpec+".environment.secretVariables.* "+runnables+".environment.secretVariables.*") {
		if !strings.HasPrefix(n.Text, "projects/") || !strings.Contains(n.Text, "/versions/") {
			p.Warn(n.At.Masked(), "a secret variable names a version in Secret Manager, and this does not").
				WithRemedy("write projects/PROJECT/secrets/NAME/versions/VERSION")
		}
	}
	for _, location := range check.Find(j, "allocationPolicy.location.allowedLocations") {
		name := path.Base(location.Text)
		region, zones := p.Catalog.Locate(name)
		if zones == 0 {
			continue
		}
		want := "zones/" + name
		if region.Name == name {
			want = "regions/" + name
		}
		p.Conflict(!strings.HasSuffix(location.Text, want), location, "Batch takes this location only as "+want, "write "+want).
			Rewrite(location, want)
	}
	for _, nic := range check.Find(j, "allocationPolicy.network.networkInterfaces") {
		if check.IsSet(nic.Get("noExternalIpAddress")) && !nic.Has("network", "subnetwork") {
			p.Warn(nic.At, "without an external address, Batch's guide wants the network and the subnetwork named").
				WithRemedy("add network and subnetwork")
		}
	}
}

func shellSyntax(p *check.Pass, j *job.Job) {
	for _, runnable := range j.Native.Find(runnables) {
		if !check.IsSet(runnable.Get("ignoreExitStatus")) && !check.IsSet(runnable.Get("background")) {
			p.ShellSyntax(runnable.Get("script", "text"), false)
		}
	}
}

var (
	usesGPU        = lazyregexp.New(`(?i)nvidia-smi|\bcuda\b|--gpus\b`)
	installsDriver = lazyregexp.New(`(?i)install.*(driver|gpu|cuda)|(driver|cuda).*install`)
)

func gpuDriver(p *check.Pass, j *job.Job) {
	res := j.Pools[0].Options[0]
	instance := j.Native.Get("allocationPolicy", "instances").First()
	asksForDriver := check.IsSet(instance.Get("installGpuDrivers")) ||
		slices.ContainsFunc(instance.Find("policy.accelerators.installGpuDrivers"), check.IsSet)
	if !gcloud.HasGPU(p, res) || asksForDriver {
		return
	}
	boot := instance.Get("policy", "bootDisk")
	if image := boot.Get("image"); image != nil && !strings.Contains(image.Text, "batch-") || boot.Get("snapshot") != nil {
		return // the user's own image may have one
	}
	var commands strings.Builder
	steps := j.Native.Find(runnables)
	for _, n := range steps {
		for _, part := range slices.Concat(n.Find("script.text"), n.Find("container.commands"), n.Find("container.options")) {
			commands.WriteString(part.Text + " ")
		}
	}
	if installsDriver().MatchString(commands.String()) {
		return
	}
	certain := usesGPU().MatchString(commands.String()) && len(steps) == 1 && steps[0].Get("container") != nil
	f := p.Report(check.ErrorIf(certain), res.Accelerator.At.Or(res.Machine.At),
		"Batch's images have no GPU driver and none is asked for, so the GPU is billed and cannot be used")
	f.WithRemedy("set installGpuDrivers: true beside policy")
	if instance.Has("installGpuDrivers") {
		f.Rewrite(instance.Field("installGpuDrivers").Value, "true")
	} else {
		f.AddFix("add installGpuDrivers", source.AddBefore(instance.Field("policy").Key, "installGpuDrivers", "true"))
	}
}

func mounts(p *check.Pass, j *job.Job) {
	disks := slices.Concat(
		j.Native.Find(instancePolicy+".disks.deviceName"),
		j.Native.Find("allocationPolicy.instanceFlexibilityPolicy.instanceSelections.*.disks.deviceName"),
	)
	for _, volume := range check.Find(j, taskSpec+".volumes") {
		if remote := volume.Get("gcs", "remotePath"); strings.HasPrefix(remote.String(), "gs://") {
			f := p.Fail(remote.At, "remotePath is a bucket's name without gs://, so the mount fails")
			f.WithRemedy("remove gs://")
			f.AddFix("remove gs://", remote.At.Replace("gs://", ""))
		}
		if mount := volume.Get("mountPath"); mount.String() != "" && mount.Text[0] != '/' && !field.IsPlaceholder(mount) {
			p.Fail(mount.At, "mountPath must be absolute, so the mount fails").WithRemedy("use a path under /mnt/disks")
		}
		device := volume.Get("deviceName")
		matches := func(disk *source.Node) bool { return disk.Text == device.Text || field.IsPlaceholder(disk) }
		if device != nil && !field.IsPlaceholder(device) && !j.Pools[0].Options[0].Elsewhere.Given() && !slices.ContainsFunc(disks, matches) {
			p.Fail(device.At, "no disk of the machine has the deviceName %s, so the job is refused", device.Text).
				WithRemedy("add it under the policy's disks")
		}
	}
}

func spotWithoutRetries(p *check.Pass, j *job.Job) {
	if res := j.Pools[0].Options[0]; res.Purchase() == job.Spot && !j.Retries.Given() {
		p.Warn(res.Mode.At, "the tasks run on Spot VMs with no retries, so one pre-emption fails the job").WithRemedy("set maxRetryCount")
	}
}

// onThisMachine finds what Batch would set up on a machine of its own.
func onThisMachine(p *check.Pass, j *job.Job) {
	if !j.Supports.OnHost() {
		return
	}
	p.NotMounted(j, taskSpec+".volumes")
	for _, n := range check.Find(j, taskSpec+".lifecyclePolicies") {
		p.Warn(n.At, "the local engine retries by a failure's diagnosis, and not by these exit codes").WithRemedy("expect other retries on Batch")
	}
	for _, n := range check.Find(j, runnables+".container") {
		if p.NoContainer && !n.Has("entrypoint", "commands") {
			p.Fail(n.At, "this container has no command but its image's own, so it cannot run outside it").WithRemedy("leave out --no-container")
		}
	}
}
