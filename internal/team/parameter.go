package team

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// ParameterType is what a field of a template's form takes.
type ParameterType string

// The types.
const (
	IntegerParameter ParameterType = "integer"
	NumberParameter  ParameterType = "number"
	ChoiceParameter  ParameterType = "choice"
	TextParameter    ParameterType = "text"
	FileParameter    ParameterType = "file"    // an upload, which is an input of every job
	TimeoutParameter ParameterType = "timeout" // of every job that has none; its variable is in seconds
)

// usualTextLength is a text's limit unless its template has another.
const usualTextLength = 200

// Parameter is a field of a form. Its name is the variable in which tasks find its value.
type Parameter struct {
	Name     string        `json:"name"`
	Type     ParameterType `json:"type"`
	Label    string        `json:"label"`
	Help     string        `json:"help"`
	Default  string        `json:"default"`
	Optional bool          `json:"optional"`
	// Min and Max are of a number, a timeout's seconds, a text's characters or a file's bytes.
	Min     *float64 `json:"min"`
	Max     *float64 `json:"max"`
	Choices []string `json:"choices,omitempty"`
}

func readParameter(r *field.Reader, f source.Field) Parameter {
	n := r.AsMap(f.Value, "parameter "+f.Key.Text)
	r.Keys(n, "a parameter", "type", "label", "help", "default", "optional", "min", "max", "choices")
	types := []ParameterType{IntegerParameter, NumberParameter, ChoiceParameter, TextParameter, FileParameter, TimeoutParameter}
	typeNames := prose.Names(types, func(t ParameterType) string { return string(t) })
	p := Parameter{
		Name: f.Key.Text, Type: ParameterType(field.Get(r, n, "type", field.OneOf(typeNames...)).V),
		Label: cmp.Or(r.Text(n, "label").V, f.Key.Text), Help: r.Text(n, "help").V, Default: r.Text(n, "default").V,
		Optional: field.Get(r, n, "optional", unit.Bool).V,
		Choices:  prose.Names(r.Names(n, "choices"), func(v job.Value[string]) string { return v.V }),
	}
	limit := func(key string) *float64 {
		if v := field.Get(r, n, key, p.readLimit); v.Known() {
			return &v.V
		}
		return nil
	}
	p.Min, p.Max = limit("min"), limit("max")
	switch {
	case !job.IsVariableName(p.Name) || strings.HasPrefix(p.Name, "GONOGO_"):
		r.Fail(job.BadValue, f.Key.At, fmt.Sprintf("%q cannot be the name of a parameter's variable", p.Name),
			"use letters, digits and underscores, and no GONOGO_ first")
	case p.Type == "":
		r.Fail(job.BadValue, f.Key.At, p.Name+" needs a type", "give it one of "+prose.Or(typeNames))
	case (p.Type == ChoiceParameter) != (len(p.Choices) > 0):
		r.Fail(job.Contradiction, f.Key.At, "a choice, and only a choice, has choices", "")
	case p.Min != nil && p.Max != nil && *p.Min > *p.Max:
		r.Fail(job.Contradiction, n.Get("min").At, "min is above max", "")
	case p.Default != "":
		if _, _, err := p.parse(p.Default); err != nil {
			r.Mistyped(n.Get("default"), "default", err.Error())
		}
	}
	return p
}

func (p Parameter) readLimit(text string) (float64, error) {
	switch p.Type {
	case TimeoutParameter:
		d, err := unit.Duration(text)
		return d.Seconds(), err
	case FileParameter:
		gib, err := unit.GiB(text)
		return gib * (1 << 30), err
	default:
		return unit.Number(text)
	}
}

// parse returns a value as a task gets it, and its measure. A number is written anew, so it holds nothing else.
// The error says what it must be.
func (p Parameter) parse(text string) (value string, measure float64, err error) {
	switch p.Type {
	case IntegerParameter:
		n, parseErr := strconv.ParseInt(strings.TrimSpace(text), 10, 53)
		value, measure = strconv.FormatInt(n, 10), float64(n)
		if parseErr != nil {
			err = errors.New("a whole number")
		}
	case NumberParameter, TimeoutParameter:
		measure, err = p.readLimit(strings.TrimSpace(text))
		value = strconv.FormatFloat(measure, 'f', -1, 64)
	case ChoiceParameter:
		if !slices.Contains(p.Choices, text) {
			return "", 0, errors.New(prose.Or(p.Choices))
		}
		return text, 0, nil
	case TextParameter:
		value, measure = text, float64(utf8.RuneCountInString(text))
		p.Max = cmp.Or(p.Max, new(float64(usualTextLength)))
		if !isOneLine(text) {
			err = errors.New("one line of text")
		}
	default:
		err = errors.New("left out, as a file has none")
	}
	if err == nil && (p.Min != nil && measure < *p.Min || p.Max != nil && measure > *p.Max) {
		err = errors.New(p.Range())
	}
	return value, measure, err
}

// isOneLine reports whether a text is UTF-8 without any character that steers a terminal or the direction of a page.
func isOneLine(text string) bool {
	steers := func(r rune) bool { return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) }
	return utf8.ValidString(text) && !strings.ContainsFunc(text, steers)
}

// Range words a parameter's limits, and is empty if it has none.
func (p Parameter) Range() string {
	word := func(limit *float64) string {
		switch p.Type {
		case TimeoutParameter:
			return strings.Replace(prose.Duration(time.Duration(*limit*float64(time.Second))), "h00m", "h", 1)
		case FileParameter:
			return prose.Size(int64(*limit))
		case TextParameter:
			return prose.Count(*limit, "character")
		default:
			return strconv.FormatFloat(*limit, 'f', -1, 64)
		}
	}
	switch {
	case p.Min != nil && p.Max != nil:
		return "from " + word(p.Min) + " to " + word(p.Max)
	case p.Min != nil:
		return "at least " + word(p.Min)
	case p.Max != nil:
		return "at most " + word(p.Max)
	}
	return ""
}

// example returns a value that the parameter takes.
func (p Parameter) example() string {
	least := *cmp.Or(p.Min, p.Max, new(1.0))
	switch {
	case p.Default != "" || p.Optional:
		return p.Default
	case p.Type == ChoiceParameter:
		return p.Choices[0]
	case p.Type == TimeoutParameter:
		return strconv.FormatFloat(least, 'f', -1, 64) + "s"
	case p.Type == TextParameter:
		return strings.Repeat("x", int(max(min(least, 1<<16), 1)))
	}
	return strconv.FormatFloat(least, 'f', -1, 64)
}
