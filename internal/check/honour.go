package check

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// notHonouredOnCluster holds another tool's request to gonogo's engines only when gonogo is to run it.
func notHonouredOnCluster(p *Pass, j *job.Job) {
	g := p.Group
	isNative := j.Engine == job.Kubernetes && g.Format == job.KubernetesFormat
	if isNative {
		p.notCreated(j.Cluster.Pod)
	}
	switch {
	case g.Format == job.SlurmFormat && p.Launching:
		p.Fail(j.At, "gonogo checks an sbatch script, and does not run it").WithRemedy("submit it with sbatch, or make a job file of it with `gonogo convert`")
	case !j.Supports.OnCluster() || g.Format != job.GonogoFormat && !p.Launching:
	case isNative:
		p.manifestAsItIs(j)
	case g.Format != job.GonogoFormat && g.Format != job.SkyPilotFormat:
		p.Fail(j.At, "%s does not run a %s request", p.Service(j), g.Format).WithRemedy("`gonogo convert` turns it into a job file")
	default:
		p.workOnCluster(j)
		p.placeOnCluster(j)
	}
	if j.Supports.OnCluster() && g.Budget.Known() && !j.Rate.Given() {
		// With no rate at all, the run is refused.
		isEmpty := !g.WarnOnBudget && !slices.ContainsFunc(g.Jobs, func(other *job.Job) bool { return other.Rate.Given() })
		p.Report(ErrorIf(isEmpty && p.Launching), g.Budget.At, "a cluster has no list price, so %s counts for nothing against the budget", j.Name).WithRemedy("set rate to the dollars that a task costs an hour")
	}
}

func (p *Pass) manifestAsItIs(j *job.Job) {
	if kind := j.Native.Get("kind"); kind.String() == "CronJob" {
		p.Fail(kind.At, "gonogo runs a job once, and a CronJob has a schedule").WithRemedy("create it with kubectl, or run its jobTemplate as a Job")
	}
}

// notCreated reports the objects of a manifest that a run leaves out. In a check that is only a note, as kubectl may be what applies the file.
func (p *Pass) notCreated(pod *job.Pod) {
	for _, other := range pod.Neighbours {
		switch {
		case !p.Launching:
			p.Report(Note, other.At, "`gonogo run` creates only the Job, and not this %s", other.Kind).WithRemedy("create it with `kubectl apply`")
		case other.IsWorkload:
			p.Fail(other.At, "gonogo creates only the Job, so this %s would never start", other.Kind).
				WithRemedy("move it to a file of its own, and create it with `kubectl apply`")
		default:
			p.Warn(other.At, "gonogo creates only the Job, and not this %s", other.Kind).WithRemedy("create it first with `kubectl apply`")
		}
	}
}

func (p *Pass) workOnCluster(j *job.Job) {
	onKubernetes := j.Engine == job.Kubernetes
	switch {
	case onKubernetes && !j.Image.Given():
		p.Fail(j.At, "%s names no image, and a pod needs one", j.Name).WithRemedy("add image, or pass --image")
	case !onKubernetes && j.Image.Given() && !p.NoContainer && p.knowsCluster(j) && p.Cluster.Containers == account.NoContainers:
		p.Report(ErrorIf(p.Launching), j.Image.At.Or(j.At), "the job names an image, and neither Apptainer nor Singularity is on the PATH").
			WithRemedy("load one, as with `module load apptainer`, or pass --no-container to use the nodes' own programs")
	case onKubernetes && !j.Script.Given() && len(j.Inputs)+len(j.Outputs) > 0:
		p.Fail(j.Image.At, "an image's own entry point runs without gonogo's launcher, which inputs and outputs need").WithRemedy("write its command under run")
	}
	for _, secret := range j.Secrets {
		if !strings.HasPrefix(secret.Value, job.SecretFromEnv) && (!onKubernetes || !strings.HasPrefix(secret.Value, job.SecretFromCluster)) {
			p.Fail(secret.At, "%s cannot give a task this kind of secret", p.Service(j)).WithRemedy("use env:NAME, or on Kubernetes k8s:SECRET/KEY")
		}
	}
	if at, url := FirstPath(j, func(path string) bool { return job.IsURL(path) && !strings.HasPrefix(path, "gs://") }); url != "" {
		p.Fail(at, "gonogo does not copy from or to %s", url).WithRemedy("name a local path or a gs:// URL, or copy it in the job's command")
	}
	for _, n := range p.in(j, job.SkyPilotFormat, "file_mounts service pool volumes volume_mounts managed_secrets workdir.url resources.volumes") {
		if n.Size() > len("{}") {
			p.Fail(n.At, "gonogo does not set this up on a cluster, so the task would not find it").WithRemedy("launch the task with sky, or name the files under inputs in a job file")
		}
	}
	for _, n := range p.in(j, job.SkyPilotFormat, "resources.ports resources.autostop resources.job_recovery event_callback config.kubernetes.pod_config.spec.containers config.kubernetes.pod_config.spec.volumes") {
		p.Warn(n.At, "this has no effect when gonogo runs the task on a cluster").WithRemedy("launch the task with sky if it matters")
	}
	for _, option := range j.Pools[0].Options {
		if plan.IsTPU(catalog.In(p.Catalog), option) {
			p.Fail(option.Accelerator.At, "gonogo does not ask a cluster for TPUs").WithRemedy("use a GPU, another engine, or a Job manifest with the TPU's selectors")
		} else if n := option.Count.V; n != math.Trunc(n) {
			p.Warn(option.Count.At, "a cluster gives out whole GPUs, so a task gets %s", prose.Number(math.Ceil(n))).WithRemedy("ask for whole ones")
		}
	}
	if onKubernetes {
		p.podIdentity(j)
	}
}

func (p *Pass) podIdentity(j *job.Job) {
	g := p.Group
	isSpot := j.Pools[0].Options[0].Purchase() == job.Spot
	if !stagingClaim(g).Given() && (j.Companion || isSpot) {
		p.Report(Note, j.At, "without a claim, gonogo carries the checkpoint and shared folders between pods about once a minute, and only while it supervises").
			WithRemedy("set staging: pvc://CLAIM to have them on a volume")
	}
	if j != g.Jobs[0] {
		return
	}
	if name := g.ServiceAccount; name.Known() && strings.Contains(name.V, "@") {
		p.Fail(name.At, "a pod runs as a Kubernetes ServiceAccount, and this is one of Google's").WithRemedy("name the ServiceAccount that Workload Identity binds to it")
	}
	switch claim := stagingClaim(g); {
	case claim.Known() && (!dnsName().MatchString(claim.V) || slices.Contains(strings.Split(g.Staging.V, "/"), "..")):
		p.Fail(claim.At, "%s is no folder on a claim", g.Staging.V).WithRemedy("write pvc://CLAIM or pvc://CLAIM/FOLDER")
	case !claim.Known() && g.Staging.Known():
		p.Warn(g.Staging.At, "pods keep nothing in %s, so checkpoints outlast a pod only while gonogo supervises", g.Staging.V).WithRemedy("write pvc://CLAIM, or leave staging out")
	}
}

var dnsName = lazyregexp.New(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)

// placeOnCluster notes the fields that describe a machine which the cluster does not create.
func (p *Pass) placeOnCluster(j *job.Job) {
	var names []string
	var at source.Span
	add := func(name string, written source.Span, isLost bool) {
		if isLost && !written.IsZero() {
			names, at = append(names, name), at.Or(written)
		}
	}
	g, best := p.Group, p.fittings(j)[0]
	res, onSlurm, isFirst := best.Option, j.Engine == job.Slurm, j == g.Jobs[0]
	spot, _ := plan.SpotLabel(p.Cluster)
	add("machine", res.Machine.At, onSlurm && res.Machine.Origin == job.Written)
	// A cloud bills for Kubernetes' nodes, so there a lost discount is more than a field without meaning.
	switch mode := res.Purchase(); {
	case mode == job.OnDemand:
	case onSlurm || mode == job.Reservation:
		add("the purchase mode", res.Mode.At, true)
	case mode != job.Spot || spot == "":
		p.Warn(res.Mode.At.Or(j.At), "gonogo knows of no %s nodes in this cluster, so the job runs on ordinary ones, at their price", mode).
			WithRemedy("leave it out, or have the cluster start such a node and pull its account again")
	}
	for _, disk := range res.Disks {
		add("disk", disk.GiB.At, disk.GiB.Origin == job.Written && best.Seat.DiskGiB == 0)
		add("disk_type", disk.Type.At, disk.Type.Origin == job.Written)
	}
	if len(res.Locations) > 0 && res.Cloud == "" {
		add("regions", res.Locations[0].At, isFirst && cmp.Or(best.Seat.Selector["topology.kubernetes.io/region"], best.Seat.Selector["topology.kubernetes.io/zone"]) == "")
	}
	add("spot_attempts", j.SpotAttempts.At, true)
	add("staging", g.Staging.At, isFirst && onSlurm)
	add("service_account", g.ServiceAccount.At, isFirst && onSlurm)
	add("the network", g.Network.At.Or(g.Subnetwork.At, g.PublicIP.At), isFirst)
	if len(g.Labels) > 0 {
		add("labels", g.Labels[0].At, isFirst && onSlurm)
	}
	if len(names) > 0 {
		p.Report(Note, at, "the job runs on the cluster's own nodes, where %s can have no effect", prose.And(slices.Compact(names))).WithRemedy("leave it out, unless the file is for other engines too")
	}
}
