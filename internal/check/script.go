package check

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// ShellSyntax reports a script that does not parse. isLast means that nothing waits for its status to keep what it wrote.
func (p *Pass) ShellSyntax(script *source.Node, isLast bool) {
	fault := shell.CheckSyntax(script.String())
	if fault == nil {
		return
	}
	severity, consequence := Error, "the task fails there"
	switch {
	case !fault.Certain:
		severity, consequence = Warning, "the task probably fails there"
	case fault.AfterAll && isLast:
		severity, consequence = Warning, "the task does its work and is then shown as failed"
	}
	at := lineOf(script, fault.Line)
	p.Report(severity, at, "line %d of the script is not valid shell (%s), so %s", fault.Line, fault.Message, consequence).
		WithRemedy("correct it until `bash -n` takes the script")
}

// lineOf finds a line of a text where it is written, or else returns the place of the whole.
func lineOf(text *source.Node, number int) source.Span {
	file, start := text.At.File, text.At.Start
	for i, line := range strings.SplitN(text.Text, "\n", number+1) {
		line = strings.TrimSpace(line)
		offset := strings.Index(file.Text[start:], line)
		if offset < 0 {
			break
		}
		if start += offset + len(line); i == number-1 {
			return file.Span(start-len(line), start)
		}
	}
	return text.At
}
