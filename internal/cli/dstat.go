package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
	"github.com/gonogo-run/gonogo/internal/format/command"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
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

func taskFilter(args command.Args) (f dropin.TaskFilter, err error) {
	f = dropin.TaskFilter{
		Provider: args.Provider(), Project: args.Get("project"), Location: args.Get("location"), Limit: args.Int("limit", 0), Labels: map[string]string{},
		Jobs: args["jobs"], Tasks: args["tasks"], Attempts: args["attempts"], Statuses: args["status"],
		Names: asLabels(args["names"]), Users: asLabels(args["users"]),
	}
	if len(f.Users) == 0 {
		f.Users = []string{dropin.DsubUser("")}
	}
	if !args.Has("status") {
		f.Statuses = []string{string(dsub.Running)}
	}
	for _, status := range f.Statuses {
		if status != "*" && !slices.Contains(dsub.Statuses(), dsub.Status(status)) {
			return f, usageError{fmt.Errorf("argument --status: invalid choice: '%s' (choose from RUNNING, SUCCESS, FAILURE, CANCELED, *)", status)}
		}
	}
	for _, label := range args["label"] {
		key, value, _ := strings.Cut(label, "=")
		f.Labels[key] = value
	}
	if age := args.Get("age"); age != "" {
		f.Since, err = since(age)
	}
	return f, err
}

func asLabels(names []string) (labels []string) {
	if !slices.Contains(names, "*") {
		for _, name := range names {
			labels = append(labels, dsub.AsLabel(name))
		}
		return labels
	}
	return names
}

func since(age string) (time.Time, error) {
	const day = 24 * time.Hour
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

func (c *cli) dstat(ctx context.Context, args command.Args) error {
	view, format := render.ShortView, cmp.Or(args.Get("format"), "text")
	switch {
	case args.Has("full") && args.Has("summary"):
		return usageError{errors.New("argument --summary: not allowed with argument --full")}
	case !slices.Contains(render.DstatFormats, format):
		return usageError{fmt.Errorf("argument --format: invalid choice: '%s' (choose from %s)", format, strings.Join(render.DstatFormats, ", "))}
	case args.Has("full"):
		view, format = render.FullView, cmp.Or(args.Get("format"), "yaml")
	case args.Has("summary"):
		view = render.SummaryView
	}
	filter, err := taskFilter(args)
	if err != nil {
		return err
	}
	return c.withRuns(ctx, func(runs *run.Runs) error {
		for shown := (time.Time{}); ; time.Sleep(5 * waitPoll) {
			rows, err := (dropin.Jobs{Runs: runs}).TaskRows(ctx, filter)
			last := !args.Has("wait") || pollInterval(args) == 0 || !slices.ContainsFunc(rows, func(t dropin.TaskRow) bool { return t.Status == dsub.Running })
			if err == nil && (last || time.Since(shown) >= pollInterval(args)) {
				shown, err = time.Now(), render.Dstat(c.stdout, rows, view, format)
			}
			if last || err != nil {
				return err
			}
		}
	})
}

func (c *cli) ddel(ctx context.Context, args command.Args) error {
	filter, err := taskFilter(args)
	if err != nil {
		return err
	}
	fmt.Fprintf(c.stderr, "Cancelling the running tasks of:\n  users: %s\n", strings.Join(filter.Users, " "))
	for _, flag := range []string{"jobs", "tasks", "label", "age"} {
		if len(args[flag]) > 0 {
			fmt.Fprintf(c.stderr, "  %s: %s\n", flag, strings.Join(args[flag], " "))
		}
	}
	return c.withRuns(ctx, func(runs *run.Runs) error {
		rows, err := (dropin.Jobs{Runs: runs}).CancelTasks(ctx, filter)
		if err != nil {
			return err
		}
		jobs, tasks := map[string]bool{}, 0
		for _, row := range rows {
			if jobs[row.Run.ID] = true; row.Task.ID != "" {
				tasks++
			}
		}
		result := prose.Count(len(jobs), "job") + " deleted"
		if tasks > 0 {
			result += " (" + prose.Count(tasks, "task") + ")"
		}
		_, err = fmt.Fprintln(c.stdout, result)
		return err
	})
}
