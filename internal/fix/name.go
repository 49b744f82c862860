package fix

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

// separatedNames finds the other uses of a name or a location that the edit replaces in one place.
func (t Trial) separatedNames(changes []change) (harms []string) {
	part := func(name string, uses, excused []source.Span) {
		for _, at := range uses {
			if !slices.ContainsFunc(excused, at.Overlaps) {
				harms = append(harms, fmt.Sprintf("parts %s from its use on line %d%s", name, at.Position().Line, t.inFile(at)))
				return
			}
		}
	}
	edited := t.editedAlike()
	if name := t.Fix.Renames; name != "" {
		part(name, t.search(wholeName(name)), edited)
	}
	for _, c := range changes {
		if !c.fixed {
			continue
		}
		if t.Fix.Renames != "" {
			if taken := t.After.laterCommands(c.after); len(taken) > len(t.Before.laterCommands(c.before)) {
				harms = append(harms, fmt.Sprintf("takes a name that line %d uses already", taken[0].Position().Line))
			}
		}
		kept := c.after.locations()
		left := slices.DeleteFunc(c.before.locations(), func(name string) bool { return slices.Contains(kept, name) })
		if len(left) == 0 {
			continue
		}
		// Another launch says for itself where it goes.
		excused := slices.Concat(edited, t.Before.script().launchesOf(changes, false), namedLocations(changes))
		for _, name := range left {
			// A use of a zone is not told again as one of its region.
			uses := t.search(wholeLocation(name))
			part(name, uses, excused)
			excused = append(excused, uses...)
		}
		part(left[0], t.Before.laterCommands(c.before), nil)
	}
	return harms
}

func (t Trial) inFile(at source.Span) string {
	if at.File == t.Before.file {
		return ""
	}
	return " of " + at.File.Name
}

// editedAlike returns what the fix replaces, and what the same fix replaces for other findings.
func (t Trial) editedAlike() (spans []source.Span) {
	fixes := []check.Fix{t.Fix}
	for _, f := range t.Before.findings() {
		fixes = append(fixes, f.Fixes...)
	}
	for _, fix := range fixes {
		for _, edit := range fix.Edits {
			if fix.Summary == t.Fix.Summary {
				spans = append(spans, edit.At)
			}
		}
	}
	return spans
}

// locations returns those that a job names, each with its region.
func (v version) locations() (names []string) {
	for _, r := range v.requests {
		for _, name := range r.Named {
			if !name.Known() {
				continue
			}
			names = append(names, name.V)
			if region, _ := r.Catalog.Locate(name.V); region != nil {
				names = append(names, region.Name)
			}
		}
	}
	return names
}

func namedLocations(changes []change) (spans []source.Span) {
	for _, c := range changes {
		for _, r := range c.before.requests {
			for _, name := range r.Named {
				spans = append(spans, name.At)
			}
		}
	}
	return spans
}

func wholeName(name string) *regexp.Regexp {
	return regexp.MustCompile(`(?:^|\W)(` + regexp.QuoteMeta(name) + `)(?:$|\W)`)
}

// wholeLocation finds a region's zones too, and not a host such as us-east1-docker.pkg.dev.
func wholeLocation(name string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(?:^|\W)(` + regexp.QuoteMeta(name) + `)(?:-[a-z])?(?:$|[^\w-])`)
}

// search looks through the file and those that the fix edits.
func (t Trial) search(pattern *regexp.Regexp) []source.Span {
	found := matchesOutsideComments(t.Before.file, pattern)
	for _, edit := range t.Fix.Edits {
		if edit.At.File != t.Before.file {
			found = append(found, matchesOutsideComments(edit.At.File, pattern)...)
		}
	}
	return found
}

var inComment = lazyregexp.New(`^(?:(?:[^"']|"[^"]*"|'[^']*')*\s)?#`)

// matchesOutsideComments returns the places of a pattern's first group.
func matchesOutsideComments(file *source.File, pattern *regexp.Regexp) (found []source.Span) {
	for done := 0; ; {
		match := pattern.FindStringSubmatchIndex(file.Text[done:])
		if match == nil || match[3] == 0 {
			return found
		}
		at := file.Span(done+match[2], done+match[3])
		if before, _, _ := at.Line(); !inComment().MatchString(before) {
			found = append(found, at)
		}
		done = at.End
	}
}
