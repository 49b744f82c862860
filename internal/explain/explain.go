// Package explain finds the root cause of a failure in whatever text a service, a launcher or a task gave.
//
// One pass over the text matches every signature and counts the messages in bounded memory. The messages are then ranked and folded,
// and only those that are shown are read closely, for their facts and against the catalog and the account.
package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Explanation is what a text says went wrong, root cause first. It has at least one diagnosis.
type Explanation struct {
	Diagnoses []Diagnosis `json:"diagnoses"`
	// Notes say what could not be read or shown.
	Notes []string `json:"notes,omitempty"`

	root *hit // of the first diagnosis, if that has one
}

// Diagnosis is one failure.
type Diagnosis struct {
	Cause      Cause      `json:"cause"`
	Summary    string     `json:"summary"`
	Remedy     string     `json:"remedy"`
	Line       int        `json:"line"`
	Facts      Facts      `json:"facts"`
	Signature  string     `json:"signature"`
	Confidence Confidence `json:"confidence"`
	Action     Action     `json:"action"`
	// Transient marks a fault of the platform that goes away by itself.
	Transient bool   `json:"passing"`
	Text      string `json:"text"`
	Count     int    `json:"count"`
	Command   string `json:"command,omitempty"`
	// Related is what followed from the failure. For an unknown one, it is the other lines most worth reading.
	Related []Excerpt `json:"related,omitempty"`
	Request *Request  `json:"request,omitempty"`
}

// IsFinal reports whether it is certain that another attempt would fail alike.
func (d Diagnosis) IsFinal() bool { return d.Action == GiveUp && d.Confidence == Certain }

// IsTransient reports whether the fault is likely to go away by itself.
func (d Diagnosis) IsTransient() bool { return d.Transient && d.Confidence != Possible }

func (d Diagnosis) saysNothing() bool { return d.Cause == Unknown && d.Confidence == Possible }

// Explainer reads texts against a catalog and an account.
type Explainer struct {
	check.Facts
	Advisers []Adviser
	// Read finds the requests in a text.
	Read func(field.Input) ([]*job.Group, error)
	// ScriptGoesOn means that the task's script handles failures, so the last error in its log need not have ended it.
	ScriptGoesOn bool
	// Project stands in where the text names none.
	Project string
	// Secrets are values that are never quoted, besides whatever looks like a token or a key.
	Secrets []string
	// NoExcerpts quotes nothing at all, for a text that may hold secrets whose values are not known.
	NoExcerpts bool
}

// WithSecrets returns an explainer for the logs of a job with secrets. If the value of one cannot be looked up, it quotes nothing.
func (e Explainer) WithSecrets(references map[string]string, lookupEnv func(string) (string, bool)) *Explainer {
	e.Secrets = nil
	for _, reference := range references {
		variable, fromEnv := strings.CutPrefix(reference, job.SecretFromEnv)
		if value, ok := lookupEnv(variable); ok && fromEnv {
			e.Secrets = append(e.Secrets, value)
		} else {
			e.NoExcerpts = true
		}
	}
	return &e
}

// Bounds on what is shown.
const (
	maxDiagnoses = 12
	maxRelated   = 6
)

// Explain reads a text of any size, compressed or not, in bounded memory.
func (e *Explainer) Explain(r io.Reader) (Explanation, error) {
	text, err := plainText(r)
	if err != nil {
		return Explanation{}, err
	}
	return e.explainText(text)
}

func (e *Explainer) explainText(text io.Reader) (Explanation, error) {
	s, err := scan(text, true)
	if err != nil {
		return Explanation{}, err
	}
	return e.explainDigest(&s), nil
}

func (e *Explainer) explainDigest(s *digest) (x Explanation) {
	if s.cutShort != nil {
		x.Notes = append(x.Notes, fmt.Sprintf("the input breaks off at line %d (%v), so the rest was not read", s.lines, s.cutShort))
	}
	s.order()
	groups := s.groups()
	var request *Request
	if !e.NoExcerpts {
		request = e.readRequest(s)
	}
	for i, g := range groups {
		if len(x.Diagnoses) == maxDiagnoses {
			x.Notes = append(x.Notes, fmt.Sprintf("%d less likely messages are not shown", len(groups)-i))
			break
		}
		x.add(e.diagnose(g, request))
	}
	if len(groups) > 0 {
		x.root = groups[0].root
	}
	if x.root == nil || s.endsUnexplained(x.root) {
		x.root = nil
		x.Diagnoses = slices.Insert(x.Diagnoses, 0, e.unrecognised(s.ending))
	}
	if root := &x.Diagnoses[0]; len(groups) == 0 && s.onlyWarns {
		root.Cause, root.Signature, root.Action = Benign, "benign/only-warnings", Nothing
		root.Summary = "these lines are logged as warnings or notes, and name no failure that gonogo knows"
		root.Remedy = "if the job failed, explain its whole log"
	} else if root.saysNothing() && !s.newestFirst {
		for _, line := range s.ending {
			root.relate(e.quote(line))
		}
	}
	if request != nil {
		x.attach(request)
	}
	return x
}

// endsUnexplained reports whether even the weightiest message says nothing of how the text ends.
func (s *digest) endsUnexplained(root *hit) bool {
	if root.weight == harmless {
		isAtEnd := func(seen *hit) bool { return s.bytes-max(seen.last, -seen.first) < nearBytes }
		return !slices.ContainsFunc(s.hits, isAtEnd)
	}
	hasMoreAfter := root.Optional && len(s.tail.after(root)) > 1 && !s.tail.endsInAdvice
	return s.exited && root.weight == outlived && (s.tail.wentOnFrom(root) || hasMoreAfter)
}

// add counts a diagnosis that only repeats an earlier one.
func (x *Explanation) add(d Diagnosis) {
	i := slices.IndexFunc(x.Diagnoses, func(seen Diagnosis) bool { return seen.Signature == d.Signature && seen.Summary == d.Summary })
	if i < 0 {
		x.Diagnoses = append(x.Diagnoses, d)
	} else {
		x.Diagnoses[i].Count += d.Count
	}
}

func (e *Explainer) diagnose(g *group, request *Request) Diagnosis {
	root := g.root
	d := Diagnosis{
		Cause: root.cause, Signature: root.ID, Confidence: root.weight.confidence(), Action: root.Action, Transient: root.Passing,
		Line: root.line, Count: root.count, Text: e.quote(root.excerpt()).Text,
	}
	var record string
	if !e.NoExcerpts {
		line, withLater, withEarlier := root.snippet.record()
		record = withLater
		d.Facts = readFacts(root.signature, []string{line, withLater, withEarlier}, e.Catalog)
		if d.Cause == Unknown && d.Facts.Subject == "" {
			d.Facts.Subject = root.snippet.ownFrame()
		}
	}
	e.completeFacts(&d, record, request)
	d.Summary, d.Remedy = d.Facts.Fill(root.Summary), d.Facts.Fill(root.Remedy)
	e.advise(&d)
	for _, seen := range g.followed {
		isOnlyStatus := seen.Strength == status && d.Cause != Unknown && seen.isNear(root)
		switch {
		case seen.signature == root.signature && d.Cause != Unknown && !seen.restates(root):
			d.Count += seen.count
		case seen.ID != chainedSignature && len(d.Related) < maxRelated && !isOnlyStatus:
			d.relate(e.quote(seen.excerpt()))
		}
	}
	return d
}

func (s *hit) excerpt() Excerpt { return Excerpt{Line: s.line, Count: s.count, from: s.snippet} }

func (e *Explainer) quote(line Excerpt) Excerpt {
	if !e.NoExcerpts {
		line.Text = line.from.line(e.Secrets)
	}
	return Excerpt{Line: line.Line, Text: line.Text, Count: line.Count}
}

// relate adds a line that the diagnosis does not show yet.
func (d *Diagnosis) relate(line Excerpt) {
	shown := func(other Excerpt) bool { return strings.Contains(other.Text, line.Text) }
	if !shown(Excerpt{Text: d.Text}) && !slices.ContainsFunc(d.Related, shown) {
		d.Related = append(d.Related, line)
		slices.SortStableFunc(d.Related, func(a, b Excerpt) int { return a.Line - b.Line })
	}
}

func (e *Explainer) unrecognised(ending []Excerpt) Diagnosis {
	d := Diagnosis{
		Cause: Unknown, Signature: noErrorSignature, Confidence: Possible, Action: Unknown.action(), Count: 1,
		Summary: "the text names no failure that gonogo knows",
		Remedy:  "read its last lines; if it just stops, the process was killed from outside, and the job's status or events say why",
	}
	if len(ending) > 0 {
		last := e.quote(ending[len(ending)-1])
		d.Line, d.Text = last.Line, last.Text
	}
	return d
}

// Cause is the kind of a failure. Those that a check can foresee are also the areas of its rules.
type Cause string

// The causes.
const (
	Spec      Cause = "spec"
	Shape     Cause = "shape"
	Location  Cause = "location"
	Retired   Cause = "retired"
	Quota     Cause = "quota"
	Access    Cause = "access"
	Limit     Cause = "limit"
	Fit       Cause = "fit"
	Input     Cause = "input"
	Deps      Cause = "deps"
	Image     Cause = "image"
	Network   Cause = "network"
	Capacity  Cause = "capacity"
	Preempted Cause = "preempted"
	Memory    Cause = "memory"
	Disk      Cause = "disk"
	Timeout   Cause = "timeout"
	Benign    Cause = "benign"
	Unknown   Cause = "unknown"
)

// Action is what to do with the job as it stands.
type Action string

// The actions.
const (
	Retry   Action = "retry"   // the same job may work next time
	Move    Action = "move"    // it may work in another place, or on a larger machine
	GiveUp  Action = "give-up" // it fails until someone changes something
	Nothing Action = "none"    // nothing failed
)

// action returns the cause's usual action, or "" for what is no cause.
func (c Cause) action() Action {
	switch c {
	case Network, Preempted, Timeout, Unknown:
		return Retry
	case Capacity, Location, Quota, Fit, Memory, Disk:
		return Move
	case Spec, Shape, Retired, Access, Limit, Input, Deps, Image:
		return GiveUp
	case Benign:
		return Nothing
	}
	return ""
}

// Confidence is how firmly the text supports a diagnosis.
type Confidence string

// The confidences.
const (
	Certain  Confidence = "certain"  // the message means this and nothing else
	Likely   Confidence = "likely"   // its words are general
	Possible Confidence = "possible" // it is only a symptom, a status code, or something that the job outlived
)
