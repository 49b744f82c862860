package check

import (
	"iter"
	"slices"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Fix is edits that may resolve a finding. None is offered before the edited file has been checked again.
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
func (r Evaluation) Group() *job.Group { return r.pass.Group }

// Breaks reports whether one alternative of a pool, taken alone, breaks a rule.
func (r Evaluation) Breaks(option *job.Resources, rule string) bool {
	return slices.ContainsFunc(slices.Concat(r.pass.pools...), func(a *Alternative) bool {
		return a.Resources == option && slices.ContainsFunc(a.findings, func(f Finding) bool { return f.Rule == rule })
	})
}

// Buckets yields those of a job that a live check has found, with their names.
func (r Evaluation) Buckets(j *job.Job) iter.Seq2[string, account.Bucket] {
	return func(yield func(string, account.Bucket) bool) {
		if r.pass.Live == nil {
			return
		}
		for _, name := range r.pass.Live.BucketsOf[j.Name] {
			if bucket := r.pass.Live.Buckets[name].Value; bucket.Exists && !yield(name, bucket) {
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

// Move offers to move a request to each of some regions or zones.
func (f *Finding) Move(r *offering.Request, from job.Value[string], places []string) {
	for _, to := range places {
		// SkyPilot's infra may name the region ahead of the zone.
		before, _ := r.Catalog.Locate(from.V)
		after, _ := r.Catalog.Locate(to)
		first := len(f.Fixes)
		if before != nil && after != nil {
			f.AddFix(from.V+" becomes "+to, from.At.Replace(before.Name+"/"+from.V, after.Name+"/"+to))
		}
		f.Change(from, to)
		isHome := func(named job.Value[string]) bool {
			return r.Catalog.Jurisdiction(named.V) == r.Catalog.Jurisdiction(to)
		}
		for i := range f.Fixes[first:] {
			f.Fixes[first+i].Abroad = !r.Anywhere() && !slices.ContainsFunc(r.Named, isHome)
		}
	}
}
