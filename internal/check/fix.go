package check

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/offer"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Fix is edits that may mend a finding. None is offered before the edited file has been checked again.
type Fix struct {
	Summary string
	Edits   []source.Edit
	// Renames is the name that the edits replace, if other text may refer to it.
	Renames string
	// Risk is a harm that cannot be seen in the edited request, worded as what follows "it".
	Risk string
	// Abroad marks a move to a country that the request does not name. It is known to be unsafe without a trial.
	Abroad bool
}

// Group returns what was checked.
func (r Result) Group() *job.Group { return r.pass.Group }

// Breaks reports whether one alternative of a pool, taken alone, breaks a rule.
func (r Result) Breaks(option *job.Resources, rule string) bool {
	for _, pool := range r.pass.pools {
		for _, a := range pool.alternatives {
			if a.Resources == option {
				return slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Rule == rule })
			}
		}
	}
	return false
}

// Buckets yields those of a job that a live check has found, with their names.
func (r Result) Buckets(j *job.Job) iter.Seq2[string, account.Bucket] {
	return func(yield func(string, account.Bucket) bool) {
		if r.pass.Live == nil {
			return
		}
		for _, name := range bucketsOf(r.pass.Group, j) {
			if bucket := r.pass.Live.Buckets[name.Value].Value; bucket.Exists && !yield(name.Value, bucket) {
				return
			}
		}
	}
}

// AddFix adds a candidate, unless one of its edits cannot be made.
func (f *Finding) AddFix(summary string, edits ...source.Edit) {
	if len(edits) > 0 && !slices.ContainsFunc(edits, func(e source.Edit) bool { return e.At.IsZero() }) {
		f.Fixes = append(f.Fixes, Fix{Summary: summary, Edits: edits})
	}
}

// Change offers to write another value in place of one.
func (f *Finding) Change(v job.Value[string], to string) {
	if to != "" {
		f.AddFix(v.V+" becomes "+to, SetText(v, to))
	}
}

// Rewrite is change for a node of the native document.
func (f *Finding) Rewrite(n *source.Node, to string) { f.Change(job.Write(n.Text, n.At), to) }

// Rename is rewrite for a name.
func (f *Finding) Rename(n *source.Node, to string) {
	if edit := n.At.Replace(n.Text, to); to != "" && !edit.At.IsZero() {
		f.Fixes = append(f.Fixes, Fix{Summary: n.Text + " becomes " + to, Edits: []source.Edit{edit}, Renames: n.Text})
	}
}

func SetText(v job.Value[string], to string) source.Edit {
	if v.Flag != "" {
		return v.At.Append(" " + v.Flag + " " + to)
	}
	return v.At.Replace(v.V, to)
}

func SetNumber(v job.Value[float64], to float64) source.Edit {
	return v.At.Replace(prose.Number(v.V), prose.Number(to))
}

// fixHardware offers the request with a model of accelerator on other machines, never with fewer GPUs or vCPUs than it has.
// It tries the named machine first, then others, and then more GPUs. Last comes a machine with less memory.
func (a *alternative) fixHardware(f *Finding, model *offering.Accelerator) {
	counts := []float64{a.Number}
	if model != nil && !model.TPU {
		counts = slices.DeleteFunc(slices.Clone(model.Counts), func(n float64) bool { return n < a.Number })
	}
	var lessMemory []*offer.Offer
	for _, count := range counts {
		changed := &alternative{Request: a.With(func(res *job.Resources) {
			if model != nil {
				res.Accelerator, res.Count = job.Write(model.Name, res.At), job.Write(count, res.At)
			}
		})}
		o := changed.cheapest(func(*job.Resources) {})
		if o == nil && a.Type != nil {
			o = changed.noSmaller(a.Type.VCPUs)
		}
		switch {
		case o == nil:
		case a.Type != nil && o.Machine.MemoryGiB < a.Type.MemoryGiB:
			lessMemory = append(lessMemory, o)
		default:
			a.fixTo(f, o)
		}
	}
	if len(lessMemory) > 0 {
		a.fixTo(f, slices.MaxFunc(lessMemory, func(x, y *offer.Offer) int { return cmp.Compare(x.Machine.MemoryGiB, y.Machine.MemoryGiB) }))
	}
}

func (a *alternative) fixTo(f *Finding, o *offer.Offer) {
	var edits []source.Edit
	var changes []string
	if a.Type != nil && o.Machine.Name != a.Type.Name {
		edits, changes = append(edits, SetText(a.Machine, o.Machine.Name)), append(changes, a.Type.Name+" becomes "+o.Machine.Name)
	}
	if a.Accelerator.Known() && o.Accelerator != nil && (o.Accelerator != a.Model || o.Count != a.Number) {
		name, count := a.Accelerator.V, prose.Number(o.Count)
		if o.Accelerator != a.Model {
			name = a.spelling(o.Accelerator)
		}
		switch countEdit := SetNumber(a.Count, o.Count); {
		case a.Count.At == a.Accelerator.At && strings.Contains(a.Accelerator.At.Text(), ":"):
			edits = append(edits, a.Accelerator.At.Replace(a.Accelerator.V+":"+prose.Number(a.Number), name+":"+count))
		case o.Count == a.Number:
			edits = append(edits, SetText(a.Accelerator, name))
		case a.Naming == job.AnyName && (a.Count.At == a.Accelerator.At || !a.Count.Given()):
			edits = append(edits, SetText(a.Accelerator, name+":"+count))
		default:
			edits = append(edits, SetText(a.Accelerator, name), countEdit)
		}
		changes = append(changes, a.accelerators()+" becomes "+count+" "+o.Accelerator.String())
	}
	f.AddFix(strings.Join(changes, ", and "), edits...)
}

// fixLocation offers to move to each of some regions or zones.
func (a *alternative) fixLocation(f *Finding, from job.Value[string], places []string) {
	for _, to := range places {
		// SkyPilot's infra may name the region ahead of the zone.
		before, _ := a.Catalog.Locate(from.V)
		after, _ := a.Catalog.Locate(to)
		first := len(f.Fixes)
		if before != nil && after != nil {
			f.AddFix(from.V+" becomes "+to, from.At.Replace(before.Name+"/"+from.V, after.Name+"/"+to))
		}
		f.Change(from, to)
		isHome := func(named job.Value[string]) bool {
			return a.Catalog.Jurisdiction(named.V) == a.Catalog.Jurisdiction(to)
		}
		for i := range f.Fixes[first:] {
			f.Fixes[first+i].Abroad = !a.Anywhere() && !slices.ContainsFunc(a.Named, isHome)
		}
	}
}
