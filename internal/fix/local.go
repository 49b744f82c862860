package fix

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// AtOneUse rewrites a fix of a shared variable or anchor so that only one job of a group gets it. It returns false if it cannot.
// A name or a location is never fixed so, as it is shared in order to be the same everywhere.
func (r *Reading) AtOneUse(fix check.Fix, group int, jobName string) (check.Fix, bool) {
	g := r.checked[group].Group()
	j := g.Job(jobName)
	if j == nil || fix.Renames != "" {
		return fix, false
	}
	local := fix
	local.Edits = slices.Clone(fix.Edits)
	named := namedLocations([]change{{before: r.versions()[group][slices.Index(g.Jobs, j)]}})
	for i, edit := range fix.Edits {
		if slices.ContainsFunc(named, edit.At.Overlaps) {
			return fix, false
		}
		if override := overrideMerged(j.Native, edit); !override.At.IsZero() {
			local.Edits[i] = override
		} else if inline := r.inlineVariable(g, edit); !inline.At.IsZero() {
			local.Edits[i] = inline
		}
	}
	return local, !slices.Equal(local.Edits, fix.Edits)
}

// overrideMerged gives a map its own field, in place of an edit to one that it has through a YAML merge key.
func overrideMerged(document *source.Node, edit source.Edit) source.Edit {
	for n := range document.All() {
		// An anchor stands before its uses, and a map's own fields come first.
		for _, f := range n.Fields {
			isMerged := f.Key.At.File == n.At.File && f.Key.At.Start < n.At.Start && n.Fields[0].Key.At.Start >= n.At.Start
			if isMerged && f.Value.Kind == source.Scalar && f.Value.At.Contains(edit.At) {
				return source.AddBefore(n.Fields[0].Key, f.Key.Text, edited(f.Value.At, edit))
			}
		}
	}
	return source.Edit{}
}

// inlineVariable writes a variable's edited value in place of its one use in a launch.
func (r *Reading) inlineVariable(g *job.Group, edit source.Edit) source.Edit {
	launch := r.script().launches[g]
	if launch.File != edit.At.File {
		return source.Edit{}
	}
	uses, _ := shell.References(edit.At) // the script has been parsed before
	uses = slices.DeleteFunc(uses, func(use shell.Reference) bool { return !launch.Contains(use.At) || !use.Value.Contains(edit.At) })
	if len(uses) != 1 {
		return source.Edit{}
	}
	return source.Edit{At: uses[0].At, New: edited(uses[0].Value, edit)}
}

// edited returns a span's text after an edit within it.
func edited(at source.Span, edit source.Edit) string {
	return at.File.Text[at.Start:edit.At.Start] + edit.New + at.File.Text[edit.At.End:at.End]
}
