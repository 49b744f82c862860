package render

import (
	"bytes"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
)

// shownTasks is how many tasks a dry run spells out.
const shownTasks = 3

// DsubDryRun writes the request once, and then what the tasks have of their own.
func (p *Printer) DsubDryRun(request run.Request, id string, d *dsub.Job, tasks []dsub.Task) error {
	var body map[string]any
	decoder := json.NewDecoder(bytes.NewReader(request.Body))
	decoder.UseNumber()
	if err := decoder.Decode(&body); err != nil {
		return err
	}
	if p.Printf("%s\n", p.paint(bold, "The request:")); d.Provider == dsub.Batch {
		p.protoText(body, "")
	} else if err := JSON(p.w, body); err != nil {
		return err
	}
	p.Printf("%s\n", p.paint(bold, prose.Count(len(tasks), "task")+":"))
	for i, task := range tasks {
		if i == shownTasks-1 && len(tasks) > shownTasks {
			p.Printf("  ... %d more\n", len(tasks)-shownTasks)
		}
		if i >= shownTasks-1 && i < len(tasks)-1 {
			continue
		}
		p.Printf("  %s logs to %s\n", strings.TrimSpace("task "+task.ID), safe(d.LogPrefix(id, task, 1)+dsub.WholeLog))
		for _, v := range slices.Concat(d.Parameters, task.Parameters) {
			inside := ""
			if v.Kind.IsPath() && v.Value != "" {
				inside = " as " + dsub.DataRoot + "/" + v.Inside()
			}
			p.Printf("    --%s %s\n", v.Kind, safe(v.Name+"="+v.Value+inside))
		}
	}
	return p.Err()
}

var (
	// bareValue matches the fields of a Batch job that JSON has as text, and protocol buffers as numbers or names.
	bareValue = regexp.MustCompile(`(Count|CountPerNode|Milli|Mib|Gb|Model)$|^(count|parallelism|action|destination)$`)
	capital   = regexp.MustCompile(`[A-Z]`)
)

// protoText writes a request of Google's as the Python client prints it, which is what scripts search dsub's dry run for.
func (p *Printer) protoText(message map[string]any, indent string) {
	for _, key := range slices.Sorted(maps.Keys(message)) {
		name := strings.ToLower(capital.ReplaceAllString(key, "_$0"))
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
				p.protoText(inner, indent+"  ")
				p.Printf("%s}\n", indent)
			} else if text, ok := value.(string); ok && key == "maxRunDuration" {
				p.Printf("%[1]s%[2]s {\n%[1]s  seconds: %[3]s\n%[1]s}\n", indent, name, strings.TrimSuffix(text, "s"))
			} else if ok && !bareValue.MatchString(key) {
				p.Printf("%s%s: %q\n", indent, name, text)
			} else {
				p.Printf("%s%s: %v\n", indent, name, value)
			}
		}
	}
}

// FailedAttempts says of each why it failed, and where its log is.
func (p *Printer) FailedAttempts(rows []dropin.TaskRow) {
	for _, t := range rows {
		log := t.Job().LogPrefix(t.Run.ID, t.Task, t.Attempt.Key.Attempt) + dsub.WholeLog
		p.Printf("%s failed: %s; see %s\n", strings.TrimSpace("task "+t.Task.ID), safe(t.Attempt.Reason), safe(log))
	}
}
