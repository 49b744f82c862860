package render_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
)

// within returns what is written to a terminal of that width, and requires that it fits.
func within(t *testing.T, columns int, write func(*render.Printer)) string {
	t.Helper()
	var screen strings.Builder
	write(render.NewPrinter(&screen, false, func() int { return columns }))
	for line := range strings.SplitSeq(screen.String(), "\n") {
		if len([]rune(line)) > columns {
			t.Errorf("this is wider than %d columns: %s", columns, line)
		}
	}
	return screen.String()
}

func TestWrap(t *testing.T) {
	for line, want := range map[string][]string{
		"":                                 {""},
		"  one  two three four":            {"  one  two", "  three four"},
		"run `gonogo resume sweep`, now":   {"run", "  `gonogo resume sweep`,", "  now"},
		"a lone ` mark is a word":          {"a lone `", "  mark is a", "  word"},
		"\x1b[1;31merror:\x1b[0m is short": {"\x1b[1;31merror:\x1b[0m is", "  short"},
		"日本語日本 語":                          {"日本語日本", "  語"},
	} {
		if got := render.Wrap(line, 12, 2); !slices.Equal(got, want) {
			t.Errorf("%q becomes %q, want %q", line, got, want)
		}
	}
}

func TestATableDropsOptionalColumnsAndThenFolds(t *testing.T) {
	list := lookup.MachineList{CatalogDate: "2026-01-01", Machines: []lookup.MachineRow{{
		Name: "n2-standard-8", VCPUs: 8, MemoryGiB: 32, Arch: "amd64",
		Quote: lookup.Quote{Region: "europe-west4", Zones: []string{"europe-west4-a"}, HourlyUSD: new(0.5), PricesAsOf: "2026-07"},
	}}}
	for columns, want := range map[int]string{
		100: "n2-standard-8      8   32  amd64  0.5000     -  europe-west4  a      2026-07\n",
		62:  "n2-standard-8      8   32  amd64  0.5000     -  europe-west4\nA wider window, or a pipe, also shows ZONES and PRICED.\n",
		40:  "n2-standard-8  vcpus: 8  gib: 32\n  arch: amd64  $/hour: 0.5000  spot: -\n  region: europe-west4  zones: a\n  priced: 2026-07\n",
	} {
		if got := within(t, columns, func(p *render.Printer) { p.Machines(list) }); !strings.Contains(got, want) {
			t.Errorf("in %d columns:\n%s", columns, got)
		}
	}
}

func TestACaretStaysUnderItsValueInANarrowTerminal(t *testing.T) {
	text := strings.Repeat("x ", 40) + "bad" + strings.Repeat(" y", 40)
	finding := check.Finding{Line: 1, Message: text, Remedy: text, At: (&source.File{Text: text}).Span(80, 83)}
	for columns := 24; columns < 140; columns++ {
		lines := strings.Split(within(t, columns, func(p *render.Printer) { p.Findings([]check.Finding{finding}, false) }), "\n")
		caret := slices.IndexFunc(lines, func(line string) bool { return strings.HasSuffix(line, " ^^^") })
		if caret < 1 || strings.Index(lines[caret-1], "bad") != strings.Index(lines[caret], "^") {
			t.Fatalf("in %d columns:\n%s", columns, strings.Join(lines, "\n"))
		}
	}
}

func TestANarrowDashboardKeepsItsCountsAndMetrics(t *testing.T) {
	run := run.Status{
		ID: "run", State: ledger.Running,
		Jobs: []run.JobStatus{
			{Name: "detector", State: ledger.Running, Tasks: run.TaskCounts{Total: 100, Succeeded: 50, Running: 10, Failed: 3}},
		},
		Metrics: []run.Series{{Job: "detector", Name: "loss", Points: []run.Point{{Value: 0.31}}}},
	}
	got := within(t, 40, func(p *render.Printer) { _ = render.NewDashboard(p).Show(run) })
	if !strings.Contains(got, "3 failed") || !strings.Contains(got, "loss 0.31") {
		t.Errorf("want 3 failed and loss 0.31 in\n%s", got)
	}
}

func TestOneLoserIsSingular(t *testing.T) {
	for reason, want := range map[offering.Reason]string{
		offering.NoAccelerator: "1 machine type does not have the accelerator asked for",
		offering.NotOffered:    "1 offer is missing from its region or zone",
		offering.TooExpensive:  "1 offer costs more than the hourly maximum",
		offering.WrongSize:     "1 machine type does not have the vCPUs or memory",
		offering.Incomplete:    "1 alternative has a placeholder for its hardware",
	} {
		plan := preflight.Plan{Rejected: []preflight.Rejection{{Reason: string(reason), Count: 1}}}
		if got := within(t, 80, func(p *render.Printer) { p.Plan(plan) }); !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}
