package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

func clusterNames(s seating) {
	if s.Job.Engine == job.Slurm {
		s.slurmNames()
		return
	}
	c, asked, isFirst := s.Cluster, s.Job.Cluster, s.Job == s.Group.Jobs[0]
	if c.NoNamespace {
		if isFirst {
			s.Report(ErrorIf(asked.Pod == nil || s.Launching || !hasNeighbour(asked.Pod, "Namespace")), asked.Namespace.At, "%s has no namespace %q, so nothing can be created", c.Title(), c.Namespace).
				WithRemedy("`kubectl get namespaces` lists them, and `kubectl create namespace %s` adds it", c.Namespace)
		}
		return
	}
	if asked.Queue.Known() && c.NoKueue {
		s.Warn(asked.Queue.At, "%s has no Kueue, so the job starts without queueing", c.Title()).WithRemedy("leave the queue out")
	}
	s.mustExist(asked.Queue, "LocalQueue", c.Queues, asked.Pod == nil || s.Launching || !hasNeighbour(asked.Pod, "LocalQueue"))
	claims := slices.Sorted(maps.Keys(c.Claims))
	if c.Claims != nil && claims == nil {
		claims = []string{}
	}
	if asked.Pod != nil {
		for _, claim := range asked.Pod.Claims {
			s.mustExist(claim, "PersistentVolumeClaim", claims, s.Launching)
		}
	} else if claim := stagingClaim(s.Group); isFirst && claim.Known() {
		s.mustExist(claim, "PersistentVolumeClaim", claims, true)
		isAlone := len(s.Group.Jobs) == 1 && s.Job.Width()*s.Demand.Nodes == 1
		modes := c.Claims[claim.V]
		onOneNode := len(c.Nodes) == 1 && c.Nodes[0].Number() == 1 && !slices.Contains(modes, "ReadWriteOncePod")
		if modes != nil && !slices.Contains(modes, "ReadWriteMany") && !isAlone && !onOneNode {
			s.Warn(claim.At, "claim %s is %s, so pods on other nodes wait for the one that has it", claim.V, prose.And(modes)).WithRemedy("use a claim that is ReadWriteMany")
		}
	}
}

func hasNeighbour(pod *job.Pod, kind string) bool {
	return slices.ContainsFunc(pod.Neighbours, func(other job.Neighbour) bool { return other.Kind == kind })
}

func stagingClaim(g *job.Group) job.Value[string] {
	rest, ok := strings.CutPrefix(g.Staging.V, job.ClaimScheme)
	if !ok {
		return job.Value[string]{}
	}
	claim, _, _ := strings.Cut(rest, "/")
	return job.Write(claim, g.Staging.At)
}

// mustExist passes any name where the list is nil, and so not known.
func (s seating) mustExist(name job.Value[string], what string, known []string, certain bool) {
	if !name.Known() || known == nil || slices.Contains(known, name.V) {
		return
	}
	f := s.Report(ErrorIf(certain), name.At.Or(s.Job.At), "%s has no %s %q, so the job never starts", s.Cluster.Title(), what, name.V)
	if f.WithRemedy("there is none; leave it out, or have it created"); len(known) > 0 {
		f.Remedy = cmp.Or(suggest.Hint(name.V, known), "there are "+prose.Some(known, 8))
	}
	f.Change(name, suggest.Closest(name.V, known))
}

func namesOf[T any](items []T, name func(T) []string) (names []string) {
	if items != nil {
		names = []string{}
	}
	for _, item := range items {
		names = append(names, name(item)...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (s seating) slurmNames() {
	c, asked := s.Cluster, s.Job.Cluster
	certain := len(c.Plugins) == 0
	partitions := namesOf(c.Partitions, func(p account.Partition) []string { return []string{p.Name} })
	for name := range strings.SplitSeq(asked.Partition.V, ",") {
		s.mustExist(job.Convert(asked.Partition, func(string) string { return name }), "partition", partitions, certain)
	}
	if script := asked.Allocation; script != nil && !script.Open && !asked.Partition.Given() && c.Partitions != nil && c.Partition("") == nil && certain {
		f := s.Fail(s.Job.At, "the script names no partition, and %s has no default one, so it is refused", c.Title())
		f.WithRemedy("pass one to sbatch")
		s.offerPartitions(f)
	}
	s.mustExist(job.Convert(asked.Account, strings.ToLower), "account of yours called", namesOf(c.Associations, func(a account.Association) []string { return []string{strings.ToLower(a.Account)} }), certain)
	s.mustExist(job.Convert(asked.QOS, strings.ToLower), "QOS", namesOf(c.QOS, func(q account.QOS) []string { return []string{strings.ToLower(q.Name)} }), certain)
	for _, feature := range plan.Features(asked.Constraint.V) {
		s.mustExist(job.Write(feature, asked.Constraint.At), "node with the feature", namesOf(c.Nodes, func(n account.Node) []string { return n.Features }), certain)
	}
}

func clusterAccess(s seating) {
	if s.Job.Engine == job.Kubernetes {
		s.rights()
		return
	}
	if s.Bar == plan.NoBar || s.Failed(s.Job, "spec/cluster-name") {
		return
	}
	asked, severity := s.Job.Cluster, ErrorIf(len(s.Cluster.Plugins) == 0)
	at := asked.Partition.At.Or(s.Job.At)
	var f *Finding
	switch s.Bar {
	case plan.ClosedPartition:
		f = s.Report(severity, at, "partition %s is closed to your groups, so the job is refused", s.Partition.Name)
	case plan.NoAssociation:
		f = s.Report(severity, asked.Account.At, "you may not charge %s in partition %s, so the job is refused", asked.Account.V, s.Partition.Name)
	case plan.DeniedAccount:
		// Newer versions also admit the accounts below those that are listed.
		f = s.Warn(at, "partition %s does not list account %s among those that it admits, so the job probably never starts", s.Partition.Name, s.Association.Account)
	case plan.DeniedQOS:
		f = s.Report(severity, asked.QOS.At.Or(at), "partition %s does not admit QOS %s, so the job never starts", s.Partition.Name, s.QOS.Name)
		if allowed := s.Partition.AllowQOS; len(allowed) > 0 {
			f.WithRemedy("use QOS %s", prose.Or(allowed))
		}
	default:
		f = s.Report(severity, asked.QOS.At, "your account %s may not use QOS %s, so the job is refused", s.Association.Account, asked.QOS.V)
		f.WithRemedy("use %s", prose.Or(s.Association.QOS))
		for _, other := range s.Cluster.Associations {
			if account.Among(other.QOS, asked.QOS.V) {
				f.WithRemedy("use %s, or charge account %s", prose.Or(s.Association.QOS), other.Account)
			}
		}
	}
	f.Remedy = cmp.Or(f.Remedy, "ask the cluster's administrator for access")
	s.offerPartitions(f)
}

// rights holds a manifest that is only checked to what kubectl would need.
func (s seating) rights() {
	if s.Job != s.Group.Jobs[0] {
		return
	}
	c := s.Cluster
	hasNodes := slices.ContainsFunc(s.Group.Jobs, func(j *job.Job) bool { return j.Pools[0].NodeCount() > 1 })
	isOurs := s.Launching || s.Group.Format == job.GonogoFormat
	var lacking []string
	var first account.Right
	for _, right := range account.Rights() {
		switch verbs := c.Lacks(right); {
		case len(verbs) == 0 || !isOurs && (right.Resource != "jobs" || verbs[0] != "create") || right.Resource == "services" && !hasNodes:
		case right.Loss == "" || right.Resource == "services":
			if lacking = append(lacking, strings.Join(verbs, "/")+" "+right.Resource); len(lacking) == 1 {
				first = right
			}
		case len(lacking) == 0:
			s.Warn(s.Job.At, "you may not %s %s in namespace %s, so %s", verbs[0], right.Resource, c.Namespace, right.Loss).WithRemedy("ask for `%s`", c.Grant(right))
		}
	}
	if len(lacking) > 0 {
		s.Fail(s.Job.Cluster.Namespace.At.Or(s.Job.At), "you may not %s in namespace %s, so the job cannot be run", prose.Or(lacking), cmp.Or(c.Namespace, "default")).
			WithRemedy("use another namespace, or ask for `%s`; `gonogo doctor --engine kubernetes` has the command for each", c.Grant(first))
	}
}
