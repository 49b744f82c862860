package render

import (
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/snapshot"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Report writes the findings and the verdict of each file that could be read.
func (p *Printer) Report(report preflight.Report) {
	counts := map[preflight.Verdict]int{}
	for _, result := range report.Results {
		if result.WhollySkipped() {
			continue // as in a folder, it counts only by its launches
		}
		counts[result.Verdict]++
		if result.Verdict == preflight.Unreadable {
			continue
		}
		p.blankLineIf(counts[preflight.Go]+counts[preflight.NoGo] > 1)
		p.Result(result)
	}
	p.blankLineIf(len(report.Skipped) > 0 && counts[preflight.Go]+counts[preflight.NoGo] > 0)
	p.Skipped(report.Skipped)
	if fault := report.StrictFault(); fault != "" {
		p.Sayf("%s with --strict: %s", p.paint(red, "NO-GO"), fault)
	}
	launches := fmt.Sprintf("%s read, %d skipped", countLaunches(report.Launches()), len(report.Skipped))
	switch n := counts[preflight.Go] + counts[preflight.NoGo] + counts[preflight.Unreadable]; {
	case n == 0 && len(report.Skipped) == 0:
		p.Sayf("No job files were found: %s", launches)
	case n == 0:
		p.Printf("\n%s\n", launches)
	case n > 1 || report.OfFolder:
		verdicts := fmt.Sprintf("%d GO, %d NO-GO, %d unreadable", counts[preflight.Go], counts[preflight.NoGo], counts[preflight.Unreadable])
		p.Printf("\n%s: %s; %s\n", prose.Count(n, "file"), verdicts, launches)
	}
}

func countLaunches(n int) string {
	if n == 1 {
		return "1 launch"
	}
	return strconv.Itoa(n) + " launches"
}

// Skipped lists the launches that were not read. Of a file with many it shows the first few.
func (p *Printer) Skipped(all []preflight.Skipped) {
	const mostOfFile = 5
	var items []string
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].File == all[0].File {
			n++
		}
		for _, s := range all[:min(n, mostOfFile)] {
			items = append(items, fmt.Sprintf("%s:%d: %s (%s)", s.File, s.Line, s.What, s.Reason))
		}
		if n > mostOfFile {
			items = append(items, fmt.Sprintf("%s: %d more, which --format json lists", all[0].File, n-mostOfFile))
		}
		all = all[n:]
	}
	p.list("Skipped", items)
}

// Result writes one file's findings, its verdict, and what went unchecked.
func (p *Printer) Result(r preflight.Result) {
	p.Fixes(r.File, r.Fixes)
	p.blankLineIf(len(r.Fixes) > 0)
	p.Findings(r.Findings, len(r.Jobs) > 1)
	verdict := p.paint(green, "GO")
	if r.Verdict == preflight.NoGo {
		verdict = p.paint(red, "NO-GO")
	}
	details := append([]string{string(r.Format)}, tally(r.Findings)...)
	if len(r.Skipped) > 0 {
		details = append(details, countLaunches(len(r.Skipped))+" skipped")
	}
	p.Sayf("%s: %s (%s)", verdict, Safe(r.File), strings.Join(details, ", "))
	for _, j := range r.Jobs {
		text := Understood(j)
		if j.Supports.Pipelines && !r.Traits.Own && j.Tasks > 1 {
			// Only a job file has several pipelines. What a pipeline counts is its workers.
			text = strings.Replace(text, prose.Count(j.Tasks, "task"), "up to "+prose.Count(j.Tasks, "worker"), 1)
		}
		p.Sayf("  %s", Safe(text))
	}
	p.basis(r.Account, r.Unchecked)
}

// basis writes which account a verdict goes by, and what it leaves unchecked.
func (p *Printer) basis(used *snapshot.AccountUsed, unchecked []check.Unchecked) {
	if used != nil {
		what, pull := "Account: "+used.Project, "gonogo account pull"
		if used.Engine != "" {
			what, pull = "Cluster: "+used.Cluster, pull+" --engine "+string(used.Engine)
		}
		stale := ""
		if time.Since(used.Date) > 24*time.Hour {
			stale = "; `" + pull + "` reads it anew"
		}
		p.Sayf("%s, read %s%s", Safe(what), age(used.Date), stale)
	}
	p.list("Unchecked", prose.Names(unchecked, func(u check.Unchecked) string { return u.Area + ": " + u.Reason }))
}

func tally(findings []check.Finding) (parts []string) {
	counts := map[check.Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	for _, severity := range []check.Severity{check.Error, check.Warning} {
		if counts[severity] > 0 {
			parts = append(parts, prose.Count(counts[severity], string(severity)))
		}
	}
	return parts
}

// Understood words a job as it was read.
func Understood(j check.Understood) string {
	where := string(j.Engine)
	if j.Cloud != "" {
		where = j.Cloud + " through SkyPilot"
	}
	parts := []string{prose.Count(j.Tasks, "task") + " on " + where}
	if machine := Hardware(j.Machine, j.Accelerator, j.Count); machine != "" && !j.Supports.OnHost() {
		parts = append(parts, machine)
	}
	if j.Nodes > 1 {
		parts = append(parts, prose.Count(j.Nodes, "node"))
	}
	if j.Region != "" {
		parts = append(parts, j.Region)
	}
	return j.Name + ": " + strings.Join(parts, ", ")
}

// Hardware words a machine with its accelerators.
func Hardware(machine, accelerator string, count float64) string {
	if accelerator == "" {
		return machine
	}
	return strings.TrimPrefix(machine+" + "+accelerators(accelerator, count), " + ")
}

func accelerators(name string, count float64) string {
	if name == "" || count == 0 {
		return name
	}
	return name + ":" + prose.Number(count)
}

// Findings writes each finding with its source line and its remedy.
func (p *Printer) Findings(findings []check.Finding, nameJobs bool) {
	for _, f := range findings {
		colour := map[check.Severity]style{check.Error: red, check.Warning: yellow, check.Note: cyan}[f.Severity]
		message := f.Message
		if nameJobs && f.Job != "" && !strings.HasPrefix(message, f.Job+" ") {
			message = "job " + f.Job + ": " + message
		}
		place := source.Position{File: f.File, Line: f.Line, Column: f.Column}.String()
		severity := p.paint(colour, string(f.Severity)+":")
		p.Sayf("%s %s %s %s", p.paint(bold, Safe(place)+":"), severity, Safe(message), p.paint(faint, "["+f.Rule+"]"))
		if !f.At.IsZero() {
			p.excerpt(f.At, f.Line, colour)
		}
		p.labelled("fix", f.Remedy)
		if f.Fixable {
			p.Sayf("  %s", p.paint(faint, "`gonogo check --fix` fixes this, and --diff shows how"))
		}
		p.Printf("\n")
	}
}

// excerpt shows the line with a caret under the span. Of a long line, it shows the part around the span.
func (p *Printer) excerpt(at source.Span, line int, colour style) {
	const context, ellipsis = 60, "..."
	before, within, after := at.Line()
	if strings.TrimSpace(before+within+after) == "" {
		return
	}
	before, within, after = withoutTokens(before, within, after)
	if len(before) > context {
		before = ellipsis + strings.ToValidUTF8(before[len(before)-context:], "")
	}
	if len(within) > context {
		within, after = strings.ToValidUTF8(within[:context], ""), ellipsis
	}
	if len(after) > context {
		after = strings.ToValidUTF8(after[:context], "") + ellipsis
	}
	number := strconv.Itoa(line)
	before, within, after = Safe(before), Safe(within), Safe(after)
	// A line that wrapped would part from its caret.
	if room := p.width() - len("  "+number+" | "); room > 4*len(ellipsis) && cells(before+within+after) > room {
		if keep := max(room-cells(within)-len(ellipsis), room/3); cells(before) > keep {
			before = ellipsis + tail(before, keep-len(ellipsis))
		}
		if room -= cells(before); cells(within+after) > room {
			within = clip(within, room-len(ellipsis))
			after = clip(after, room-len(ellipsis)-cells(within)) + ellipsis
		}
	}
	p.Printf("  %s %s\n", p.paint(faint, number+" |"), before+within+after)
	caret := strings.Repeat(" ", cells(before)) + p.paint(colour, strings.Repeat("^", max(cells(within), 1)))
	p.Printf("  %s %s\n", p.paint(faint, fmt.Sprintf("%*s |", len(number), "")), caret)
}

// withoutTokens looks somewhat further than an excerpt shows, as a token is known by the name ahead of it.
func withoutTokens(before, within, after string) (string, string, string) {
	const reach = 400
	before, within, after = before[max(len(before)-reach, 0):], within[:min(len(within), reach)], after[:min(len(after), reach)]
	line, start, end := preflight.StarTokens(before+within+after), len(before), len(before+within)
	return line[:start], line[start:end], line[end:]
}

// Rules lists rules, or with detail describes each.
func (p *Printer) Rules(rules []check.Rule, detail bool) {
	if !detail {
		var rows [][]string
		for _, rule := range rules {
			rows = append(rows, []string{rule.ID, rule.Summary})
		}
		p.table([]string{"RULE", "FINDS THAT"}, rows)
		return
	}
	for i, rule := range rules {
		p.blankLineIf(i > 0)
		p.Sayf("%s: %s", p.paint(bold, rule.ID), rule.Summary)
		p.hang("  "+rule.Detail, 2)
	}
}

// Fixes writes each fix that was made, with what it does to the price.
func (p *Printer) Fixes(file string, fixes []preflight.AppliedFix) {
	for _, fix := range fixes {
		p.Sayf("%s: %s %s; %s %s", Safe(file), p.paint(green, "fix:"), Safe(fix.Summary), FixCost(fix), p.paint(faint, "["+fix.Rule+"]"))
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

// SARIF writes findings as SARIF 2.1.0, for code scanning.
func SARIF(w io.Writer, report preflight.Report, rules check.Rules) error {
	described, results := []object{}, []sarifEntry{}
	for _, r := range rules {
		short, full := object{"text": r.Summary}, object{"text": r.Detail}
		described = append(described, object{"id": r.ID, "shortDescription": short, "fullDescription": full})
	}
	for _, checked := range report.Results {
		for _, f := range checked.Findings {
			results = append(results, sarifEntry{f.Rule, f.Severity, object{"text": withRemedy(f)}, sarifLocations(f.File, f.Line, f.Column)})
		}
	}
	driver := object{"name": "gonogo", "rules": described}
	only := object{"tool": object{"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}
	// SARIF keeps what a tool did not analyse apart from what it found.
	var skipped []sarifEntry
	for _, s := range report.Skipped {
		skipped = append(skipped, sarifEntry{"", check.Warning, object{"text": whySkipped(s)}, sarifLocations(s.File, s.Line, 1)})
	}
	if len(skipped) > 0 {
		only["invocations"] = []object{{"executionSuccessful": true, "toolExecutionNotifications": skipped}}
	}
	return JSON(w, object{"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": []object{only}})
}

type object = map[string]any

// sarifEntry is a result, or without a rule a notification.
type sarifEntry struct {
	Rule      string         `json:"ruleId,omitempty"`
	Level     check.Severity `json:"level"`
	Message   object         `json:"message"`
	Locations []object       `json:"locations"`
}

func sarifLocations(file string, line, column int) []object {
	uri := url.URL{Path: filepath.ToSlash(filepath.Clean(file))}
	if filepath.IsAbs(file) {
		uri.Scheme = "file"
	}
	physical := object{"artifactLocation": object{"uri": uri.String()}}
	if line > 0 {
		physical["region"] = object{"startLine": line, "startColumn": column}
	}
	return []object{{"physicalLocation": physical}}
}

// GitHub writes findings as workflow commands, which GitHub Actions shows beside their lines.
func (p *Printer) GitHub(report preflight.Report) {
	data := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	property := strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
	for _, r := range report.Results {
		for _, f := range r.Findings {
			level := map[check.Severity]string{check.Error: "error", check.Warning: "warning", check.Note: "notice"}[f.Severity]
			p.Printf("::%s file=%s,line=%d,col=%d,title=%s::%s\n",
				level, property.Replace(filepath.ToSlash(f.File)), max(f.Line, 1), max(f.Column, 1), f.Rule, data.Replace(withRemedy(f)))
		}
	}
	for _, s := range report.Skipped {
		file := property.Replace(filepath.ToSlash(s.File))
		p.Printf("::warning file=%s,line=%d,col=1,title=skipped::%s\n", file, s.Line, data.Replace(whySkipped(s)))
	}
}

func whySkipped(s preflight.Skipped) string { return s.What + " was skipped: " + s.Reason }

func withRemedy(f check.Finding) string {
	if f.Remedy == "" {
		return f.Message
	}
	return f.Message + "\nFix: " + f.Remedy
}
