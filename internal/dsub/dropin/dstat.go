package dropin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/prose"
)

const taskFilterHelp = `  --provider google-batch|local|kubernetes|slurm    --project ID    --location REGION
  -j, --jobs ID ...     -t, --tasks ID ...     * is any
  -u, --users NAME ...  by default you
  --label KEY=VALUE ... all must match
  --age TIME            only newer tasks: a whole number with s, m, h, d or w, or a Unix time
`

const dstatHelp = `usage: dstat --provider PROVIDER [FLAG ...]

Shows a row for each attempt at each task that gonogo's dsub has submitted from here, newest first.

` + taskFilterHelp + `  -n, --names NAME ...  --attempts N ...       --limit N
  -s, --status RUNNING|SUCCESS|FAILURE|CANCELED|* ...    by default RUNNING
  -f, --full            --summary              --format text|json|yaml|provider-json
  --wait                print again until none of them is running, every --poll-interval SECONDS

Examples:
  dstat --provider local --status '*' --full
`

const ddelHelp = `usage: ddel --provider PROVIDER --jobs ID ... [FLAG ...]

Cancels running tasks, and keeps their records. The other tasks of their jobs go on.

` + taskFilterHelp + `
Examples:
  ddel --provider local --jobs JOB --tasks 3
`

func dstatGrammar() command.Grammar {
	g := ddelGrammar()
	g.Values = "provider project location age limit poll-interval format credentials-file"
	g.Switches = "wait full summary version help"
	g.Lists = "jobs names tasks attempts users status"
	maps.Copy(g.Short, map[string]string{"n": "names", "s": "status", "f": "full"})
	return g
}

func ddelGrammar() command.Grammar {
	return command.Grammar{
		Values:   "provider project location age credentials-file",
		Switches: "version help",
		Repeated: "label",
		Lists:    "jobs tasks users",
		Short:    map[string]string{"j": "jobs", "t": "tasks", "u": "users", "v": "version", "h": "help"},
	}
}

// query opens the jobs, and returns the filter that the flags of dstat or ddel stand for.
func (c session) query(ctx context.Context) (j jobs, f filter, err error) {
	f = filter{flags: flags{"status": {string(dsub.Running)}}, labels: map[string]string{}, engine: c.args.Provider().Engine()}
	maps.Copy(f.flags, c.args)
	if len(f.flags["users"]) == 0 {
		f.flags["users"] = []string{tasks.User("")}
	}
	f.flags["users"], f.flags["names"] = asLabels(f.flags["users"]), asLabels(f.flags["names"])
	for _, status := range f.flags["status"] {
		if status != "*" && !slices.Contains(dsub.Statuses(), dsub.TaskStatus(status)) {
			return j, f, usagef("argument --status: invalid choice: '%s' (choose from RUNNING, SUCCESS, FAILURE, CANCELED, *)", status)
		}
	}
	for _, label := range c.args["label"] {
		key, value, _ := strings.Cut(label, "=")
		f.labels[key] = value
	}
	if f.since, err = since(f.Get("age")); err != nil {
		return j, f, err
	}
	j, err = c.jobs(ctx)
	return j, f, err
}

func asLabels(names []string) []string {
	if slices.Contains(names, "*") {
		return names
	}
	return prose.Names(names, dsub.AsLabel)
}

func since(age string) (time.Time, error) {
	const day = 24 * time.Hour
	if age == "" {
		return time.Time{}, nil
	}
	if seconds, err := strconv.ParseInt(age, 10, 64); err == nil {
		return time.Unix(seconds, 0), nil
	}
	unit := map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour, 'd': day, 'w': 7 * day}[age[len(age)-1]]
	n, err := strconv.ParseUint(age[:len(age)-1], 10, 32)
	if err != nil || unit == 0 {
		return time.Time{}, fmt.Errorf("--age must be a whole number with s, m, h, d or w, or a Unix time, not %q", age)
	}
	return time.Unix(time.Now().Unix()-int64(n)*int64(unit.Seconds()), int64(time.Now().Nanosecond())), nil
}

func (c session) dstat(ctx context.Context) error {
	args := c.args
	view, format := shortView, cmp.Or(args.Get("format"), "text")
	switch {
	case args.Has("full") && args.Has("summary"):
		return usagef("argument --summary: not allowed with argument --full")
	case !slices.Contains(formats, format):
		return usagef("argument --format: invalid choice: '%s' (choose from %s)", format, strings.Join(formats, ", "))
	case args.Has("full"):
		view, format = fullView, cmp.Or(args.Get("format"), "yaml")
	case args.Has("summary"):
		view = summaryView
	}
	jobs, filter, err := c.query(ctx)
	if err != nil {
		return err
	}
	isRunning := func(t row) bool { return t.Status == dsub.Running }
	for shown := (time.Time{}); ; time.Sleep(5 * waitPoll) {
		rows, err := jobs.rows(ctx, filter)
		last := !args.Has("wait") || c.pollInterval() == 0 || !slices.ContainsFunc(rows, isRunning)
		if err == nil && (last || time.Since(shown) >= c.pollInterval()) {
			shown = time.Now()
			err = writeRows(c.Stdout, rows, view, format)
		}
		if last || err != nil {
			return err
		}
	}
}

func (c session) ddel(ctx context.Context) error {
	jobs, filter, err := c.query(ctx)
	if err != nil {
		return err
	}
	fmt.Fprintln(c.Stderr, "Cancelling the running tasks of:")
	for _, flag := range []string{"users", "jobs", "tasks", "label", "age"} {
		if values := filter.flags[flag]; len(values) > 0 {
			fmt.Fprintf(c.Stderr, "  %s: %s\n", flag, strings.Join(values, " "))
		}
	}
	rows, err := jobs.cancel(ctx, filter)
	if err != nil {
		return err
	}
	ids, numbered := map[string]bool{}, 0
	for _, row := range rows {
		ids[row.Run.ID] = true
		if row.Task.ID != "" {
			numbered++
		}
	}
	result := prose.Count(len(ids), "job") + " deleted"
	if numbered > 0 {
		result += " (" + prose.Count(numbered, "task") + ")"
	}
	_, err = fmt.Fprintln(c.Stdout, result)
	return err
}
