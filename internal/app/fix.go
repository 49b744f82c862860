package app

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/fix"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Bounds on the work of proving fixes, each of which is a whole check.
const (
	maxProven = 20
	maxFixes  = 100
)

const maxHarmsShown = 3

// AppliedFix is a fix that was made. A price that is not known is null.
type AppliedFix struct {
	Rule            string   `json:"rule"`
	Summary         string   `json:"summary"`
	HourlyBeforeUSD *float64 `json:"hourly_before_usd"`
	HourlyAfterUSD  *float64 `json:"hourly_after_usd"`
	// Unsafe says what else an unsafe fix changes.
	Unsafe []string `json:"unsafe,omitempty"`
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

// proof is a fix that mends its finding, with the result of checking the edited file.
type proof struct {
	fix   check.Fix
	after Result
	harms []string
}

func (p *proof) isSafe() bool { return p != nil && len(p.harms) == 0 }

func (c *Checker) reading(r Result) fix.Reading {
	_, env := c.app.surroundings()
	return fix.Reading{Catalog: c.app.Catalog, File: r.draft.main, Env: env, Checked: r.checked}
}

// try returns nil for a candidate that does not mend its finding.
func (c *Checker) try(before Result, f Finding, candidate check.Fix) *proof {
	next, applies := before.draft.apply(candidate.Edits)
	if !applies || c.app.sent.isSpent() {
		return nil
	}
	after := c.judge(before.File, next)
	trial := fix.Trial{Before: c.reading(before), After: c.reading(after), Rule: f.Rule, Fix: candidate}
	if !trial.Proven() {
		return nil
	}
	return &proof{candidate, after, trial.Harms()}
}

// prove returns the first safe fix of a finding, or else the first unsafe one, or nil.
func (c *Checker) prove(before Result, f Finding) (unsafe *proof) {
	if f.Severity == check.Note || f.group >= len(before.checked) {
		return nil
	}
	for _, candidate := range f.fixes {
		p := c.try(before, f, candidate)
		if p.isSafe() {
			return p
		}
		unsafe = cmp.Or(unsafe, p)
		if local, ok := c.reading(before).AtOneUse(candidate, f.group, f.Job); ok {
			if p = c.try(before, f, local); p.isSafe() {
				return p
			}
		}
	}
	return unsafe
}

// markFixable marks a result's first findings.
func (c *Checker) markFixable(r Result) {
	most := min(maxProven, max(maxProven*maxProven/max(len(r.checked), 1), 1))
	for i, f := range r.Findings[:min(len(r.Findings), most)] {
		r.Findings[i].mark(c.prove(r, f))
	}
}

// mark says that a finding has a safe fix, or adds an unsafe one to its remedy.
func (f *Finding) mark(p *proof) {
	if f.Fixable = p.isSafe(); p == nil || f.Fixable {
		return
	}
	harms := prose.Some(p.harms, maxHarmsShown)
	offer := fmt.Sprintf("with --unsafe-fixes, %s, which %s", p.fix.Summary, harms)
	if strings.HasPrefix(f.Remedy, p.fix.Summary) {
		offer = "--unsafe-fixes does that, which " + harms
	}
	if !strings.HasSuffix(f.Remedy, offer) {
		f.Remedy = strings.TrimPrefix(f.Remedy+"; "+offer, "; ")
	}
}

// Fix makes every safe fix in memory, or with UnsafeFixes every proven one, and returns the verdict on what results. Save writes it.
func (c *Checker) Fix(r Result) Result {
	originals := map[string]*source.File{}
	var applied []AppliedFix
	// One fix can make way for another, so the findings are gone through until none is left to make.
	for made := -1; made < len(applied); {
		made = len(applied)
		for i := 0; i < len(r.Findings) && len(applied) < maxFixes; i++ {
			f := r.Findings[i]
			p := c.prove(r, f)
			if p == nil || !p.isSafe() && !c.options.UnsafeFixes {
				r.Findings[i].mark(p)
				continue
			}
			for _, edit := range p.fix.Edits {
				originals[edit.At.File.Name] = cmp.Or(originals[edit.At.File.Name], edit.At.File)
			}
			applied = append(applied, AppliedFix{f.Rule, p.fix.Summary, r.hourly(f), p.after.hourly(f), p.harms})
			r, i = p.after, i-1
		}
	}
	r.Fixes, r.Diff = applied, ""
	for _, name := range slices.Sorted(maps.Keys(originals)) {
		r.Diff += r.secrets.diff(originals[name], r.draft.edited[name])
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
		if err := rewrite(file); err != nil {
			return fmt.Errorf("the fix was not written to %s: %w", file.Name, err)
		}
	}
	return nil
}

func rewrite(file *source.File) error {
	data, err := file.Bytes()
	if err != nil {
		return err
	}
	return files.Rewrite(file.Name, data)
}
