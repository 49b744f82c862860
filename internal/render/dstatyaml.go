package render

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// bare is text that needs no quotes, unless a reader of YAML 1.1 would take it for something else.
	bare    = regexp.MustCompile(`^[A-Za-z_/]([\w ./=+*@%(),$;'-]|:[^ ])*$`)
	notText = regexp.MustCompile(`(?i)^(yes|no|on|off|true|false|null)$| $`)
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
	case bare.MatchString(text) && !notText.MatchString(text) && !strings.ContainsFunc(text, unicode.IsControl):
		return text
	case strings.ContainsFunc(text, isUnprintable):
	case !strings.Contains(text, "\n"):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case text[0] != ' ' && text[0] != '\n' && !strings.HasSuffix(body, "\n"):
		return map[bool]string{true: "|", false: "|-"}[endsInLine] + strings.ReplaceAll("\n"+body, "\n", "\n"+indent)
	}
	return strconv.QuoteToASCII(text)
}
