package check

import (
	"path"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// contradictions holds each service's rules on fields that depend on each other.
func contradictions(p *Pass, j *job.Job) {
	p.references(j)
	switch p.Group.Format {
	case job.BatchFormat:
		p.batchContradictions(j)
	case job.VertexFormat:
		p.vertexContradictions(j)
		p.studyContradictions(j.Native.Get("studySpec"))
	case job.KubernetesFormat:
		p.kubernetesContradictions(j.Native.Get("spec"))
	case job.DataflowFormat:
		workers, ok := number(j.Native.Get("num_workers"))
		if most, bounded := number(j.Native.Get("max_num_workers")); ok && bounded && most > 0 && workers > most {
			p.Fail(j.Native.Get("num_workers").At, "num_workers is above max_num_workers, so the launch is refused").WithRemedy("raise max_num_workers")
		}
	case job.InstanceFormat:
		p.instanceContradictions(j)
	default:
	}
}

// conflict reports the field at, if it is there and the condition holds.
func (p *Pass) conflict(holds bool, at *source.Node, message, remedy string) *Finding {
	if !holds || at == nil || field.IsPlaceholder(at) {
		return &Finding{}
	}
	f := p.Fail(at.At, "%s, so the job is refused", message)
	f.Remedy = remedy
	return f
}

var networkOption = lazyregexp.New(`(^|\s)--net(work)?[ =]`)

func (p *Pass) batchContradictions(j *job.Job) {
	group, instance := j.Native.Get("taskGroups").First(), j.Native.Get("allocationPolicy", "instances").First()
	policy, logs := instance.Get("policy"), j.Native.Get("logsPolicy")
	model, reservation := policy.Get("provisioningModel"), policy.Get("reservation")
	parallelism, _ := number(group.Get("parallelism"))
	p.conflict(group.Get("schedulingPolicy").String() == "IN_ORDER" && parallelism > 1, group.Get("parallelism"), "IN_ORDER runs one task at a time", "set parallelism to 1")
	p.conflict(policy != nil, instance.Get("instanceTemplate"), "an entry of instances has a policy or a template, never both", "keep one of them")
	p.conflict((model.String() == "SPOT" || model.String() == "PREEMPTIBLE") && reservation.String() != "NO_RESERVATION" && reservation.String() != "", reservation, "Spot VMs cannot use a reservation", "remove one of the two")
	p.conflict(model.String() == "FLEX_START" && reservation.String() != "NO_RESERVATION" && !field.IsPlaceholder(reservation), model, "FLEX_START needs reservation: NO_RESERVATION", "add that").
		AddFix("add reservation: NO_RESERVATION", source.AddBefore(policy.Field("provisioningModel").Key, "reservation", `"NO_RESERVATION"`))
	p.conflict(logs.Get("destination").String() == "PATH" && logs.Get("logsPath") == nil, logs.Get("destination"), "PATH needs a logsPath", "add logsPath")
	snapshot := policy.Get("bootDisk", "snapshot")
	p.conflict(snapshot.String() != "", snapshot, "Batch boots only from an image", "make an image of the snapshot")
	for _, container := range p.in(j, job.BatchFormat, batchRunnable+".container") {
		options := container.Get("options")
		p.conflict(container.Get("blockExternalNetwork").String() == "true" && networkOption().MatchString(options.String()), options,
			"blockExternalNetwork chooses the container's network itself", "remove --network from the options")
	}
	for _, n := range p.in(j, job.BatchFormat, batchTask+".environment.secretVariables.* "+batchRunnable+".environment.secretVariables.*") {
		if !strings.HasPrefix(n.Text, "projects/") || !strings.Contains(n.Text, "/versions/") {
			p.Warn(n.At.Masked(), "a secret variable names a version in Secret Manager, and this does not").WithRemedy("write projects/PROJECT/secrets/NAME/versions/VERSION")
		}
	}
	for _, location := range p.in(j, job.BatchFormat, "allocationPolicy.location.allowedLocations") {
		region, zones := p.Catalog.Locate(path.Base(location.Text))
		if zones == 0 {
			continue
		}
		want := "zones/" + path.Base(location.Text)
		if region.Name == path.Base(location.Text) {
			want = "regions/" + region.Name
		}
		p.conflict(!strings.HasSuffix(location.Text, want), location, "Batch takes this location only as "+want, "write "+want).Rewrite(location, want)
	}
	for _, nic := range p.in(j, job.BatchFormat, "allocationPolicy.network.networkInterfaces") {
		if isSet(nic.Get("noExternalIpAddress")) && !nic.Has("network", "subnetwork") {
			p.Warn(nic.At, "without an external address, Batch's guide wants the network and the subnetwork named").WithRemedy("add network and subnetwork")
		}
	}
}

func (p *Pass) vertexContradictions(j *job.Job) {
	spec := j.Native.Get("jobSpec")
	pools := spec.Get("workerPoolSpecs").List()
	if board := spec.Get("tensorboard"); board.String() != "" {
		p.conflict(spec.Get("serviceAccount") == nil, board, "a job with tensorboard must name a serviceAccount", "add serviceAccount")
		p.conflict(spec.Get("baseOutputDirectory") == nil, board, "a job with tensorboard must name a baseOutputDirectory", "add baseOutputDirectory")
	}
	for _, domain := range spec.Find("pscInterfaceConfig.dnsPeeringConfigs.domain") {
		p.conflict(!strings.HasSuffix(domain.Text, "."), domain, "a peered domain ends in a dot", "add the dot").Rewrite(domain, domain.Text+".")
	}
	if len(pools) == 0 {
		return
	}
	p.conflict(len(pools) > 1 && len(pools[0].Fields) == 0, pools[0], "the first pool is the primary, and cannot be empty", "move a pool into its place")
	primaries, _ := number(pools[0].Get("replicaCount"))
	p.conflict(primaries > 1, pools[0].Get("replicaCount"), "the first pool is the primary, and has one replica", "put the other replicas into a second pool")
	machineOf := func(pool *source.Node) *source.Node { return pool.Get("machineSpec", "machineType") }
	for _, pool := range pools[1:] {
		differs := machineOf(pool).String() != machineOf(pools[0]).String() && !field.IsPlaceholder(machineOf(pools[0]))
		p.conflict(differs && spec.Get("scheduling", "strategy").String() == "FLEX_START", machineOf(pool), "with FLEX_START every pool has the same machine", "use one machine type")
	}
	p.tpuPools(j)
	trials, counted := number(j.Native.Get("maxTrialCount"))
	if parallel, _ := number(j.Native.Get("parallelTrialCount")); counted && parallel > trials {
		p.Warn(j.Native.Get("parallelTrialCount").At, "more trials are to run at once than there are in all").WithRemedy("lower parallelTrialCount")
	}
}

// tpuPools only warns, as the older TPU nodes did stand in a second pool beside their host.
func (p *Pass) tpuPools(j *job.Job) {
	for _, pool := range p.pools {
		if a := pool[0]; len(j.Pools) > 1 && a.Model != nil && a.Model.TPU {
			p.Warn(a.Span(), "Vertex AI wants a TPU job to have one pool with one replica, and may refuse this").WithRemedy("keep only the TPU's pool, and choose a larger slice for more chips")
			return
		}
	}
}

func (p *Pass) instanceContradictions(j *job.Job) {
	res, policy := j.Pools[0].Options[0], j.Native.Get("scheduling", "onHostMaintenance")
	m, _ := p.Catalog.Machine(res.Machine.V)
	hasGPU := res.Accelerator.Given() || m != nil && m.Accelerator != ""
	if strings.EqualFold(policy.String(), "MIGRATE") {
		p.conflict(hasGPU || res.Purchase() == job.Spot, policy, "a VM with a GPU, or a Spot VM, cannot migrate", "use TERMINATE").Rewrite(policy, "TERMINATE")
	} else if policy == nil && hasGPU && res.Purchase() == job.OnDemand && p.Group.Via == job.ViaGcloud && !res.Elsewhere.Given() {
		// Whether a machine that comes with its GPUs has another default is disputed.
		certain := res.Accelerator.Given() && m != nil && m.Accelerator == "" && res.Mode.Origin != job.Unknown
		refused := "is refused where that is the default"
		if certain {
			refused = "that is the default, so it is refused"
		}
		f := p.Report(ErrorIf(certain), res.Accelerator.At.Or(res.Machine.At), "a VM with a GPU cannot migrate, and %s", refused)
		f.WithRemedy("add --maintenance-policy=TERMINATE")
		f.AddFix("add --maintenance-policy=TERMINATE", j.At.Append(" --maintenance-policy=TERMINATE"))
	}
}
