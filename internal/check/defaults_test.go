package check_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestAnErrorThatRestsOnADefaultIsAWarning(t *testing.T) {
	file := &source.File{Name: "launch.py", Text: strings.Repeat("0123456789\n", 4)}
	line := func(n int) source.Span { return file.Span(11*(n-1), 11*n-1) }
	text := func(value string, n int, origin job.Origin) job.Value[string] {
		return job.Value[string]{V: value, At: line(n), Origin: origin}
	}
	const host, bounds = "shape/gpu-host", "limit/range"
	for name, c := range map[string]struct {
		machine, accelerator job.Origin
		priorityIsDefault    bool
		launching            bool
		want                 map[string]check.Severity
	}{
		"nothing is a default": {
			machine: job.Written, accelerator: job.Written, want: map[string]check.Severity{host: check.Error, bounds: check.Error},
		},
		"the machine is": {
			machine: job.Default, accelerator: job.Written, want: map[string]check.Severity{host: check.Warning, bounds: check.Error},
		},
		"the accelerator is": {
			machine: job.Written, accelerator: job.Default, want: map[string]check.Severity{host: check.Warning, bounds: check.Error},
		},
		"a native field is": {
			machine: job.Written, accelerator: job.Written, priorityIsDefault: true,
			want: map[string]check.Severity{host: check.Error, bounds: check.Warning},
		},
		"the defaults are about to be sent": {
			machine: job.Default, accelerator: job.Default, priorityIsDefault: true, launching: true,
			want: map[string]check.Severity{host: check.Error, bounds: check.Error},
		},
	} {
		t.Run(name, func(t *testing.T) {
			priority := source.Text("500", line(4))
			priority.IsDefault = c.priorityIsDefault
			res := &job.Resources{At: line(1), Machine: text("n1-standard-8", 2, c.machine), Accelerator: text("L4", 3, c.accelerator)}
			j := &job.Job{
				Name: "train", At: line(1), Native: source.NewMap(line(1)).With("priority", priority),
				Pools: []*job.Pool{{Options: []*job.Resources{res}}},
			}
			j.SetEngine("batch")
			g := &job.Group{Name: "train", Format: batch.Name, File: file, Jobs: []*job.Job{j}}
			adapters := builtin.Adapters()
			if err := adapters.Bind(g); err != nil {
				t.Fatal(err)
			}
			facts := check.Facts{
				Rules: adapters.Rules(), Catalog: adapters.Sellers(), Launching: c.launching,
				Accounts: adapters.NewAccounts(), Day: time.Date(2026, time.December, 25, 0, 0, 0, 0, time.UTC),
			}
			got := map[string]check.Severity{}
			for _, f := range check.Run(g, facts).Findings {
				if _, isWanted := c.want[f.Rule]; !isWanted {
					continue
				}
				got[f.Rule] = f.Severity
				if saysSo := strings.Contains(f.Message, "rests on a default"); saysSo != (f.Severity == check.Warning) {
					t.Errorf("the %s says %q; want only a warning to name the default", f.Severity, f.Message)
				}
			}
			if !maps.Equal(got, c.want) {
				t.Errorf("the findings are %v, want %v", got, c.want)
			}
			if res.Machine.Origin != c.machine || j.Native.Get("priority") != priority {
				t.Errorf("the check left the machine as %+v; want the group as it was", res.Machine)
			}
		})
	}
}
