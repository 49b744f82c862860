package dropin

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
)

// column is a field in a table. Of a short one it shows at most so many letters.
type column struct {
	key, heading string
	most         int
}

var columns = []column{
	{"job-id", "Job ID", 0}, {"job-name", "Job Name", 15}, {"task-id", "Task", 5}, {"task-attempt", "Attempt", 0},
	{"status-message", "Status", 42}, {"status", "Status", 0}, {"status-detail", "Status Details", 0},
	{"last-update", "Last Update", 0}, {"create-time", "Created", 0}, {"start-time", "Started", 0}, {"end-time", "Ended", 0},
	{"user-id", "User", 0}, {"internal-id", "Internal ID", 0}, {"logging", "Logging", 0},
	{"labels", "Labels", 0}, {"envs", "Environment Variables", 0}, {"inputs", "Inputs", 0}, {"input-recursives", "Input Recursives", 0},
	{"outputs", "Outputs", 0}, {"output-recursives", "Output Recursives", 0},
	{"mounts", "Mounts", 0}, {"user-project", "User Project", 0}, {"dsub-version", "Version", 0}, {"task-count", "Task Count", 0},
}

// writeTable lays records out as Python's tabulate does, since scripts cut its columns.
func writeTable(w io.Writer, records []record, view view) {
	lines := make([][]string, len(records)+2)
	for _, column := range columns {
		texts, present := make([]string, len(records)), false
		width, sign := len(column.heading)+2, -1
		for i, r := range records {
			if at := slices.IndexFunc(r, func(e entry) bool { return e.key == column.key }); at >= 0 {
				texts[i] = column.text(r[at].value, view)
				width = max(width, utf8.RuneCountInString(texts[i]))
				present = true
			}
		}
		if !present || view == fullView && column.key == "status-message" {
			continue
		}
		if strings.HasPrefix(column.key, "task-") {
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

func (c column) text(value any, view view) string {
	if pairs, ok := value.(map[string]string); ok {
		parts := prose.Names(slices.Sorted(maps.Keys(pairs)), func(key string) string { return key + "=" + pairs[key] })
		value = strings.Join(parts, ", ")
	}
	text := []rune(render.Safe(fmt.Sprint(value)))
	if view != fullView && c.most > 0 && len(text) > c.most {
		return string(text[:c.most-3]) + "..."
	}
	return string(text)
}

var (
	// bare is text that needs no quotes, unless a reader of YAML 1.1 would take it for something else.
	bare    = lazyregexp.New(`^[A-Za-z_/]([\w ./=+*@%(),$;'-]|:[^ ])*$`)
	notText = lazyregexp.New(`(?i)^(yes|no|on|off|true|false|null)$| $`)
)

// writeYAML writes records as PyYAML does, since scripts search it line by line: sorted keys, single quotes, and no indent for a list.
func writeYAML(w io.Writer, records []record) {
	if len(records) == 0 {
		fmt.Fprintln(w, "[]")
	}
	for _, r := range records {
		writeYAMLRecord(w, r, "- ", "  ")
	}
}

func writeYAMLRecord(w io.Writer, r record, lead, indent string) {
	for _, e := range slices.SortedFunc(slices.Values(r), func(a, b entry) int { return cmp.Compare(a.key, b.key) }) {
		fmt.Fprint(w, lead, yamlText(e.key, indent), ":")
		writeYAMLValue(w, e.value, indent)
		lead = indent
	}
}

func writeYAMLValue(w io.Writer, value any, indent string) {
	open := func(size int, empty string) { fmt.Fprintln(w, map[bool]string{true: " " + empty}[size == 0]) }
	switch v := value.(type) {
	case string:
		fmt.Fprintln(w, "", yamlText(v, indent+"  "))
	case map[string]string:
		var r record
		for key, text := range v {
			r = append(r, entry{key, text})
		}
		writeYAMLValue(w, r, indent)
	case record:
		open(len(v), "{}")
		writeYAMLRecord(w, v, indent+"  ", indent+"  ")
	case []record:
		open(len(v), "[]")
		for _, r := range v {
			writeYAMLRecord(w, r, indent+"- ", indent+"  ")
		}
	case []string:
		open(len(v), "[]")
		for _, text := range v {
			fmt.Fprintln(w, indent+"-", yamlText(text, indent+"  "))
		}
	default:
		fmt.Fprintln(w, "", v)
	}
}

func yamlText(text, indent string) string {
	isUnprintable := func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }
	body, endsInLine := strings.CutSuffix(text, "\n")
	switch {
	case bare().MatchString(text) && !notText().MatchString(text) && !strings.ContainsFunc(text, unicode.IsControl):
		return text
	case strings.ContainsFunc(text, isUnprintable):
	case !strings.Contains(text, "\n"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case text[0] != ' ' && text[0] != '\n' && !strings.HasSuffix(body, "\n"):
		return map[bool]string{true: "|", false: "|-"}[endsInLine] + strings.ReplaceAll("\n"+body, "\n", "\n"+indent)
	}
	return strconv.QuoteToASCII(text)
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
