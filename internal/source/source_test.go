package source_test

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/gonogo-run/gonogo/internal/source"
)

func parse(text string) ([]*source.Node, error) {
	file, err := source.Decode("f", []byte(text))
	if err != nil {
		return nil, err
	}
	return source.Parse(file)
}

func utf16LE(text string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		out = append(out, byte(unit), byte(unit>>8))
	}
	return string(out)
}

func TestValuesKeepTheirPlace(t *testing.T) {
	const yaml = "é: 1\nmachine_spec: {é: 1, type: café}\n"
	for name, c := range map[string]struct{ text, place, written string }{
		"YAML":                 {yaml, "f:2:28", "café"},
		"byte-order mark":      {"\uFEFF" + yaml, "f:2:28", "café"},
		"CRLF":                 {strings.ReplaceAll(yaml, "\n", "\r\n"), "f:2:28", "café"},
		"CR":                   {strings.ReplaceAll(yaml, "\n", "\r"), "f:2:28", "café"},
		"UTF-16":               {utf16LE("\uFEFF" + yaml), "f:2:28", "café"},
		"U+FFFD":               {yaml + "# \uFFFD\n", "f:2:28", "café"},
		"quoted":               {"machineSpec:\n  type: 'café' # why\n", "f:2:9", "'café'"},
		"JSON":                 {"{\"machineSpec\":\n\t{\"type\" : \"caf\\u00e9\"}}", "f:2:12", `"caf\u00e9"`},
		"JSON, trailing comma": {`{"machineSpec": {"type": "café",},}`, "f:1:26", `"café"`},
		"merged":               {"a: &a {type: café}\nmachineSpec: {<<: *a}\n", "f:1:14", "café"},
		"own key beats merged": {"a: &a {type: x}\nmachineSpec: {type: café, <<: *a}\n", "f:2:21", "café"},
	} {
		t.Run(name, func(t *testing.T) {
			docs, err := parse(c.text)
			if err != nil {
				t.Fatal(err)
			}
			n := docs[0].Get("machineSpec", "type")
			_, written, _ := n.At.Line()
			if n.Text != "café" || n.At.Position().String() != c.place || written != c.written {
				t.Errorf("got %q at %s, written as %q; want café at %s, written as %q", n.Text, n.At.Position(), written, c.place, c.written)
			}
		})
	}
}

func TestFaultsNameTheirPlaceAndCause(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a: &a [" + strings.Repeat("xxxxxxxx,", 10) + "]\n")
	for c := 'b'; c <= 'j'; c++ {
		bomb.WriteString(string(c) + ": &" + string(c) + " [" + strings.Repeat("*"+string(c-1)+",", 10) + "]\n")
	}
	for name, c := range map[string]struct{ text, place, cause string }{
		"missing comma":  {"{\"a\": \"1\"\n \"b\": 2}", "f:2:2", "not valid JSON"},
		"second value":   {"{\"a\": 1}\n{\"a\" 2}", "f:2:6", "not valid JSON"},
		"stray bracket":  {"{\"a\": 1}}", "f:1:9", "not valid JSON"},
		"cut off":        {"{\"a\": [1,\n", "f:1:10", "ends before"},
		"tab":            {"a:\n\tb: 1\n", "f:2:1", "not tabs"},
		"indentation":    {"a: 1\n  b: 2\n", "f:2:4", "indentation"},
		"slashes":        {"// note\n{\"a\": 1}", "f:1:1", "not //"},
		"open quote":     {"a: 1\nb: \"x\n", "f:2:4", "not valid YAML"},
		"control":        {"a: 1\nb: \x01\n", "f:2:4", "control"},
		"binary":         {"\x7fELF\x02\x01\x00\x00", "f:1:7", "binary"},
		"Windows-1252":   {"a: é\nb: caf\xe9\n", "f:2:7", "save it as UTF-8"},
		"after a mark":   {"\uFEFFa: 1\nb: \x93\x8c\x8b\x9e\n", "f:2:4", "save it as UTF-8"},
		"bare UTF-16":    {utf16LE("a: 1\n"), "f:1:2", "save it as UTF-8"},
		"broken UTF-16":  {utf16LE("\uFEFFa: 1\nb: ") + "\x00\xd8x\x00", "f:2:4", "save it as UTF-8"},
		"UTF-32":         {utf16LE("\uFEFF\x00a\x00"), "f:1:1", "save it as UTF-8"},
		"workbook":       {"PK\x03\x04\x14\x00", "f:1:1", "workbook"},
		"deep JSON":      {strings.Repeat("[", 1<<20), "f:1:201", "200 levels"},
		"deep YAML":      {strings.Repeat("- ", 300) + "x", "f:1:401", "200 levels"},
		"very deep YAML": {"a: " + strings.Repeat("[", 1<<20), "f:1:", "200 levels"},
		"alias bomb":     {bomb.String(), "f:7:", "16 MiB"},
		"alias cycle":    {"a: &a [*a]", "f:1:8", "inside"},
		"large YAML":     {"a: " + strings.Repeat("x", source.MaxOtherBytes), "f:1:1", "16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := parse(c.text)
			_, placed := errors.AsType[*source.Error](err)
			if !placed || !strings.HasPrefix(err.Error(), c.place) || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("got %v, want %s and %q", err, c.place, c.cause)
			}
		})
	}
}

func TestReadRefusesAStreamPastItsLimit(t *testing.T) {
	if _, err := source.Read("f", strings.NewReader(strings.Repeat("x", 1<<20)), 1<<20); err != nil {
		t.Errorf("at the limit: %v, want no error", err)
	}
	if _, err := source.Read("f", strings.NewReader(strings.Repeat("x", 1<<20+1)), 1<<20); err == nil ||
		!strings.Contains(err.Error(), "1 MiB") {
		t.Errorf("past the limit: %v, want a refusal that names it", err)
	}
}

func TestJSONValuesMayFollowEachOther(t *testing.T) {
	docs, err := parse(`{"a": 1, "a": "\ud800"}[null, true, -1.5e3]` + "\n{}\n")
	if err != nil || len(docs) != 3 {
		t.Fatalf("got %d documents and %v, want 3", len(docs), err)
	}
	if got := docs[0].Get("a").Text; got != "\uFFFD" {
		t.Errorf("a repeated key gives %q, want its last value", got)
	}
	if items := docs[1].Items; !items[0].Is(source.Null) || items[1].Text != "true" || items[2].At.Text() != "-1.5e3" {
		t.Errorf("got %v, want null, true and -1.5e3", items)
	}
}
