package reader

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/jobfile"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// onBatch reads the machines as the Batch job that dsub 0.5.2 sends for each task.
func (l *launch) onBatch() *job.Group {
	f := l.Flags
	g := batch.Read(l.Reader, l.Request(l.request()))
	g.Format = batch.Name
	g.Project = l.Name(f, "project")
	g.Endpoint = l.Name(f, "location").Else(job.Imply(dsub.DefaultLocation, l.At, "dsub's default location"))
	if l.literal && !f.Has("location") && f.Has("regions", "zones") {
		g.Endpoint = job.Value[string]{} // gonogo sends the job to the region of its machines
	}
	res := g.Jobs[0].Pools[0].Options[0]
	res.CPUs, res.Memory = job.Value[job.Amount]{}, job.Value[job.Amount]{}
	switch {
	case f.Has("machine-type"):
	case f.Has("min-cores", "min-ram"):
		res.Machine.Because = "--min-cores and --min-ram"
	default:
		res.Machine = job.Value[string]{V: res.Machine.V, At: l.At, Origin: job.Implied, Because: "dsub's default", Flag: "--machine-type"}
	}
	if disk := &res.Disks[1].Type; !f.Has("disk-type") && !l.Open {
		disk.Because, disk.Flag = "dsub's default", "--disk-type"
	}
	res.Disks[0].Type = job.Imply("pd-standard", res.Disks[0].Type.At, "dsub's default") // which draws on no SSD quota
	res.Disks[1].ForData = true
	// dsub completes these before it sends them, so Batch's rules on their form do not hold.
	j := g.Jobs[0]
	allocation := j.Native.Get("allocationPolicy").Without("location")
	if !allocation.Get("network", "networkInterfaces").Has("network", "subnetwork") {
		allocation = allocation.Without("network")
	}
	j.Native = j.Native.With("allocationPolicy", allocation)
	l.ForgetDefaultMachine(g)
	return g
}

// onExistingMachines reads a job for machines that exist.
func (l *launch) onExistingMachines() *job.Group {
	// As in dsub, a table's tasks start together here, though not so many that the machine runs out of processes.
	const mostAtOnce = 64
	f := l.Flags
	res := &job.Resources{At: l.At}
	j := &job.Job{Name: l.Job, Pools: []*job.Pool{{Options: []*job.Resources{res}}}}
	j.SetEngine(l.provider.Engine())
	j.Image = l.Name(f, "image")
	g := &job.Group{Format: batch.Name, Jobs: []*job.Job{j}}
	if l.provider.IsLocal() {
		j.Parallelism = job.Write(mostAtOnce, l.At)
		return g
	}
	atLeast := func(n float64) job.Amount { return job.Amount{N: n} }
	res.CPUs = job.Convert(l.Quantity(f, "min-cores"), atLeast)
	res.Memory = job.Convert(field.Get(l.Reader, f, "min-ram", unit.Positive), atLeast)
	res.Accelerator, res.Count = l.Name(f, "accelerator-type"), l.Quantity(f, "accelerator-count")
	if m := l.machineWithGPUs(); m != nil && !res.Accelerator.Given() {
		res.Machine = job.Imply(m.Name, f.Get("machine-type").At, "--machine-type")
	}
	g.Format = jobfile.Name
	if l.provider == dsub.Slurm {
		j.Cluster = job.ClusterOptions{Partition: l.Name(f, "partition"), Account: l.Name(f, "slurm-account"), QOS: l.Name(f, "qos")}
		return g
	}
	j.Cluster = job.ClusterOptions{Context: l.Name(f, "context"), Namespace: l.Name(f, "namespace"), Queue: l.Name(f, "queue")}
	j.Image = j.Image.Else(job.Imply(dsub.DefaultImage, l.At, "dsub's default"))
	g.ServiceAccount = l.Name(f, "service-account")
	if size := l.Quantity(f, "disk-size"); size.Given() {
		res.Disks = []job.Disk{{GiB: size}}
	}
	return g
}

// machineWithGPUs returns the machine type if it comes with GPUs, which a cluster is then asked for.
func (l *launch) machineWithGPUs() *offering.Machine {
	if m, err := l.In.Catalog.Machine(l.text("machine-type")); err == nil && m.Accelerator != "" {
		return m
	}
	return nil
}

func (l *launch) request() *source.Node {
	f := l.Flags
	or := func(name, fallback string) *source.Node { return cmp.Or(f.Get(name), source.Text(fallback, l.At)) }
	var spot *source.Node
	if l.isSet("preemptible") {
		spot = source.Text("SPOT", f.Get("preemptible").At)
	}
	diskType := f.Get("disk-type")
	if !l.Open {
		diskType = or("disk-type", "pd-standard")
	}
	empty := source.NewMap(l.At)
	policy := empty.With("machineType", l.machineType()).
		With("provisioningModel", spot).
		With("bootDisk.image", f.Get("boot-disk-image")).
		With("disks.newDisk", empty.With("type", diskType).With("sizeGb", or("disk-size", "200")))
	if size := l.Count(f, "boot-disk-size"); size.V > 30 {
		policy = policy.With("bootDisk.sizeGb", f.Get("boot-disk-size"))
	}
	if count, has := l.accelerators(); has {
		policy = policy.With("accelerators.type", f.Get("accelerator-type")).With("accelerators.count", count)
	}
	// gonogo's dsub completes a short name, and gives drivers to a machine that comes with its GPUs.
	subnetwork := f.Get("subnetwork")
	drivers := f.Has("accelerator-type") || l.literal
	if l.literal && !strings.Contains(subnetwork.String(), "/") {
		subnetwork = nil
	}
	var timeout *source.Node
	if d := field.Get(l.Reader, f, "timeout", dsub.Duration); d.Known() {
		timeout = source.Text(prose.Number(d.V.Seconds())+"s", d.At)
	}
	task := empty.With("runnables.container.imageUri", or("image", dsub.DefaultImage)).
		With("maxRunDuration", timeout).With("environment.variables", command.Pairs(l.Words["env"]))
	return empty.With("name", source.Text(l.Job, l.At)).With("labels", command.Pairs(l.Words["label"])).
		With("logsPolicy.destination", source.Text("PATH", l.At)).
		With("logsPolicy.logsPath", source.Text("/mnt/disks/data/.logging/", l.At)).
		With("taskGroups", empty.With("taskSpec", task).With("taskCountPerNode", source.Text("1", l.At))).
		With("allocationPolicy", empty.
			With("instances.policy", policy).With("instances.installGpuDrivers", or("install-gpu-drivers", strconv.FormatBool(drivers))).
			With("location.allowedLocations", cmp.Or(f.Get("zones"), f.Get("regions"))).
			With("serviceAccount.email", f.Get("service-account")).
			With("network.networkInterfaces.network", f.Get("network")).With("network.networkInterfaces.subnetwork", subnetwork).
			With("network.networkInterfaces.noExternalIpAddress", f.Get("use-private-address")))
}

// accelerators returns their count. dsub sends 0 where it is given none, which gonogo's dsub does not.
func (l *launch) accelerators() (count *source.Node, has bool) {
	kind, count := l.Flags.Get("accelerator-type"), l.Flags.Get("accelerator-count")
	switch {
	case kind == nil || !l.literal || l.isSet("accelerator-count"):
		return count, kind != nil
	case count == nil:
		l.Doubt(job.MissingField, kind.At, "there is no --accelerator-count, so each task gets one "+kind.Text, "add --accelerator-count 1")
		return source.Text("1", kind.At), true
	}
	l.Doubt(job.BadValue, count.At, "with a count of 0, --accelerator-type has no effect", "raise the count, or remove both")
	return nil, false
}

// machineType derives the custom N1 type as dsub does: 0.9 to 6.5 GB for each of an even number of cores.
func (l *launch) machineType() *source.Node {
	f := l.Flags
	cores := field.Get(l.Reader, f, "min-cores", unit.Whole)
	ram := field.Get(l.Reader, f, "min-ram", unit.Number)
	at := ram.At.Or(cores.At)
	switch {
	case f.Has("machine-type") || at.IsZero():
		return cmp.Or(f.Get("machine-type"), source.Text("n1-standard-1", l.At))
	case cores.Origin == job.Unknown || ram.Origin == job.Unknown:
		return source.Text("${machine}", at)
	}
	const step, leastPerCore, mostPerCore = 256, 0.9 * 1024, 6.5 * 1024
	even := func(n float64) float64 {
		if n == 1 {
			return 1
		}
		return math.Ceil(n/2) * 2
	}
	vcpus := even(float64(max(cores.V, 1)))
	mib := math.Ceil(max(cmp.Or(ram.V, 3.75)*1024, vcpus*leastPerCore)/step) * step
	vcpus = max(vcpus, even(math.Ceil(mib/mostPerCore)))
	return source.Text("custom-"+prose.Number(vcpus)+"-"+prose.Number(mib), at)
}
