package dropin

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/engine/gcpbatch"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/render"
)

// view is how much of each attempt dstat shows.
type view uint8

const (
	shortView view = iota
	fullView
	summaryView
)

// formats are the values of dstat's --format.
var formats = []string{"text", "json", "yaml", "provider-json"}

const (
	longTime  = "2006-01-02 15:04:05.000000"
	shortTime = "01-02 15:04:05"
)

// record is an object whose fields keep their order.
type record []entry

type entry struct {
	key   string
	value any
}

// instant is a time that YAML shows as one, and not as text.
type instant string

// with adds a field, unless it is left out when unset and is so.
func (r record) with(key string, value any, isSet bool) record {
	if isSet {
		return append(r, entry{key, value})
	}
	return r
}

// MarshalJSON implements json.Marshaler.
func (r record) MarshalJSON() ([]byte, error) {
	text := bytes.NewBufferString("{")
	for i, e := range r {
		if i > 0 {
			text.WriteByte(',')
		}
		text.WriteString(strconv.Quote(e.key) + ":")
		if render.JSON(text, e.value) != nil {
			return nil, fmt.Errorf("%s cannot be written as JSON", e.key)
		}
	}
	return append(text.Bytes(), '}'), nil
}

// writeRows writes attempts in one of dstat's formats.
func writeRows(w io.Writer, rows []row, view view, format string) error {
	records := []record{}
	if view == summaryView && format != "provider-json" {
		records, rows = summary(rows), nil
	}
	for _, row := range rows {
		switch {
		case format == "provider-json":
			records = append(records, providerRecord(row))
		case view == fullView:
			records = append(records, fullRecord(row))
		case format == "text":
			records = append(records, shortRecord(row, shortTime))
		default:
			records = append(records, shortRecord(row, longTime))
		}
	}
	out := bufio.NewWriter(w)
	switch format {
	case "text":
		writeTable(out, records, view)
	case "yaml":
		writeYAML(out, records)
	default:
		return errors.Join(render.JSON(out, records), out.Flush())
	}
	_ = out.WriteByte('\n') // Flush reports it
	return out.Flush()
}

func summary(rows []row) []record {
	counts := map[string]map[dsub.TaskStatus]int{}
	for _, row := range rows {
		if counts[row.Run.Name] == nil {
			counts[row.Run.Name] = map[dsub.TaskStatus]int{}
		}
		counts[row.Run.Name][row.Status]++
	}
	records := []record{}
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		for _, status := range dsub.Statuses() {
			if n := counts[name][status]; n > 0 {
				records = append(records, record{{"job-name", name}, {"status", string(status)}, {"task-count", n}})
			}
		}
	}
	return records
}

func stamp(t time.Time, layout string) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(layout)
}

// started is zero for an attempt that has had no machine.
func started(t row) time.Time {
	if t.Attempt.State == ledger.Queued || t.Attempt.Handle == "" {
		return time.Time{}
	}
	return latest(t.Created, t.Attempt.Started)
}

// latest keeps times in order that a cloud gives by whole seconds.
func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func lastUpdate(t row) time.Time { return latest(t.Created, started(t), t.Attempt.Ended) }

func shortRecord(t row, layout string) record {
	message := string(t.Status)
	if t.Job().Provider != dsub.Batch {
		message = message[:1] + strings.ToLower(message[1:])
		if t.Status == dsub.Failure {
			message += ": " + t.Attempt.Reason
		}
	}
	r := record{{"job-name", t.Run.Name}}.with("task-id", t.Task.ID, t.Task.ID != "")
	return append(r, entry{"last-update", stamp(lastUpdate(t), layout)}, entry{"status-message", message})
}

func detail(t row) string {
	switch {
	case t.Status == dsub.Canceled && t.Run.State == ledger.Stopped:
		return "the job was stopped by its " + t.Run.Reason
	case t.Attempt.State == ledger.Queued:
		return cmp.Or(t.Attempt.Reason, t.Run.Jobs[0].Waiting, "the task is queued")
	case t.Attempt.State == ledger.Running:
		return "the task is running"
	case t.Status == dsub.Canceled:
		return "the task was canceled"
	}
	return cmp.Or(t.Attempt.Reason, "the task "+string(t.Attempt.State))
}

func fullRecord(t row) record {
	d, number := t.Job(), t.Attempt.Key.Attempt
	start, end := latest(t.Created, started(t)), lastUpdate(t)
	if d.Provider == dsub.Batch {
		start = t.Created
	} else if t.Status == dsub.Running {
		end = time.Time{}
	}
	internalID, _, _ := strings.Cut(string(t.Attempt.Handle), " ")
	return slices.Concat(shortRecord(t, longTime), record{
		{"job-id", t.Run.ID},
		{"user-id", d.User},
		{"status", string(t.Status)},
		{"status-detail", detail(t)},
	}.with("task-attempt", number, d.Numbered || number > 1), record{
		{"create-time", stamp(t.Created, longTime)},
		{"start-time", stamp(start, longTime)},
		{"end-time", stamp(end, longTime)},
		{"internal-id", internalID},
		{"logging", t.log()},
		{"labels", t.Values(dsub.Label)},
		{"envs", t.Values(dsub.Env)},
		{"inputs", t.Values(dsub.Input)},
		{"input-recursives", t.Values(dsub.InputRecursive)},
		{"outputs", t.Values(dsub.Output)},
		{"output-recursives", t.Values(dsub.OutputRecursive)},
		{"mounts", t.Values(dsub.Mount)},
		{"provider", string(d.Provider)},
		{"provider-attributes", providerAttributes(t)},
		{"events", events(t)},
	}.with("user-project", d.UserProject, d.UserProject != ""), record{
		{"dsub-version", dsub.VersionLabel},
		{"script-name", d.ScriptName},
		{"script", d.Script},
	})
}

func providerAttributes(t row) record {
	c := t.Spec.Job.Cloud
	if c == nil {
		return record{}
	}
	vm := gcpbatch.VMSettings.Get(&t.Spec.Job)
	p, regions := c.Placement, []string{}
	if len(p.Zones) == 0 {
		regions = append(regions, p.Region)
	}
	return record{
		{"boot-disk-size", int(p.DiskGiB)},
		{"disk-size", int(vm.DataDiskGiB)},
		{"disk-type", vm.DataDiskType},
		{"machine-type", p.Machine},
		{"regions", regions},
		{"zones", append([]string{}, p.Zones...)},
		{"preemptible", p.Mode == job.Spot && (t.Spec.SpotAttempts == 0 || t.Attempt.Key.Attempt <= t.Spec.SpotAttempts)},
	}
}

// events has dsub's names. The ledger knows only when an attempt began and ended, so the steps between take one of those times.
func events(t row) (all []record) {
	start, end := started(t), lastUpdate(t)
	timeKey := "start-time"
	add := func(applies bool, at time.Time, names ...string) {
		for i := 0; applies && i < len(names); i++ {
			all = append(all, record{{"name", names[i]}, {timeKey, instant(stamp(at, longTime+"-07:00"))}})
		}
	}
	if t.Job().Provider == dsub.Batch {
		timeKey = "event-time"
		add(true, t.Created, "scheduled")
		add(!start.IsZero(), start, "start")
		add(t.Status == dsub.Canceled, end, "cancellation-in-progress")
	} else {
		add(true, t.Created, "start")
		add(!start.IsZero(), start, "pulling-image", "localizing-files", "running-docker")
		add(t.Attempt.ExitCode != nil && t.Status != dsub.Canceled, end, "delocalizing-files")
	}
	endings := map[dsub.TaskStatus]string{dsub.Success: "ok", dsub.Failure: "fail", dsub.Canceled: "canceled"}
	add(t.Status != dsub.Running, end, endings[t.Status])
	return all
}

// providerRecord is an attempt as the ledger has it.
func providerRecord(t row) record {
	a := t.Attempt
	return record{
		{"run", t.Run.ID}, {"engine", t.Run.Engine}, {"task", a.Key.Task}, {"attempt", a.Key.Attempt}, {"state", a.State},
		{"handle", a.Handle}, {"exit_code", a.ExitCode}, {"reason", a.Reason}, {"cost_usd", a.CostUSD},
	}.with("started", started(t), !started(t).IsZero()).with("ended", a.Ended, !a.Ended.IsZero())
}
