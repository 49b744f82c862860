package explain

import (
	"bytes"
	"cmp"
	"slices"
)

// closingLines is how many of a log's last lines are sorted by kind. A task that wrote more after an error has gone on from it.
const closingLines = 80

// lineKind is what a line says about the errors above it.
type lineKind int

const (
	ordinaryLine lineKind = iota
	neutralLine           // a frame of a traceback, or a harmless message
	errorLine
	exitLine   // a wrapper reports that its child has failed
	wentOnLine // the program says that it has recovered, or reports progress
)

// closingLine is one of a log's last lines. Its signature is nil if it matched none.
type closingLine struct {
	*signature
	offset int64
	kind   lineKind
}

const (
	framePattern = `^(?:Traceback \(|at \S|\.\.\. \d+ more|File ")`
	exitPattern  = `(?i)ChildFailedError|non-zero (?:exit )?(?:status|code)|exit(?:ed)?(?: with)?(?: exit)? ?(?:code|status)\W{1,3}[1-9]|\*\*\* .*Error \d`
	lackPattern  = `(?i)install|import|requir|need|missing|avail|found|load|version`
	// progressPattern needs a number, as the words alone are in many an error's advice.
	progressPattern = `(?i)\b(?:step|epoch|iter|iteration)\b\W{1,3}\d|\d%\||\bprogress \d|\bfall(?:ing|s)?[ -]?back\b`
)

// closing is how a log ends.
type closing struct {
	lines []closingLine
	// hasTraceback means that Python wrote some of them.
	hasTraceback bool
	// endsInAdvice means that the last is about installing something, as that of a long ImportError is.
	endsInAdvice bool
}

func readClosing(w *window) (c closing) {
	for end := len(w.text); end > 0 && len(c.lines) < closingLines; {
		start := bytes.LastIndexAny(w.text[:end], "\r\n") + 1
		if text := w.text[start:end]; slices.ContainsFunc(text, isLetter) {
			c.endsInAdvice = c.endsInAdvice || len(c.lines) == 0 && compile(lackPattern).Match(text)
			c.lines = append(c.lines, w.sortLine(start, end))
			c.hasTraceback = c.hasTraceback || bytes.Contains(text, []byte("Traceback (most recent call last)"))
		}
		end = start - 1
	}
	slices.Reverse(c.lines)
	return c
}

func (w *window) sortLine(start, end int) closingLine {
	line := closingLine{offset: w.offset + int64(start)}
	i, _ := slices.BinarySearchFunc(w.messages, start, func(s sighting, at int) int { return cmp.Compare(s.match.Start, at) })
	if i < len(w.messages) && w.messages[i].match.Start < end {
		line.signature = w.messages[i].signature
	}
	text := unindent(w.text[start:min(end, start+lineReach)])
	switch {
	case compile(framePattern).Match(text) || isCode(w.text, start):
		line.kind = neutralLine
	case line.signature != nil && line.ID == wentOnSignature:
		line.kind = wentOnLine
	case line.signature != nil && line.cause == Benign:
		line.kind = neutralLine
	case compile(exitPattern).Match(text):
		line.kind = exitLine
	case line.signature != nil:
		line.kind = errorLine
	case compile(progressPattern).Match(text):
		line.kind = wentOnLine
	}
	return line
}

// after returns the lines that follow a message's last occurrence, but for those that belong to its own report.
func (c closing) after(seen *sighting) []closingLine {
	return slices.DeleteFunc(slices.Clone(c.lines), func(l closingLine) bool {
		follows := l.signature != nil && seen.explains(l.signature)
		return l.offset <= seen.last || l.kind == neutralLine || follows
	})
}

// endsWith reports whether a message is the last thing of any note in the log.
func (c closing) endsWith(seen *sighting) bool {
	return !c.startsAfter(seen) && !slices.ContainsFunc(c.after(seen), func(l closingLine) bool {
		return l.kind != exitLine && l.signature != seen.signature
	})
}

func (c closing) startsAfter(seen *sighting) bool {
	return len(c.lines) == closingLines && c.lines[0].offset > seen.last
}

// wentOnFrom reports whether the task carried on with its work after a message.
// A wrapper's report may be long, so after one the number of lines says nothing.
func (c closing) wentOnFrom(seen *sighting) bool {
	after := c.after(seen)
	return hasKind(after, wentOnLine) || c.startsAfter(seen) && !hasKind(after, exitLine) && !hasKind(after, errorLine)
}

// leaves reports whether the log's end is about something other than a fault that the task has survived.
func (c closing) leaves(seen *sighting) bool {
	return c.wentOnFrom(seen) || seen.Optional && len(c.after(seen)) > 1 && !c.endsInAdvice
}

func hasKind(lines []closingLine, kind lineKind) bool {
	return slices.ContainsFunc(lines, func(l closingLine) bool { return l.kind == kind })
}

// survived reports whether the process whose log this is outlived a fault.
func (s *survey) survived(seen *sighting) bool {
	after := s.closing.after(seen)
	isLaterFailure := func(other *sighting) bool {
		return other.last > seen.last && other.weight >= probable && !seen.explains(other.signature)
	}
	switch {
	case s.closing.wentOnFrom(seen):
		return true
	case !seen.Optional:
		return false
	case slices.ContainsFunc(s.sightings, isLaterFailure):
		return true
	}
	return len(after) > 0 && !hasKind(after, exitLine) && !s.closing.endsWith(seen)
}
