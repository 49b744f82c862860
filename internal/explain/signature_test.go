package explain

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"errors"
	"html"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
)

// newExplainer returns one that knows no format and no cloud.
func newExplainer() *Explainer {
	return &Explainer{Read: func(field.Input) ([]*job.Group, error) { return nil, errors.ErrUnsupported }}
}

func explain(t testing.TB, text string) Explanation {
	t.Helper()
	x, err := newExplainer().Explain(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return x
}

func TestSignaturesAreWellFormed(t *testing.T) {
	var names []string
	for _, s := range known().signatures {
		if slices.Contains(names, s.ID) {
			t.Errorf("%s is defined twice", s.ID)
		}
		names = append(names, s.ID, string(s.cause))
	}
	for _, s := range known().signatures {
		if s.cause.action() == "" || s.Summary == "" || s.Remedy == "" ||
			!slices.Contains([]strength{sure, general, symptom, hint, status}, s.Strength) ||
			!slices.Contains([]Action{Retry, Move, GiveUp, Nothing}, s.Action) {
			t.Errorf("%s lacks a cause, a summary, a remedy, a strength or an action", s.ID)
		}
		for _, other := range s.Explains {
			if !slices.Contains(names, other) {
				t.Errorf("%s explains %s, which does not exist", s.ID, other)
			}
		}
		for _, other := range known().signatures {
			if s.explains(other) && other.explains(s) {
				t.Errorf("%s and %s explain each other", s.ID, other.ID)
			}
		}
		for pattern := range strings.Lines(s.Read) {
			for _, name := range compile(strings.TrimSuffix(pattern, "\n")).SubexpNames() {
				if name != "" && new(Facts).named(name) == nil {
					t.Errorf("%s reads %s, which is no fact", s.ID, name)
				}
			}
		}
	}
}

func TestEachExampleGivesItsSignature(t *testing.T) {
	for _, s := range known().signatures {
		if d := explain(t, s.Example).Diagnoses[0]; d.Signature != s.ID || strings.ContainsAny(d.Summary+d.Remedy, "{}") {
			t.Errorf("the example of %s gives %s: %s", s.ID, d.Signature, d.Summary)
		}
	}
}

func wrap(text string, width int, atSpaces bool) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		for len(line) > width+1 {
			cut := width
			if space := strings.LastIndexByte(line[:width], ' '); atSpaces && space > width/2 {
				cut = space
			}
			out.WriteString(line[:cut] + "\n")
			line = line[cut:]
		}
		out.WriteString(line)
	}
	return out.String()
}

func quoted(text string) string {
	out, _ := json.Marshal(text)
	return string(out)
}

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return out.String()
}

func TestTheCauseSurvivesHowTheTextWasSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"Windows line ends": func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
		"colour":            func(s string) string { return "\x1b[1;31m" + strings.ReplaceAll(s, "e ", "e\x1b[0m \x1b[38;5;9m") },
		"wrapped at words":  func(s string) string { return wrap(s, 72, true) },
		"wrapped anywhere":  func(s string) string { return wrap(s, 80, false) },
		"Terraform's box": func(s string) string {
			return "╷\n│ " + strings.ReplaceAll(wrap(s, 76, true), "\n", "\n│ ") + "\n╵\n"
		},
		"HTML":         func(s string) string { return "<html><body><pre>" + html.EscapeString(s) + "</pre></body></html>" },
		"JSON export":  func(s string) string { return `{"insertId":"1","severity":"INFO","textPayload":` + quoted(s) + `}` },
		"quoted twice": func(s string) string { return quoted(`{"message":` + quoted(s) + `}`) },
		"gzip":         gzipped,
		"UTF-16": func(s string) string {
			out, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return out
		},
		"CSV export": func(s string) string {
			var out strings.Builder
			_ = csv.NewWriter(&out).WriteAll([][]string{{"insertId", "severity", "textPayload"}, {"1", "ERROR", s}})
			return out.String()
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for _, s := range known().signatures {
				if d := explain(t, save(s.Example)).Diagnoses[0]; d.Cause != s.cause {
					t.Errorf("the example of %s gives %s", s.ID, d.Signature)
				}
			}
		})
	}
}
