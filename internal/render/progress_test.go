package render_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestProgressOnATerminalIsRedrawnBelowTheOutput(t *testing.T) {
	var screen strings.Builder
	status := run.Status{ID: "run", State: ledger.Running, Created: time.Unix(0, 0), Ended: time.Unix(5, 0), Jobs: []run.JobStatus{
		{Name: "train", State: ledger.Running, Tasks: run.TaskCounts{Total: 2, Running: 2}, Fraction: 0.25},
	}}
	p := render.NewProgress(render.NewTextLogs(&screen, status, run.Selection{}), render.NewPrinter(&screen, false, func() int { return 44 }))
	ended := status
	ended.State = ledger.Succeeded
	err := errors.Join(
		p.Line(run.Line{Job: "train", Text: "gonogo: progress 1/2", End: "\n"}),
		p.Status(status),
		p.Line(run.Line{Job: "train", Task: 1, Text: "its own bar", End: "\r"}),
		p.Line(run.Line{Job: "train", Task: 1, Text: "no newline"}),
		p.Status(ended),
	)
	want := "run running, 5s\n  train █░░░░  25%  0/2 done, 2 running\n\r\x1b[2A\x1b[J[train 1] no newline\n"
	if screen.String() != want || err != nil {
		t.Errorf("got %q, %v\nwant %q", screen.String(), err, want)
	}
}

func TestAnExcerptIsShortAlignedAndInert(t *testing.T) {
	text := strings.Repeat("x", 500) + "\t日本\x1b[2J: bad" + strings.Repeat("y", 500)
	start := strings.Index(text, "bad")
	var screen strings.Builder
	render.NewPrinter(&screen, false, nil).Findings([]check.Finding{{Line: 1, At: (&source.File{Text: text}).Span(start, start+3)}}, false)
	lines := strings.Split(screen.String(), "\n")
	before, _, _ := strings.Cut(lines[1], "bad")
	const wideLetters = 2
	if len(lines[1]) > 150 || strings.Contains(lines[1], "\x1b") || strings.Index(lines[2], "^^^") != len([]rune(before))+wideLetters {
		t.Errorf("want a short line without escapes, and carets under bad, in\n%s", screen.String())
	}
}
