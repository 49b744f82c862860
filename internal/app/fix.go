package app

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Bounds on the work of proving fixes, each of which is a whole check.
const (
	maxProven = 20
	maxFixes  = 100
)

// AppliedFix is a fix that was made. A price that is not known is null.
type AppliedFix struct {
	Rule            string   `json:"rule"`
	Summary         string   `json:"summary"`
	HourlyBeforeUSD *float64 `json:"hourly_before_usd"`
	HourlyAfterUSD  *float64 `json:"hourly_after_usd"`
}

// draft is a file and those that it names, as they stand after some fixes.
type draft struct {
	main   *source.File
	edited map[string]*source.File
}

func (d draft) apply(edits []source.Edit) (next draft, ok bool) {
	next = draft{d.main, map[string]*source.File{}}
	maps.Copy(next.edited, d.edited)
	for _, edit := range edits {
		file := edit.At.File
		if next.edited[file.Name], ok = file.Apply(edits); !ok || file.Derived {
			return next, false
		}
		if file == d.main {
			next.main = next.edited[file.Name]
		}
	}
	return next, true
}

// prove returns the result of the first candidate that removes its finding, adds no error, and loses no certainty.
func (c *Checker) prove(before Result, f Finding) (after Result, fix check.Fix, ok bool) {
	count := func(r Result, counts func(Finding) bool) int {
		return len(slices.DeleteFunc(slices.Clone(r.Findings), func(other Finding) bool { return !counts(other) }))
	}
	grew := func(counts func(Finding) bool) bool { return count(after, counts) > count(before, counts) }
	for _, fix = range f.fixes {
		next, applies := before.draft.apply(fix.Edits)
		if !applies || c.app.sent.isSpent() {
			continue
		}
		after = c.judge(before.File, next)
		same := func(other Finding) bool { return other.Rule == f.Rule && other.Severity != check.Note }
		unsure := func(other Finding) bool {
			return other.Severity == check.Warning && (strings.HasPrefix(other.Rule, "location/") || strings.HasPrefix(other.Rule, "shape/unknown"))
		}
		newError := slices.ContainsFunc(after.Findings, func(other Finding) bool {
			return other.Severity == check.Error && grew(func(x Finding) bool { return x.Rule == other.Rule && x.Severity == check.Error })
		})
		if count(after, same) < count(before, same) && !newError && !grew(unsure) && !disturbs(before, after, f) {
			return after, fix, true
		}
	}
	return before, fix, false
}

// disturbs reports whether an edit, through a variable, changed the hardware of a launch that did not have the fault.
func disturbs(before, after Result, f Finding) bool {
	if len(after.checked) != len(before.checked) {
		return true
	}
	for i, was := range before.checked {
		hadFault := slices.ContainsFunc(was.Findings, func(other check.Finding) bool { return other.Rule == f.Rule })
		if !hadFault && !slices.EqualFunc(was.Jobs, after.checked[i].Jobs, func(a, b check.Understood) bool { return a.Machine == b.Machine && a.Count == b.Count }) {
			return true
		}
	}
	return false
}

func (c *Checker) markFixable(r Result) {
	most := min(maxProven, max(maxProven*maxProven/max(len(r.checked), 1), 1))
	for i, f := range r.Findings[:min(len(r.Findings), most)] {
		if len(f.fixes) > 0 && f.Severity != check.Note {
			_, _, r.Findings[i].Fixable = c.prove(r, f)
		}
	}
}

// Fix makes every proven fix in memory, and returns the verdict on what results. Save writes it.
func (c *Checker) Fix(r Result) Result {
	originals := map[string]*source.File{}
	var applied []AppliedFix
	for i := 0; i < len(r.Findings) && len(applied) < maxFixes; i++ {
		f := r.Findings[i]
		if f.Severity == check.Note {
			continue
		}
		if after, fix, ok := c.prove(r, f); ok {
			for _, edit := range fix.Edits {
				originals[edit.At.File.Name] = cmp.Or(originals[edit.At.File.Name], edit.At.File)
			}
			applied = append(applied, AppliedFix{f.Rule, fix.Summary, r.hourly(f), after.hourly(f)})
			r, i = after, -1
		}
	}
	r.Fixes, r.Diff = applied, ""
	for _, name := range slices.Sorted(maps.Keys(originals)) {
		r.Diff += udiff.Unified(name, name, originals[name].Text, r.draft.edited[name].Text)
	}
	return r
}

// hourly returns the price of the request that a finding is about.
func (r Result) hourly(f Finding) *float64 {
	if f.group >= len(r.checked) {
		return nil
	}
	return dollars(r.checked[f.group].Hourly())
}

// Save writes the files that Fix changed. Input that came from no file is put into Fixed instead.
func (r *Result) Save() error {
	r.Saved = true
	if r.draft.main != nil && r.unsaved {
		r.Fixed = r.draft.main.Text
	}
	for _, file := range r.draft.edited {
		if file == r.draft.main && r.unsaved {
			continue
		}
		if err := replaceFile(file); err != nil {
			return fmt.Errorf("the fix was not written to %s: %w", file.Name, err)
		}
	}
	return nil
}

// replaceFile swaps in the new text whole or not at all, behind any link and with the old permissions.
func replaceFile(file *source.File) error {
	data, err := file.Bytes()
	if err != nil {
		return err
	}
	path, err := filepath.EvalSymlinks(file.Name)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	} else if info.Mode().Perm()&0o200 == 0 || !info.Mode().IsRegular() {
		return errors.New("it is read-only, or no regular file")
	}
	return files.Replace(map[string][]byte{path: data}, info.Mode().Perm())
}
