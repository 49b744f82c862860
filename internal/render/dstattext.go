package render

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"
)

// dstatColumn is a field in a table. Of a short one it shows at most so many letters.
type dstatColumn struct {
	key, heading string
	most         int
}

var dstatColumns = []dstatColumn{
	{"job-id", "Job ID", 0}, {"job-name", "Job Name", 15}, {"task-id", "Task", 5}, {"task-attempt", "Attempt", 0},
	{"status-message", "Status", 42}, {"status", "Status", 0}, {"status-detail", "Status Details", 0},
	{"last-update", "Last Update", 0}, {"create-time", "Created", 0}, {"start-time", "Started", 0}, {"end-time", "Ended", 0},
	{"user-id", "User", 0}, {"internal-id", "Internal ID", 0}, {"logging", "Logging", 0}, {"labels", "Labels", 0}, {"envs", "Environment Variables", 0},
	{"inputs", "Inputs", 0}, {"input-recursives", "Input Recursives", 0}, {"outputs", "Outputs", 0}, {"output-recursives", "Output Recursives", 0},
	{"mounts", "Mounts", 0}, {"user-project", "User Project", 0}, {"dsub-version", "Version", 0}, {"task-count", "Task Count", 0},
}

// writeDstatTable lays records out as Python's tabulate does, since scripts cut its columns.
func writeDstatTable(w io.Writer, records []record, view DstatView) {
	lines := make([][]string, len(records)+2)
	for _, column := range dstatColumns {
		texts, present := make([]string, len(records)), false
		width, sign := len(column.heading)+2, -1
		for i, r := range records {
			value, has := r.get(column.key)
			texts[i], present = column.text(value, view), present || has
			width = max(width, utf8.RuneCountInString(texts[i]))
		}
		if !present || view == FullView && column.key == "status-message" {
			continue
		} else if strings.HasPrefix(column.key, "task-") {
			sign = 1 // numbers stand to the right
		}
		for i, text := range append([]string{column.heading, strings.Repeat("-", width)}, texts...) {
			lines[i] = append(lines[i], fmt.Sprintf("%*s", sign*width, text))
		}
	}
	if len(records) == 0 {
		lines = lines[:1]
	}
	for _, line := range lines {
		fmt.Fprintln(w, strings.TrimRight(strings.Join(line, "  "), " "))
	}
}

func (c dstatColumn) text(value any, view DstatView) string {
	var parts []string
	if pairs, ok := value.(map[string]string); ok {
		for _, key := range slices.Sorted(maps.Keys(pairs)) {
			parts = append(parts, key+"="+pairs[key])
		}
	} else if value != nil {
		parts = append(parts, fmt.Sprint(value))
	}
	text := []rune(safe(strings.Join(parts, ", ")))
	if view != FullView && c.most > 0 && len(text) > c.most {
		return string(text[:c.most-3]) + "..."
	}
	return string(text)
}
