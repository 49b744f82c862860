package check

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// KnowsCluster reports whether a job is for a cluster that has been read.
func (f Facts) KnowsCluster(j *job.Job) bool {
	return f.Cluster != nil && f.Cluster.About().Engine == j.Engine
}

// ClusterOf returns that of a job for a cluster. It knows nothing unless it has been read.
func (f Facts) ClusterOf(j *job.Job) cluster.Cluster {
	if f.KnowsCluster(j) {
		return f.Cluster
	}
	return f.Accounts.Engines[j.Engine]()
}

func (p *Pass) fit(j *job.Job) cluster.JobFit {
	if _, ok := p.fits[j]; !ok {
		p.fits[j] = cluster.FitJob(p.ClusterOf(j), p.Catalog, j)
	}
	return p.fits[j]
}

// Fit returns how a job for a cluster stands there, as it was checked.
func (r Evaluation) Fit(j *job.Job) cluster.JobFit { return r.pass.fit(j) }

// Failed reports whether the job has an error from one of some rules, or from any.
func (p *Pass) Failed(j *job.Job, rules ...string) bool {
	return slices.ContainsFunc(p.findings, func(f Finding) bool {
		isAsked := len(rules) == 0 || slices.Contains(rules, f.Rule)
		return f.Severity == Error && (f.Job == j.Name || f.Job == "") && !p.Ignores(f.Rule) && isAsked
	})
}

// ClusterPass is the check of one job against its cluster. An engine's rules call its methods for what holds on any cluster.
type ClusterPass struct {
	*Pass
	cluster.JobFit
	// Doubtful means that the cluster may change the job as it is submitted, so that what does not fit is only a warning.
	Doubtful bool
	// Suggest may add another way to a finding's remedy.
	Suggest func(*Finding)

	info        *cluster.Info
	consequence string
}

// OnCluster starts the check of a job. consequence says what a broken limit does to it, as in "so its pods are refused".
func (p *Pass) OnCluster(j *job.Job, consequence string) ClusterPass {
	return ClusterPass{Pass: p, JobFit: p.fit(j), Suggest: func(*Finding) {}, info: p.ClusterOf(j).About(), consequence: consequence}
}

// ClusterTests are an engine's for the rules on clusters. P is its own check of one job, which Start begins.
type ClusterTests[P any] struct {
	Start                                            func(*Pass, *job.Job) P
	Names, Nodes, Limits, Quota, Access, NotHonoured func(P)
}

// Rules runs all but NotHonoured only on a cluster that has been read.
func (t ClusterTests[P]) Rules() []Rule {
	ifKnown := func(id string, test func(P)) Rule {
		return Rule{ID: id, Job: func(p *Pass, j *job.Job) {
			if p.KnowsCluster(j) {
				test(t.Start(p, j))
			}
		}}
	}
	return []Rule{
		ifKnown(cluster.NameRule, t.Names), ifKnown(cluster.FitRule, t.Nodes), ifKnown(cluster.LimitRule, t.Limits),
		ifKnown(cluster.QuotaRule, t.Quota), ifKnown(cluster.AccessRule, t.Access),
		{ID: NotHonouredRule, Job: func(p *Pass, j *job.Job) { t.NotHonoured(t.Start(p, j)) }},
	}
}

// togetherSeverity is that of roles which fit only one by one. Where they have other ways to fit, another mix might do.
func (p ClusterPass) togetherSeverity() Severity {
	return ErrorIf(!p.Doubtful && (len(p.Roles) == 1 || len(p.Others) == 0))
}

// MustExist reports a name that the cluster does not have. It passes any where the list is nil, and so not known.
func (p ClusterPass) MustExist(name job.Value[string], what string, known []string, certain bool) {
	if !name.Known() || known == nil || slices.Contains(known, name.V) {
		return
	}
	f := p.Report(ErrorIf(certain), name.At.Or(p.Job.At), "%s has no %s %q, so the job never starts", p.info.Title(), what, name.V)
	f.Remedy = "there is none; leave it out, or have it created"
	if len(known) > 0 {
		f.Remedy = cmp.Or(suggest.Hint(name.V, known), "there are "+prose.Some(known, 8))
	}
	f.Change(name, suggest.Closest(name.V, known))
}

// CheckNodes reports the roles that no node can hold, or that have to wait for one.
func (p ClusterPass) CheckNodes() {
	if p.Failed(p.Job, cluster.NameRule) {
		return
	}
	for _, role := range p.Roles {
		if role.Mismatch != nil {
			p.mismatch(role.Mismatch, ErrorIf(!p.Doubtful))
		} else if role.Fits() {
			p.waits(&role)
		}
	}
	if overflow := p.Overflow(); overflow != nil {
		p.mismatch(overflow, p.togetherSeverity())
	}
}

func (p ClusterPass) mismatch(m *cluster.Mismatch, severity Severity) {
	outcome := "never starts"
	switch autoscaler := p.info.Autoscaler; autoscaler {
	case "":
	case cluster.UnknownAutoscaler:
		severity, outcome = Warning, "stays pending unless an autoscaler adds such a node"
	default:
		severity, outcome = Warning, "waits for "+autoscaler+" to add such a node, if it can"
	}
	f := p.Report(severity, m.At.Or(p.Job.At), "%s, so the job %s", m.Message, outcome)
	f.Remedy = m.Remedy
	p.Suggest(f)
}

func (p ClusterPass) waits(role *cluster.Fit) {
	at, nodes := role.Option.Span(), cluster.NodeNames(role.Nodes...)
	switch {
	case role.Paused: // the engine says why
	case role.Down():
		p.Warn(at, "too few of the nodes that can hold %s are up (%s), so the job waits until they return", role.Subject(), nodes).
			WithRemedy("wait, or ask the cluster's administrator")
	case role.Busy():
		p.Warn(at, "the nodes that can hold %s (%s) are in use, so the job waits its turn", role.Subject(), nodes).
			WithRemedy("wait, or ask for less")
	}
	if role.AnyModel {
		p.Warn(role.Option.Accelerator.At.Or(at),
			"%s does not say which model its GPUs are, so %s may get another than %s", p.info.Title(), role.Subject(), role.Request.Model).
			WithRemedy("choose the nodes with node_selector or constraint")
	}
}

// CheckLimits reports the limits that a role breaks by itself.
func (p ClusterPass) CheckLimits() {
	for _, role := range p.Roles {
		for _, b := range cluster.Tightest(role.Bounds, cluster.Most, cluster.Least) {
			severity := ErrorIf(!p.Doubtful && !b.Doubtful)
			f := p.Report(severity, b.At.Or(p.Job.At), "%s asks for %s, and %s, %s", role.Subject(), b.Amount(b.Need), b, p.consequence)
			f.Remedy = cmp.Or(b.Remedy, "ask for at most "+b.Amount(b.Limit))
			if b.Kind == cluster.Least {
				f.Remedy = "ask for at least " + b.Amount(b.Limit)
			}
			p.Suggest(f)
		}
	}
}

// CheckQuota reports the limits that all of a task's roles share with whatever else runs.
func (p ClusterPass) CheckQuota() {
	for _, b := range cluster.Tightest(p.Shared(), cluster.Shared) {
		f := p.Report(p.togetherSeverity(), b.At.Or(p.Job.At), "a task needs %s, and %s, %s", b.Amount(b.Need), b, p.consequence)
		f.WithRemedy("ask for at most %s, or have %s raised", b.Amount(b.Limit), b.Owner)
		p.Suggest(f)
	}
	if p.Fits() {
		p.sharedQuota()
	}
}

// sharedQuota reports the worst that a quota does to a job of which one task fits.
func (p ClusterPass) sharedQuota() {
	var waits, narrows *cluster.Bound
	j, width := p.Job, float64(p.Job.Width())
	for _, b := range p.Shared() {
		held, companions := p.heldByCompanions(b)
		if beside := (cluster.Bound{Limit: b.Limit, Need: b.Need + held}); beside.Broken() {
			p.Report(p.togetherSeverity(), b.At.Or(j.At),
				"a task needs %s while %s holds %s, and %s, so it never starts", b.Amount(b.Need), prose.And(companions), prose.Number(held), b).
				WithRemedy("ask for less in either, or have %s raised to %s", b.Owner, prose.Number(beside.Need))
			return
		}
		if now := (cluster.Bound{Limit: b.Limit - b.Used, Need: b.Need + held}); now.Broken() {
			waits = &b
		}
		if left := (cluster.Bound{Limit: b.Limit - held, Need: b.Need, Once: b.Once}); left.Times() < width {
			narrows, width = &b, left.Times()
		}
	}
	if b := waits; b != nil {
		p.Warn(b.At.Or(j.At),
			"a task needs %s, and %s, with %s in use, so the job waits for others to end", b.Amount(b.Need), b, prose.Number(b.Used)).
			WithRemedy("wait, or end what is no longer needed")
	} else if b := narrows; b != nil {
		p.Warn(j.Parallelism.At.Or(j.Tasks.At, j.At), "%s, so only %s of the %d tasks run at once", b, prose.Number(width), j.Width()).
			WithRemedy("set the parallelism to %s, or have %s raised", prose.Number(width), b.Owner)
	}
}

// heldByCompanions returns what one task of each companion that is up by then draws on the same limit.
func (p ClusterPass) heldByCompanions(b cluster.Bound) (held float64, names []string) {
	for _, other := range p.Group.Jobs {
		if !other.Companion || p.Job.Companion || len(other.After) > 0 || !p.KnowsCluster(other) {
			continue
		}
		for _, theirs := range p.fit(other).Shared() {
			if theirs.Is(b) && !theirs.Broken() {
				held += theirs.Need
				names = append(names, other.Name)
			}
		}
	}
	return held, names
}

// IsForGonogo reports whether gonogo, and not another tool, is what submits the group.
func (p *Pass) IsForGonogo() bool { return p.Group.Traits.Own || p.Launching }

// RunsOwnWork reports whether gonogo makes the requests for the group's tasks, as against passing on one that is written already.
func (p *Pass) RunsOwnWork() bool { return p.Group.IsPortable() && p.IsForGonogo() }

func notHonouredOnCluster(p *Pass, j *job.Job) {
	g := p.Group
	if p.RunsOwnWork() {
		for _, option := range j.Pools[0].Options {
			if cluster.IsTPU(p.Catalog, option.Accelerator.V) {
				p.Fail(option.Accelerator.At, "gonogo does not ask a cluster for TPUs").
					WithRemedy("use a GPU, another engine, or a Job manifest with the TPU's selectors")
			} else if n := option.Count.V; n != math.Trunc(n) {
				p.Warn(option.Count.At, "a cluster gives out whole GPUs, so a task gets %s", prose.Number(math.Ceil(n))).
					WithRemedy("ask for whole ones")
			}
		}
	}
	if g.Budget.Known() && !j.Rate.Given() {
		// With no rate at all, the run is refused.
		isEmpty := !g.WarnOnBudget && !slices.ContainsFunc(g.Jobs, func(other *job.Job) bool { return other.Rate.Given() })
		p.Report(ErrorIf(isEmpty && p.Launching), g.Budget.At,
			"a cluster has no list price, so %s counts for nothing against the budget", j.Name).
			WithRemedy("set rate to the dollars that a task costs an hour")
	}
}

// NoteUnused notes the fields that describe a machine which the cluster does not create, but for those that the engine uses.
func (p ClusterPass) NoteUnused(uses map[string]bool) {
	var names []string
	var at source.Span
	add := func(name string, written source.Span, isLost bool) {
		if isLost && !uses[name] && !written.IsZero() {
			names = append(names, name)
			at = at.Or(written)
		}
	}
	g, res := p.Group, p.Primary().Option
	isFirst := p.Job == g.Jobs[0]
	add("machine", res.Machine.At, res.Machine.Stated())
	add("the purchase mode", res.Mode.At, res.Purchase() != job.OnDemand)
	for _, disk := range res.Disks {
		add("disk", disk.GiB.At, disk.GiB.Stated() && p.Primary().Request.DiskGiB == 0)
		add("disk_type", disk.Type.At, disk.Type.Stated())
	}
	if len(res.Locations) > 0 && res.Cloud == "" {
		add("regions", res.Locations[0].At, isFirst)
	}
	add("spot_attempts", p.Job.SpotAttempts.At, true)
	add("staging", g.Staging.At, isFirst)
	add("service_account", g.ServiceAccount.At, isFirst)
	add("the network", g.Network.At.Or(g.Subnetwork.At, g.PublicIP.At), isFirst)
	if len(g.Labels) > 0 {
		add("labels", g.Labels[0].At, isFirst)
	}
	if len(names) > 0 {
		p.Report(Note, at, "the job runs on the cluster's own nodes, where %s can have no effect", prose.And(slices.Compact(names))).
			WithRemedy("leave it out, unless the file is for other engines too")
	}
}

func (p *Pass) uncheckedCluster(j *job.Job) {
	c := p.ClusterOf(j)
	gaps := c.Gaps(p.fit(j))
	switch info := c.About(); {
	case !info.Known():
		p.NotChecked("fit", "the nodes of the %s cluster, its limits and your rights; `gonogo account pull --engine %[1]s` reads them", j.Engine)
	case info.Nodes == nil:
		gaps = slices.Insert(gaps, 0, info.Missing("fit", "the nodes"))
	}
	for _, gap := range gaps {
		p.NotChecked(gap.Area, "%s", gap.Reason)
	}
	if p.KnowsCluster(j) && p.DryRun == nil {
		p.NotChecked("spec", "the cluster's own dry run; `gonogo check --live` asks for it")
	}
}

// dryRun leaves a group with an error alone, as the cluster would only say the same again.
// Nor does it let the refusal of a request that nobody would send pass for a verdict.
func (p *Pass) dryRun() {
	g := p.Group
	isForeign := func(j *job.Job) bool { return j.Engine != g.Jobs[0].Engine || !g.RunsOn(j.Supports) }
	switch {
	case p.DryRun == nil:
	case slices.ContainsFunc(g.Jobs, func(j *job.Job) bool { return p.Failed(j) }):
		p.NotChecked("spec", "the cluster's own dry run, which is made once the errors are fixed")
	case g.Partial || p.hasPlaceholders() || slices.ContainsFunc(g.Jobs, isForeign):
		p.NotChecked("spec", "the cluster's own dry run: %v", cluster.ErrNoDryRun)
	default:
		for i, err := range p.DryRun(Evaluation{pass: p}) {
			if refusal, ok := errors.AsType[cluster.RefusalError](err); ok {
				p.refused(g.Jobs[i], string(refusal))
			} else if err != nil {
				p.NotChecked("spec", "the cluster's own dry run: %v", err)
			}
		}
	}
}

func (p *Pass) refused(j *job.Job, words string) {
	d := p.ClusterOf(j).Diagnose(words, p.fit(j), p.Launching)
	p.job, p.rule = j.Name, d.Rule
	isSameRule := func(f Finding) bool { return f.Job == j.Name && f.Rule == d.Rule }
	switch {
	case d.Untried != "":
		p.NotChecked("spec", "a dry run of %s: %s", d.Untried, words)
	case !d.Temporary:
		p.findings = slices.DeleteFunc(p.findings, isSameRule)
		p.Fail(j.At, "the cluster refuses the job in a dry run: %s", words).WithRemedy("%s", d.Remedy)
	case !slices.ContainsFunc(p.findings, isSameRule):
		p.Warn(j.At, "the cluster would not take the job just now: %s", words).WithRemedy("wait, or check again once that has changed")
	}
}
