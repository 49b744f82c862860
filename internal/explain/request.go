package explain

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Request is the request that failed, where the text holds it.
type Request struct {
	Jobs []check.Understood `json:"jobs"`
	// SentTo is the service and the region.
	SentTo string `json:"sent_to"`
	// Implied is what the request asked for without naming it.
	Implied []string `json:"implied"`
	// RuledOut is what the text shows not to be the problem.
	RuledOut []string  `json:"ruled_out"`
	Findings []Finding `json:"findings"`

	project string
}

// Finding is what a check says of the request.
type Finding struct {
	Rule     string         `json:"rule"`
	Severity check.Severity `json:"severity"`
	Message  string         `json:"message"`
	Remedy   string         `json:"remedy"`
}

const auditKey = "protoPayload"

var (
	endOfBlock = lazyregexp.New(`\n[^ \r\n]|$`)
	launchLine = lazyregexp.New(`(?m)^(?:[^\n]{0,80}?[$%>+!] ?)?((?:gcloud|dsub|sky) (?:.*\\\r?\n)*.*)`)
	projectID  = lazyregexp.New(`^[a-z\d-]+$`)
)

// auditEntry returns the audit log entry around a place, in JSON or YAML, as a document of its own. It returns nil for any other text.
func auditEntry(raw []byte, at int) []byte {
	from := max(at-marginBytes, 0)
	key := bytes.LastIndex(raw[from:at], []byte(auditKey))
	if key < 0 {
		return nil
	}
	start := from + key + len(auditKey)
	rest := raw[start:min(at+marginBytes, len(raw))]
	if value, ok := bytes.CutPrefix(rest, []byte(`":`)); ok {
		var payload json.RawMessage
		if json.NewDecoder(bytes.NewReader(value)).Decode(&payload) != nil || start+len(payload) < at {
			return nil
		}
		return slices.Concat([]byte(`{"`+auditKey+`":`), payload, []byte("}"))
	}
	end := endOfBlock().FindIndex(rest)[0]
	if start+end < at {
		return nil
	}
	return slices.Concat([]byte(auditKey), rest[:end])
}

// readRequest checks the request behind the strongest message. It returns nil if the text holds none.
func (e *Explainer) readRequest(s *digest) *Request {
	candidates := [][]byte{s.whole, pastedCommand(s.whole)}
	if len(s.hits) > 0 && s.hits[0].audit != nil {
		candidates = [][]byte{s.hits[0].audit}
	}
	for _, text := range candidates {
		file, err := source.Decode("request", bytes.ToValidUTF8(text, []byte("?")))
		if err != nil || len(text) == 0 || e.Read == nil {
			continue
		}
		// A pasted text must not make gonogo read this machine's files or variables.
		noFiles, noEnv := embed.FS{}, func(string) (string, bool) { return "", false }
		groups, err := e.Read(field.Input{File: file, Files: noFiles, Catalog: e.Catalog, Env: noEnv})
		if err != nil || len(groups) != 1 || groups[0].Jobs[0].Supports.OnHost() {
			continue
		}
		return e.describe(groups[0], file)
	}
	return nil
}

// pastedCommand returns the first launch in a terminal's transcript, with its continued lines.
func pastedCommand(text []byte) []byte {
	found := launchLine().FindSubmatch(text)
	if found == nil {
		return nil
	}
	return slices.Concat([]byte("#!/bin/sh\n"), found[1], []byte("\n"))
}

func (e *Explainer) describe(g *job.Group, file *source.File) *Request {
	hide := func(text string) string { return Redact(text, e.Secrets) }
	checked := check.Run(g, e.Facts)
	r := &Request{Jobs: checked.Jobs, Implied: []string{}, RuledOut: []string{}, Findings: []Finding{}}
	r.project = projectID().FindString(g.Project.V)
	for i := range r.Jobs {
		j := &r.Jobs[i]
		j.Name, j.Machine, j.Accelerator, j.Region = hide(j.Name), hide(j.Machine), hide(j.Accelerator), hide(j.Region)
	}
	for _, f := range checked.Findings {
		// The files that it names, and its variables, were on another machine.
		if f.Severity == check.Error && f.Area() != string(Input) {
			r.Findings = append(r.Findings, Finding{f.Rule, f.Severity, hide(f.Message), hide(f.Remedy)})
		}
	}
	for _, pool := range g.Jobs[0].Pools {
		if text := e.implied(pool.Options[0]); text != "" {
			r.Implied = prose.Add(r.Implied, hide(text))
		}
	}
	var payload *source.Node
	if docs, err := source.Parse(file); err == nil && len(docs) > 0 {
		payload = docs[0].First().Get(auditKey)
	}
	for _, entry := range payload.Get("authorizationInfo").List() {
		if entry.Get("granted").String() == "true" {
			r.RuledOut = append(r.RuledOut, hide("the permission "+entry.Get("permission").String()+" was granted"))
		}
	}
	r.RuledOut = slices.Compact(r.RuledOut)
	r.SentTo = hide(cmp.Or(payload.Get("serviceName").String(), string(g.Jobs[0].Engine)))
	if r.Jobs[0].Region != "" {
		r.SentTo += " in " + r.Jobs[0].Region
	}
	return r
}

// implied words the hardware that a tier, a default or a machine type brings.
func (e *Explainer) implied(res *job.Resources) string {
	var parts []string
	var because string
	if res.Machine.Origin == job.Implied {
		parts = append(parts, res.Machine.V)
		because = res.Machine.Because
	}
	if model := e.Catalog.Accelerator(res.Accelerator.V); model != nil && res.Accelerator.Origin == job.Implied {
		parts = append(parts, prose.Number(res.Count.Or(1))+" "+model.String())
		because = res.Accelerator.Because
	} else if m, _ := e.Catalog.Machine(res.Machine.V); m != nil && m.Accelerator != "" && !res.Accelerator.Given() {
		parts = append(parts, prose.Number(m.Count)+" "+e.Catalog.Accelerator(m.Accelerator).String())
		because = cmp.Or(because, "the machine type "+m.Name)
	}
	if because == "" {
		return ""
	}
	return fmt.Sprintf("%s, through %s", strings.Join(parts, " with "), because)
}

// attach makes a fault of the request the cause, where the message itself says little.
func (x *Explanation) attach(r *Request) {
	root := &x.Diagnoses[0]
	if i := slices.IndexFunc(r.Findings, func(f Finding) bool { return f.cause().action() != "" }); i >= 0 && root.Confidence == Possible {
		f := r.Findings[i]
		root.Cause, root.Action, root.Signature = f.cause(), f.cause().action(), f.Rule
		root.Confidence, root.Transient = Likely, false
		root.Summary, root.Remedy, root.Command = f.Message, f.Remedy, ""
	}
	root.Request = r
	root.Facts.Region = cmp.Or(root.Facts.Region, r.Jobs[0].Region)
	root.Facts.Machine = cmp.Or(root.Facts.Machine, r.Jobs[0].Machine)
}

func (f Finding) cause() Cause { return Cause(check.Finding{Rule: f.Rule}.Area()) }
