package render

import (
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Fixes writes each fix that was made, with what it does to the price.
func (p *Printer) Fixes(file string, fixes []preflight.AppliedFix) {
	for _, fix := range fixes {
		p.Sayf("%s: %s %s; %s %s", safe(file), p.paint(green, "fix:"), safe(fix.Summary), FixCost(fix), p.paint(faint, "["+fix.Rule+"]"))
		if len(fix.Unsafe) > 0 {
			p.labelled("unsafe", "it "+prose.And(fix.Unsafe))
		}
	}
}

// FixCost says what a fix does to the price.
func FixCost(fix preflight.AppliedFix) string {
	switch before, after := fix.HourlyBeforeUSD, fix.HourlyAfterUSD; {
	case after == nil:
		return "the price is not known"
	case before == nil:
		return "it now costs " + prose.Dollars(*after) + " an hour"
	case *before == *after:
		return "the price stays " + prose.Dollars(*after) + " an hour"
	default:
		return "the price goes from " + prose.Dollars(*before) + " to " + prose.Dollars(*after) + " an hour"
	}
}

// Conversion writes what a converted job file changes, lacks, and still has wrong.
func (p *Printer) Conversion(c preflight.Conversion) {
	p.Findings(c.Findings, false)
	p.Fixes(preflight.JobFileName, c.Fixes)
	var left []string
	for _, n := range c.NotCarried {
		left = append(left, source.Position{File: n.File, Line: n.Line, Column: n.Column}.String()+": "+n.What)
	}
	p.list("Not carried over", left)
}
