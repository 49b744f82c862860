package explain

import (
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
	said, err := quoting.explainText(strings.NewReader(reason+"\nthe task failed"), true)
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
