package preflight

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/fix"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/prose"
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
	// Unsafe says what else an unsafe fix changes.
	Unsafe []string `json:"unsafe,omitempty"`
}

// Sources are a file and those that it names, as they stand after some fixes.
type Sources struct {
	Main   *source.File
	Edited map[string]*source.File
}

func (d Sources) apply(edits []source.Edit) (next Sources, ok bool) {
	next = Sources{d.Main, map[string]*source.File{}}
	maps.Copy(next.Edited, d.Edited)
	for _, edit := range edits {
		file := edit.At.File
		next.Edited[file.Name], ok = file.Apply(edits)
		if !ok || file.Derived {
			return next, false
		}
		if file == d.Main {
			next.Main = next.Edited[file.Name]
		}
	}
	return next, true
}

// proof is a fix that removes its finding, with the result of checking the edited file.
type proof struct {
	fix   check.Fix
	after Result
	harms []string
}

func (p *proof) isSafe() bool { return p != nil && len(p.harms) == 0 }

// prover tries fixes against one result.
type prover struct {
	Checker
	before  Result
	reading *fix.Reading
}

func (c Checker) prover(r Result) prover {
	return prover{c, r, fix.NewReading(c.Facts.Catalog, r.sources.Main, c.env, r.checked)}
}

// try returns nil for a candidate that does not remove its finding. With onlySafe, it may also for one that does harm.
func (p prover) try(f check.Finding, candidate check.Fix, onlySafe bool) *proof {
	if onlySafe && (candidate.Abroad || candidate.Risk != "") {
		return nil
	}
	next, applies := p.before.sources.apply(candidate.Edits)
	if !applies || *p.before.searched > maxSentSearches {
		return nil
	}
	after := p.readJobs(p.before.File, next, p.before.searched)
	if after.fault != nil || onlySafe && p.reading.IsPlainlyHarmed(f.Group, after.groups, f.Rule) {
		return nil
	}
	after = p.evaluate(after)
	trial := fix.Trial{Before: p.reading, After: p.prover(after).reading, Rule: f.Rule, Fix: candidate}
	if !trial.Proven() {
		return nil
	}
	return &proof{candidate, after, trial.Harms()}
}

// prove returns the first safe fix of a finding, or else the first unsafe one, or nil. With onlySafe it looks for no unsafe one.
func (p prover) prove(f check.Finding, onlySafe bool) (unsafe *proof) {
	if f.Severity == check.Note || f.Group >= len(p.before.checked) {
		return nil
	}
	for _, candidate := range f.Fixes {
		found := p.try(f, candidate, onlySafe || unsafe != nil)
		if found.isSafe() {
			return found
		}
		unsafe = cmp.Or(unsafe, found)
		if local, ok := p.reading.AtOneUse(candidate, f.Group, f.Job); ok {
			if found = p.try(f, local, true); found.isSafe() {
				return found
			}
		}
	}
	return unsafe
}

// marked is how many of a result's findings say whether they have a fix, and show an unsafe one.
func (r Result) marked() int {
	return min(len(r.Findings), maxProven, max(maxProven*maxProven/max(len(r.checked), 1), 1))
}

// mark says that a finding has a safe fix, or adds an unsafe one to its remedy.
func (p *proof) mark(f *check.Finding) {
	f.Fixable = p.isSafe()
	if p == nil || f.Fixable {
		return
	}
	harms := prose.Some(p.harms, 3)
	offer := fmt.Sprintf("with --unsafe-fixes, %s, which %s", p.fix.Summary, harms)
	if strings.HasPrefix(f.Remedy, p.fix.Summary) {
		offer = "--unsafe-fixes does that, which " + harms
	}
	if !strings.HasSuffix(f.Remedy, offer) {
		f.Remedy = strings.TrimPrefix(f.Remedy+"; "+offer, "; ")
	}
}

// Fix makes every safe fix in memory, or with UnsafeFixes every proven one, and returns the verdict on what results. Save writes it.
func (c Checker) Fix(r Result) Result {
	originals := map[string]*source.File{}
	var applied []AppliedFix
	prover := c.prover(r)
	// One fix can make way for another, so the findings are gone through until none is left to make.
	for made := -1; made < len(applied); {
		made = len(applied)
		for i := 0; i < len(r.Findings) && len(applied) < maxFixes; i++ {
			f := r.Findings[i]
			p := prover.prove(f, i >= r.marked() && !c.Options.UnsafeFixes)
			if p == nil || !p.isSafe() && !c.Options.UnsafeFixes {
				p.mark(&r.Findings[i])
				continue
			}
			for _, edit := range p.fix.Edits {
				originals[edit.At.File.Name] = cmp.Or(originals[edit.At.File.Name], edit.At.File)
			}
			applied = append(applied, AppliedFix{f.Rule, p.fix.Summary, r.hourly(f), p.after.hourly(f), p.harms})
			r, i = p.after, i-1
			prover = c.prover(r)
		}
	}
	r.Fixes, r.Diff = applied, ""
	for _, name := range slices.Sorted(maps.Keys(originals)) {
		r.Diff += r.Secrets.diff(originals[name], r.sources.Edited[name])
	}
	return r
}

// hourly returns the price of the request that a finding is about.
func (r Result) hourly(f check.Finding) *float64 {
	if f.Group >= len(r.checked) {
		return nil
	}
	return lookup.Dollars(r.checked[f.Group].Hourly())
}

// Save writes the files that Fix changed. Input that came from no file is put into Fixed instead.
func (r *Result) Save() error {
	r.Saved = true
	if r.sources.Main != nil && r.unsaved {
		r.Fixed = r.sources.Main.Text
	}
	for _, file := range r.sources.Edited {
		if file == r.sources.Main && r.unsaved {
			continue
		}
		data, err := file.Bytes()
		if err == nil {
			err = files.Rewrite(file.Name, data)
		}
		if err != nil {
			return fmt.Errorf("the fix was not written to %s: %w", file.Name, err)
		}
	}
	return nil
}
