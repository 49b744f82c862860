package dropin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/tasks"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

// shownTasks is how many tasks a dry run spells out.
const shownTasks = 3

// dryRun writes the request once, then what the tasks have of their own, and the id.
func (c session) dryRun(launch *run.Launch) error {
	dry, err := launch.DryRun()
	if err != nil {
		return err
	}
	all, err := tasksOf(&launch.Specs[0])
	if err != nil {
		return err
	}
	d := tasks.JobOf(&launch.Specs[0])
	p := c.Printer(c.Stderr)
	var body map[string]any
	decoder := json.NewDecoder(bytes.NewReader(dry.Requests[0].Body))
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		return err
	}
	if d.Provider == dsub.Local { // its request is the spec, in which these only repeat dsub's own part
		delete(body, "independent")
		delete(body, "data")
		delete(body, "billing_project")
	}
	p.Heading("The request:")
	if d.Provider == dsub.Batch {
		writeProto(p, body, "")
	} else if err := render.JSON(c.Stderr, body); err != nil {
		return err
	}
	writeTasks(p, launch.Run.ID, d, all)
	if p.Err() != nil {
		return p.Err()
	}
	_, err = fmt.Fprintln(c.Stdout, launch.Run.ID)
	return err
}

func writeTasks(p *render.Printer, id string, d *dsub.Job, tasks []dsub.Task) {
	p.Heading(prose.Count(len(tasks), "task") + ":")
	for i, task := range tasks {
		if i == shownTasks-1 && len(tasks) > shownTasks {
			p.Printf("  ... %d more\n", len(tasks)-shownTasks)
		}
		if i >= shownTasks-1 && i < len(tasks)-1 {
			continue
		}
		p.Printf("  %s logs to %s\n", strings.TrimSpace("task "+task.ID), render.Safe(d.LogPrefix(id, task, 1)+dsub.WholeLog))
		for _, v := range slices.Concat(d.Parameters, task.Parameters) {
			inside := ""
			if v.Kind.IsPath() && v.Value != "" {
				inside = " as " + dsub.DataRoot + "/" + v.Inside()
			}
			p.Printf("    --%s %s\n", v.Kind, render.Safe(v.Name+"="+v.Value+inside))
		}
	}
}

var (
	// bareValue matches the fields of a Batch job that JSON has as text, and protocol buffers as numbers or names.
	bareValue = lazyregexp.New(`(Count|CountPerNode|Milli|Mib|Gb|Model)$|^(count|parallelism|action|destination)$`)
	capital   = lazyregexp.New(`[A-Z]`)
)

// writeProto writes a request of Google's as the Python client prints it, which is what scripts search dsub's dry run for.
func writeProto(p *render.Printer, message map[string]any, indent string) {
	for _, key := range slices.Sorted(maps.Keys(message)) {
		name := strings.ToLower(capital().ReplaceAllString(key, "_$0"))
		if name == "type" {
			name = "type_"
		}
		values, isList := message[key].([]any)
		if !isList {
			values = []any{message[key]}
		}
		if pairs, ok := message[key].(map[string]any); ok && (key == "labels" || key == "variables") {
			values = nil
			for _, k := range slices.Sorted(maps.Keys(pairs)) {
				values = append(values, map[string]any{"key": k, "value": pairs[k]})
			}
		}
		for _, value := range values {
			if inner, ok := value.(map[string]any); ok {
				p.Printf("%s%s {\n", indent, name)
				writeProto(p, inner, indent+"  ")
				p.Printf("%s}\n", indent)
			} else if text, ok := value.(string); ok && key == "maxRunDuration" {
				p.Printf("%[1]s%[2]s {\n%[1]s  seconds: %[3]s\n%[1]s}\n", indent, name, strings.TrimSuffix(text, "s"))
			} else if ok && !bareValue().MatchString(key) {
				p.Printf("%s%s: %q\n", indent, name, text)
			} else {
				p.Printf("%s%s: %v\n", indent, name, value)
			}
		}
	}
}
