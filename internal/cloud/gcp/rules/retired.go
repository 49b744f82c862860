package rules

import (
	"fmt"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// noticeMonths is how long before its end of support something draws a note.
const noticeMonths = 12

func retiredRules() []check.Rule {
	return []check.Rule{{
		ID: "retired/service", Summary: "the service has closed",
		Detail: "AI Platform Training has closed, though its client libraries still ship. --as-of checks a request as of an earlier day.",
		Job:    retiredService,
	}, {
		ID: "retired/accelerator", Summary: "the accelerator is withdrawn",
		Detail:      "It is an error after the end of support, and a note in the year before. A scale tier or a legacy machine name can imply a GPU.",
		Alternative: onAlternative(retiredAccelerator),
	}, {
		ID: "retired/machine", Summary: "the machine type is obsolete or deprecated",
		Detail:      "An obsolete type cannot be created. A deprecated one still can, and is a warning.",
		Alternative: onAlternative(retiredMachine),
	}}
}

func retiredService(p *check.Pass, j *job.Job) {
	closure := catalog.In(p.Catalog).Closure(j.Service)
	if closure.End.IsZero() {
		return
	}
	f := p.Report(check.Note, j.At, "%s closes after %s", catalog.Title(j.Service), closure.End)
	if closure.End.Passed(p.Day) {
		f.Severity, f.Message = check.Error, catalog.Title(j.Service)+" closed after "+closure.End.String()+", so every request to it is refused"
	}
	f.WithRemedy("move the job to %s; `gonogo convert` rewrites it as a job file that runs there", closure.Successor)
}

func retiredAccelerator(a *alternative) {
	if a.Model == nil || !a.Model.End.Passed(a.Day.AddDate(0, noticeMonths, 0)) {
		return
	}
	f := a.Report(check.Note, a.Accelerator.At, "support for %s%s ends on %s", a.Model, a.Accelerator.Provenance(), a.Model.End)
	if !a.Model.End.Passed(a.Day) {
		f.WithRemedy("plan a move to %s", a.Spelling(a.Catalog.Accelerator(a.Model.Successors[0])))
		return
	}
	f.Severity = check.Error
	f.Message = fmt.Sprintf("this asks for %s%s, a GPU that was withdrawn on %s, so no quota or region can supply it",
		a.Accelerators(), a.Accelerator.Provenance(), a.Model.End)
	var successors []string
	for _, name := range a.Model.Successors {
		model := a.Catalog.Accelerator(name)
		text := a.Spelling(model)
		successor := a.with(func(res *job.Resources) { res.Accelerator = job.Write(name, res.At) })
		if a.Type != nil {
			if o := successor.replacement(); o != nil {
				text += " on " + o.Machine.Name
			}
		}
		successors = append(successors, text)
		a.fixHardware(f, model)
	}
	f.WithRemedy("use %s", prose.Or(successors))
}

func retiredMachine(a *alternative) {
	if a.Type == nil {
		return
	}
	switch a.Type.Status {
	case offering.Obsolete:
		a.suggestMachine(a.Fail(a.Machine.At, "%s is obsolete, so it cannot be created", a.Type.Name))
	case offering.Deprecated:
		f := a.Warn(a.Machine.At, "%s is deprecated, and may be withdrawn", a.Type.Name)
		if a.Type.Successor == "" {
			a.suggestMachine(f)
		} else {
			f.WithRemedy("use its new name, %s", a.Type.Successor)
			f.Change(a.Machine, a.Type.Successor)
		}
	default:
	}
}
