package check

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

func shellSyntax(p *Pass, j *job.Job) {
	var scripts []*source.Node
	switch p.Group.Format {
	case job.GonogoFormat:
		scripts = j.Native.Find("run")
	case job.SkyPilotFormat:
		scripts = []*source.Node{j.Native.Get("setup"), j.Native.Get("run")}
	case job.BatchFormat:
		for _, runnable := range j.Native.Find(batchRunnable) {
			if !isSet(runnable.Get("ignoreExitStatus")) && !isSet(runnable.Get("background")) {
				scripts = append(scripts, runnable.Get("script", "text"))
			}
		}
	default:
	}
	for _, script := range scripts {
		fault := shell.CheckSyntax(script.String())
		if fault == nil {
			continue
		}
		severity, consequence := Error, "the task fails there"
		switch {
		case !fault.Certain:
			severity, consequence = Warning, "the task probably fails there"
		case fault.AfterAll && p.Group.Format == job.SkyPilotFormat && script == j.Native.Get("run") && len(p.Group.Jobs) == 1:
			// Nothing waits for its status to keep what it wrote.
			severity, consequence = Warning, "the task does its work and is then shown as failed"
		}
		at := lineOf(script, fault.Line)
		p.Report(severity, at, "line %d of the script is not valid shell (%s), so %s", fault.Line, fault.Message, consequence).
			WithRemedy("mend it until `bash -n` takes the script")
	}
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
