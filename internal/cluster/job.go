package cluster

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// JobFit is how a job stands on a cluster.
type JobFit struct {
	Job *job.Job
	// Roles has the best fit of each of the job's pools.
	Roles []Fit
	// Others are the fits that work too.
	Others []Fit
}

// FitJob tries every way in which each role of a job could go to a cluster.
func FitJob(c Cluster, catalog offering.Catalog, j *job.Job) JobFit {
	fit := JobFit{Job: j}
	for _, pool := range j.Pools {
		options := pool.Options
		if pool.Pod != nil {
			options = options[:1] // the others are only the machines that its nodes could be
		}
		var all []Fit
		for _, option := range options {
			all = append(all, c.Fits(Fit{
				Catalog: catalog, Cluster: c.About(), Where: c.About().Title(),
				Job: j, Pool: pool, Option: option, Request: newRequest(catalog, pool, option),
			})...)
		}
		slices.SortStableFunc(all, compare)
		fit.Roles = append(fit.Roles, all[0])
		fit.Others = append(fit.Others, slices.DeleteFunc(all[1:], func(f Fit) bool { return !f.Fits() })...)
	}
	return fit
}

// Primary returns the fit of the first role, which is the only one in most jobs.
func (j JobFit) Primary() *Fit { return &j.Roles[0] }

// RolesFit reports whether each role could start if it were alone.
func (j JobFit) RolesFit() bool {
	return !slices.ContainsFunc(j.Roles, func(f Fit) bool { return !f.Fits() })
}

// Fits reports whether a task can ever start, with all its roles.
func (j JobFit) Fits() bool {
	return j.RolesFit() && j.Overflow() == nil && !slices.ContainsFunc(j.Shared(), Bound.Broken)
}

// phases returns the sets of roles that run at once.
func (j JobFit) phases() (all [][]Fit) {
	byPhase := map[int][]Fit{}
	for _, f := range j.Roles {
		byPhase[f.Pool.Phase] = append(byPhase[f.Pool.Phase], f)
	}
	for _, phase := range slices.Sorted(maps.Keys(byPhase)) {
		all = append(all, byPhase[phase])
	}
	return all
}

// Shared returns the most that a task draws on each shared limit at any one time.
func (j JobFit) Shared() (peak []Bound) {
	for _, roles := range j.phases() {
		var sums []Bound
		for _, f := range roles {
			sums = merge(sums, f.Bounds, func(a, b float64) float64 { return a + b })
		}
		peak = merge(peak, sums, math.Max)
	}
	return peak
}

// merge adds shared bounds to a list, and joins the needs of those that it has already.
func merge(all, more []Bound, join func(a, b float64) float64) []Bound {
	known := len(all)
	for _, b := range more {
		switch i := slices.IndexFunc(all[:known], b.Is); {
		case b.Kind != Shared:
		case i < 0:
			all = append(all, b)
		case !b.Once:
			all[i].Need = join(all[i].Need, b.Need)
		}
	}
	return all
}

// demand is one amount that roles which run at once need of the nodes that they share.
type demand struct {
	roles     []Fit
	name      string
	need, has float64
}

// demands returns those on each role's nodes, and on all the nodes of a phase. A role counts only if it can go nowhere else,
// so a demand for more than there is proves that the job does not fit, though a job without one may still not pack.
func (j JobFit) demands() (all []demand) {
	for _, roles := range slices.DeleteFunc(j.phases(), func(roles []Fit) bool { return len(roles) < 2 }) {
		var every []Node
		for _, f := range roles {
			every = append(every, outside(f.Nodes, every)...)
			all = append(all, demandsOn(f.Nodes, roles)...)
		}
		all = append(all, demandsOn(every, roles)...)
	}
	return all
}

func outside(nodes, others []Node) []Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool {
		return slices.ContainsFunc(others, func(other Node) bool { return reflect.DeepEqual(n, other) })
	})
}

func demandsOn(nodes []Node, roles []Fit) (all []demand) {
	roles = slices.DeleteFunc(slices.Clone(roles), func(f Fit) bool { return len(f.Nodes) == 0 || len(outside(f.Nodes, nodes)) > 0 })
	if len(roles) < 2 {
		return nil
	}
	for _, f := range roles {
		for _, d := range f.Request.dimensions() {
			if d.device != "" {
				d.name = "of " + d.device // whichever model each role calls it
			}
			i := slices.IndexFunc(all, func(c demand) bool { return c.name == d.name })
			if i < 0 {
				i = len(all)
				all = append(all, demand{roles: roles, name: d.name, has: d.total(nodes)})
			}
			all[i].need += d.need * float64(f.Request.Nodes)
		}
	}
	return all
}

func (d dimension) total(nodes []Node) (sum float64) {
	for _, n := range nodes {
		if d.mayBeUnknown && d.has(n.Capacity) == 0 {
			return math.Inf(1)
		}
		sum += d.has(n.Capacity) * float64(n.Number())
	}
	return sum
}

// Overflow says why roles that each fit the nodes do not fit them together, or returns nil.
func (j JobFit) Overflow() *Mismatch {
	if !j.RolesFit() {
		return nil
	}
	for _, c := range j.demands() {
		if c.need <= c.has+slack {
			continue
		}
		roles := prose.Names(c.roles, func(f Fit) string { return f.Pool.Role })
		message := fmt.Sprintf("roles %s need %s %s at once, and the nodes that suit them in %s have %s",
			prose.And(roles), prose.Number(c.need), c.name, c.roles[0].Where, prose.Number(c.has))
		return &Mismatch{At: c.roles[len(c.roles)-1].Pool.Nodes.At, Message: message, Remedy: "ask for less, or for fewer nodes, in one of them"}
	}
	return nil
}

// AtOnce returns how many tasks the nodes and the limits allow at once, if nobody else is there.
func (j JobFit) AtOnce() int {
	most := float64(j.Job.Width())
	for _, f := range j.Roles {
		if f.Mismatch == nil && len(f.Nodes) > 0 {
			most = min(most, f.places()/float64(f.Request.Nodes))
		}
	}
	for _, c := range j.demands() {
		most = min(most, Bound{Limit: c.has, Need: c.need}.Times())
	}
	for _, b := range j.Shared() {
		most = min(most, b.Times())
	}
	return max(int(most), 1)
}
