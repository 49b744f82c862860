package kubecheck

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// PodFitRule is that on a manifest's pod and the machine that it selects.
const PodFitRule = "fit/pod"

// Rules returns those of the engine.
func Rules() []check.Rule {
	return check.ClusterTests[pass]{
		Start: newPass, Names: pass.names, Nodes: pass.nodes, Limits: pass.limits,
		Quota: pass.quota, Access: pass.rights, NotHonoured: pass.notHonoured,
	}.Rules()
}

// pass is the check of one job against a cluster.
type pass struct {
	check.ClusterPass
	facts *Facts
}

func newPass(p *check.Pass, j *job.Job) pass {
	return pass{p.OnCluster(j, "so its pods are refused"), p.ClusterOf(j).(*Facts)}
}

func (p pass) isManifest() bool { return p.Primary().Pool.Pod != nil }
func (p pass) isFirst() bool    { return p.Job == p.Group.Jobs[0] }

// mayBeCreated reports whether the manifest's own file may bring an object of that kind, when kubectl applies it.
func (p pass) mayBeCreated(kind string) bool {
	return !p.Launching && slices.ContainsFunc(p.Job.Cluster.Objects, func(other job.ManifestObject) bool { return other.Kind == kind })
}

func (p pass) names() {
	c, asked := p.facts, p.Job.Cluster
	if c.NoNamespace {
		if p.isFirst() {
			severity := check.ErrorIf(!p.mayBeCreated("Namespace"))
			p.Report(severity, asked.Namespace.At, "%s has no namespace %q, so nothing can be created", c.Title(), c.Namespace).
				WithRemedy("`kubectl get namespaces` lists them, and `kubectl create namespace %s` adds it", c.Namespace)
		}
		return
	}
	if asked.Queue.Known() && c.NoKueue {
		p.Warn(asked.Queue.At, "%s has no Kueue, so the job starts without queueing", c.Title()).WithRemedy("leave the queue out")
	}
	p.MustExist(asked.Queue, "LocalQueue", c.Queues, !p.mayBeCreated("LocalQueue"))
	if c.Claims != nil {
		p.claims()
	}
}

func (p pass) claims() {
	c := p.facts
	known := append([]string{}, slices.Sorted(maps.Keys(c.Claims))...)
	for _, role := range p.Roles {
		for _, claim := range PodOf(&role).Claims {
			p.MustExist(claim, "PersistentVolumeClaim", known, p.Launching)
		}
	}
	claim, _ := Staging(p.Group)
	if p.isManifest() || !p.isFirst() || !claim.Known() {
		return
	}
	p.MustExist(claim, "PersistentVolumeClaim", known, true)
	modes := c.Claims[claim.V]
	nodes, _ := cluster.Count(c.Nodes)
	isAlone := len(p.Group.Jobs) == 1 && p.Job.Width()*p.Primary().Request.Nodes == 1
	onOneNode := nodes == 1 && !slices.Contains(modes, "ReadWriteOncePod")
	if modes != nil && !slices.Contains(modes, "ReadWriteMany") && !isAlone && !onOneNode {
		p.Warn(claim.At, "claim %s is %s, so pods on other nodes wait for the one that has it", claim.V, prose.And(modes)).
			WithRemedy("use a claim that is ReadWriteMany")
	}
}

// Staging reads a group's staging folder, if that is written as pvc://CLAIM or pvc://CLAIM/FOLDER.
func Staging(g *job.Group) (claim job.Value[string], folder string) {
	rest, ok := strings.CutPrefix(g.Staging.V, "pvc://")
	if !ok {
		return claim, ""
	}
	name, folder, _ := strings.Cut(rest, "/")
	return job.Write(name, g.Staging.At), folder
}

func (p pass) nodes() {
	if !p.Failed(p.Job, PodFitRule) {
		p.CheckNodes()
	}
}

func (p pass) limits() {
	p.CheckLimits()
	if n := p.Job.Native.Get("spec", "backoffLimitPerIndex"); n != nil && !field.IsPlaceholder(n) && !p.facts.RetriesByIndex() {
		p.Warn(n.At, "Kubernetes %s drops backoffLimitPerIndex, so all the indexes share their retries", p.facts.Version).
			WithRemedy("use backoffLimit, or a cluster of 1.29 or later")
	}
}

func (p pass) quota() {
	severity := check.ErrorIf(p.facts.Autoscaler != GKEAutoscaler) // Autopilot fills in what is not stated
	for _, role := range p.Roles {
		for _, b := range cluster.Tightest(role.Bounds, cluster.Unstated) {
			f := p.Report(severity, b.At.Or(p.Job.At),
				"%s counts %s, which the container does not state and no LimitRange fills in, so its pods are refused", b.Owner, b.Key)
			name := b.Key[strings.LastIndex(b.Key, ".")+1:]
			if p.isManifest() {
				f.WithRemedy("set %s under each container's resources.limits", name)
			} else {
				f.WithRemedy("set %s under resources", strings.Replace(name, "cpu", "cpus", 1))
			}
		}
	}
	p.CheckQuota()
}

// rights holds a manifest that is only checked to what kubectl would need.
func (p pass) rights() {
	if !p.isFirst() {
		return
	}
	c := p.facts
	needsService := slices.ContainsFunc(p.Group.Jobs, func(j *job.Job) bool { return j.Pools[0].NodeCount() > 1 })
	var lacking []string
	var grant string
	for _, right := range Rights() {
		verbs, isService := c.Lacks(right), right.Resource == "services"
		switch {
		case len(verbs) == 0 || isService && !needsService:
		case !p.IsForGonogo() && (right.Resource != "jobs" || verbs[0] != "create"):
		case right.Loss == "" || isService:
			lacking = append(lacking, strings.Join(verbs, "/")+" "+right.Resource)
			grant = cmp.Or(grant, c.Grant(right))
		case len(lacking) == 0:
			p.Warn(p.Job.At, "you may not %s %s in namespace %s, so %s", verbs[0], right.Resource, c.Namespace, right.Loss).
				WithRemedy("ask for `%s`", c.Grant(right))
		}
	}
	if len(lacking) > 0 {
		at := p.Job.Cluster.Namespace.At.Or(p.Job.At)
		p.Fail(at, "you may not %s in namespace %s, so the job cannot be run", prose.Or(lacking), cmp.Or(c.Namespace, "default")).
			WithRemedy("use another namespace, or ask for `%s`; `gonogo doctor --engine kubernetes` has the command for each", grant)
	}
}

// notHonoured holds another tool's request to the engine only when gonogo is to run it.
func (p pass) notHonoured() {
	j := p.Job
	if p.isManifest() {
		p.manifest()
		return
	}
	if !p.RunsOwnWork() {
		return
	}
	switch {
	case !j.Image.Given():
		p.Fail(j.At, "%s names no image, and a pod needs one", j.Name).WithRemedy("add image, or pass --image")
	case !j.Script.Given() && len(j.Inputs)+len(j.Outputs) > 0:
		p.Fail(j.Image.At, "an image's own entry point runs without gonogo's launcher, which inputs and outputs need").
			WithRemedy("write its command under run")
	}
	p.staging()
	if name := p.Group.ServiceAccount; p.isFirst() && name.Known() && strings.Contains(name.V, "@") {
		p.Fail(name.At, "a pod runs as a Kubernetes ServiceAccount, and this is one of Google's").
			WithRemedy("name the ServiceAccount that Workload Identity binds to it")
	}
	res, selector := p.Primary().Option, PodOf(p.Primary()).NodeSelector()
	// A cloud bills for the nodes, so a lost discount is more than a field without meaning.
	spot, _ := p.facts.spotLabel()
	if mode := res.Purchase(); mode != job.OnDemand && mode != job.Reservation && (mode != job.Spot || spot == "") {
		p.Warn(res.Mode.At.Or(j.At), "gonogo knows of no %s nodes in this cluster, so the job runs on ordinary ones, at their price", mode).
			WithRemedy("leave it out, or have the cluster start such a node and pull its account again")
	}
	p.NoteUnused(map[string]bool{
		"machine": true, "staging": true, "service_account": true, "labels": true,
		"the purchase mode": res.Purchase() != job.Reservation,
		"regions":           selector[regionLabel]+selector[zoneLabel] != "",
	})
}

// manifest reports what a run leaves out. In a check that is only a note, as kubectl may be what applies the file.
func (p pass) manifest() {
	for _, other := range p.Job.Cluster.Objects {
		switch {
		case !p.Launching:
			p.Report(check.Note, other.At, "`gonogo run` creates only the Job, and not this %s", other.Kind).
				WithRemedy("create it with `kubectl apply`")
		case other.IsWorkload:
			p.Fail(other.At, "gonogo creates only the Job, so this %s would never start", other.Kind).
				WithRemedy("move it to a file of its own, and create it with `kubectl apply`")
		default:
			p.Warn(other.At, "gonogo creates only the Job, and not this %s", other.Kind).WithRemedy("create it first with `kubectl apply`")
		}
	}
	if kind := p.Job.Native.Get("kind"); kind.String() == "CronJob" && p.Launching {
		p.Fail(kind.At, "gonogo runs a job once, and a CronJob has a schedule").
			WithRemedy("create it with kubectl, or run its jobTemplate as a Job")
	}
}

var dnsName = lazyregexp.New(`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`)

func (p pass) staging() {
	staging := p.Group.Staging
	claim, _ := Staging(p.Group)
	if isSpot := p.Job.Pools[0].Options[0].Purchase() == job.Spot; !claim.Given() && (p.Job.Companion || isSpot) {
		p.Report(check.Note, p.Job.At,
			"without a claim, gonogo carries the checkpoint and shared folders between pods about once a minute, and only while it supervises").
			WithRemedy("set staging: pvc://CLAIM to have them on a volume")
	}
	switch {
	case !p.isFirst():
	case claim.Known() && (!dnsName().MatchString(claim.V) || slices.Contains(strings.Split(staging.V, "/"), "..")):
		p.Fail(claim.At, "%s is no folder on a claim", staging.V).WithRemedy("write pvc://CLAIM or pvc://CLAIM/FOLDER")
	case !claim.Known() && staging.Known():
		p.Warn(staging.At, "pods keep nothing in %s, so checkpoints outlast a pod only while gonogo supervises", staging.V).
			WithRemedy("write pvc://CLAIM, or leave staging out")
	}
}
