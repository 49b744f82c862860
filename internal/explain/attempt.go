package explain

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// Attempt explains a task from what its engine says of its failure, and from its log. A task that still runs has no reason.
// The engine's diagnosis, which has no line, comes first where it is the firmer one.
// One from the log is final only if it is the very error that ended the task.
func (e *Explainer) Attempt(reason string, log io.Reader) (Explanation, error) {
	quoting := *e
	quoting.NoExcerpts = false // the reason is the engine's, and holds nothing that the task printed
	said, err := quoting.explainText(strings.NewReader(reason + "\nthe task failed"))
	if err != nil {
		return said, err
	}
	stated := said.Diagnoses[0]
	stated.Text = Redact(reason, e.Secrets)
	stated.Line, stated.Related = 0, nil

	s, err := scan(log, false)
	if errors.Is(err, ErrEmpty) {
		if stated.saysNothing() {
			stated.Remedy = "it wrote nothing; have the script say what it does, as with `set -x`"
		}
		return Explanation{Diagnoses: []Diagnosis{stated}}, nil
	} else if err != nil {
		return Explanation{}, err
	}
	status := exitStatus(reason)
	s.exited = status > 0
	x := e.explainDigest(&s)
	root := &x.Diagnoses[0]
	if reason != "" && root.Action == GiveUp && x.root != nil {
		s.doubt(root, x.root, status)
		if e.ScriptGoesOn && root.Confidence == Certain {
			root.Confidence = Likely
		}
	}
	switch {
	case stated.Confidence == Certain, root.Cause == Benign, !stated.saysNothing() && root.Confidence == Possible:
		others := slices.DeleteFunc(x.Diagnoses, func(d Diagnosis) bool {
			folds := d.Cause == stated.Cause || d.saysNothing()
			if folds {
				stated.relate(Excerpt{Line: d.Line, Text: d.Text, Count: d.Count})
			}
			return folds
		})
		x.Diagnoses = slices.Insert(others, 0, stated)
	case root.Signature == stated.Signature && root.Cause == Deps:
		root.Confidence = Certain // the shell's words, and its status for them
	case root.Facts.ExitCode == "":
		root.Facts.ExitCode = stated.Facts.ExitCode
	}
	return x, nil
}

var statusInReason = lazyregexp.New(`(?:exit status|exit code|non-zero status of) (\d{1,3})\b`)

// exitStatus returns the status of a process that an engine's reason names, or 0.
func exitStatus(reason string) (status int) {
	if found := statusInReason().FindStringSubmatch(reason); found != nil {
		status, _ = strconv.Atoi(found[1]) // they are digits
	}
	return status
}

// doubt lowers a diagnosis that would end a task's retries, unless the log ends with its message and the exit status suits it.
func (s *digest) doubt(d *Diagnosis, seen *hit, status int) {
	const uncaughtInPython, firstSignal, lastSignal = 1, 129, 159
	bySignal := firstSignal <= status && status <= lastSignal
	switch {
	case d.Confidence == Possible && seen.weight <= outlived, bySignal:
		d.Confidence, d.Action = Possible, Retry
	case d.Confidence != Certain:
	case status == 0, !s.tail.endsWith(seen), s.tail.hasTraceback && status != uncaughtInPython:
		d.Confidence = Likely
	}
}

// tailLines is how many of a log's last lines are classified. A task that wrote more after an error has gone on from it.
const tailLines = 80

// lineKind is what a line says about the errors above it.
type lineKind int

const (
	ordinaryLine lineKind = iota
	neutralLine           // a frame of a traceback, or a harmless message
	errorLine
	exitLine   // a wrapper reports that its child has failed
	wentOnLine // the program says that it has recovered, or reports progress
)

// tailLine is one of a log's last lines. Its signature is nil if it matched none.
type tailLine struct {
	*signature
	offset int64
	kind   lineKind
}

var (
	framePattern = lazyregexp.New(`^(?:Traceback \(|at \S|\.\.\. \d+ more|File ")`)
	exitPattern  = lazyregexp.New(`(?i)ChildFailedError|non-zero (?:exit )?(?:status|code)|` +
		`exit(?:ed)?(?: with)?(?: exit)? ?(?:code|status)\W{1,3}[1-9]|\*\*\* .*Error \d`)
	lackPattern = lazyregexp.New(`(?i)install|import|requir|need|missing|avail|found|load|version`)
	// progressPattern needs a number, as the words alone are in many an error's advice.
	progressPattern = lazyregexp.New(`(?i)\b(?:step|epoch|iter|iteration)\b\W{1,3}\d|\d%\||\bprogress \d|\bfall(?:ing|s)?[ -]?back\b`)
)

// tail is how a log ends.
type tail struct {
	lines []tailLine
	// hasTraceback means that Python wrote some of them.
	hasTraceback bool
	// endsInAdvice means that the last is about installing something, as that of a long ImportError is.
	endsInAdvice bool
}

func readTail(w *window) (c tail) {
	for end := len(w.text); end > 0 && len(c.lines) < tailLines; {
		start := bytes.LastIndexAny(w.text[:end], "\r\n") + 1
		if text := w.text[start:end]; slices.ContainsFunc(text, isLetter) {
			c.endsInAdvice = c.endsInAdvice || len(c.lines) == 0 && lackPattern().Match(text)
			c.lines = append(c.lines, w.classifyLine(start, end))
			c.hasTraceback = c.hasTraceback || bytes.Contains(text, []byte("Traceback (most recent call last)"))
		}
		end = start - 1
	}
	slices.Reverse(c.lines)
	return c
}

func (w *window) classifyLine(start, end int) tailLine {
	line := tailLine{offset: w.offset + int64(start)}
	i, _ := slices.BinarySearchFunc(w.messages, start, func(s hit, at int) int { return cmp.Compare(s.match.Start, at) })
	if i < len(w.messages) && w.messages[i].match.Start < end {
		line.signature = w.messages[i].signature
	}
	text := unindent(w.text[start:min(end, start+lineReach)])
	switch {
	case framePattern().Match(text) || isCode(w.text, start):
		line.kind = neutralLine
	case line.signature != nil && line.ID == wentOnSignature:
		line.kind = wentOnLine
	case line.signature != nil && line.cause == Benign:
		line.kind = neutralLine
	case exitPattern().Match(text):
		line.kind = exitLine
	case line.signature != nil:
		line.kind = errorLine
	case progressPattern().Match(text):
		line.kind = wentOnLine
	}
	return line
}

// after returns the lines that follow a message's last occurrence, but for those that belong to its own report.
func (c tail) after(seen *hit) []tailLine {
	return slices.DeleteFunc(slices.Clone(c.lines), func(l tailLine) bool {
		follows := l.signature != nil && seen.explains(l.signature)
		return l.offset <= seen.last || l.kind == neutralLine || follows
	})
}

// endsWith reports whether a message is the last thing of any note in the log.
func (c tail) endsWith(seen *hit) bool {
	return !c.startsAfter(seen) && !slices.ContainsFunc(c.after(seen), func(l tailLine) bool {
		return l.kind != exitLine && l.signature != seen.signature
	})
}

func (c tail) startsAfter(seen *hit) bool {
	return len(c.lines) == tailLines && c.lines[0].offset > seen.last
}

// wentOnFrom reports whether the task carried on with its work after a message.
// A wrapper's report may be long, so after one the number of lines says nothing.
func (c tail) wentOnFrom(seen *hit) bool {
	after := c.after(seen)
	return hasKind(after, wentOnLine) || c.startsAfter(seen) && !hasKind(after, exitLine) && !hasKind(after, errorLine)
}

func hasKind(lines []tailLine, kind lineKind) bool {
	return slices.ContainsFunc(lines, func(l tailLine) bool { return l.kind == kind })
}

// survived reports whether the process whose log this is outlived a fault.
func (s *digest) survived(seen *hit) bool {
	after := s.tail.after(seen)
	isLaterFailure := func(other *hit) bool {
		return other.last > seen.last && other.weight >= probable && !seen.explains(other.signature)
	}
	wroteOn := len(after) > 0 && !hasKind(after, exitLine) && !s.tail.endsWith(seen)
	return s.tail.wentOnFrom(seen) || seen.Optional && (wroteOn || slices.ContainsFunc(s.hits, isLaterFailure))
}
