package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// TemplatePrefix starts the file of a run that a template made.
const TemplatePrefix = "template:"

// Template is a job file with a form. What is filled in reaches the tasks as variables and typed fields, and never changes the text.
type Template struct {
	Name        string      `json:"name"`
	Title       string      `json:"title"`
	Description string      `json:"description"`
	Engine      string      `json:"engine"`
	Parameters  []Parameter `json:"parameters"`
	// Text is for admins.
	Text string `json:"text,omitempty"`

	jobFile, runName string
}

// ReadTemplate reads a template's form. Its faults are *source.Error, and those of the job file are found when it is prepared.
func ReadTemplate(adapters *adapter.Set, name, text string) (*Template, error) {
	file, err := source.Decode(TemplatePrefix+name, []byte(text))
	if err != nil {
		return nil, err
	}
	docs, err := source.Parse(file)
	if err != nil {
		return nil, err
	}
	if len(docs) != 1 || !docs[0].Has("gonogo") || strings.HasPrefix(strings.TrimSpace(file.Text), "{") {
		return nil, source.Errorf(file.Span(0, 0), "a template is one gonogo job file, in YAML with a key on each line").
			WithRemedy(`start it with "gonogo: 1"`)
	}
	r, root := &field.Reader{Own: true}, docs[0]
	t := &Template{
		Name: name, Title: cmp.Or(r.Text(root, "title").V, name), Description: strings.TrimSpace(r.Text(root, "description").V),
		Engine: cmp.Or(root.Get("engine").String(), adapters.EngineNames()[0]), Parameters: []Parameter{},
		Text: file.Text, runName: cmp.Or(root.Get("name").String(), name),
		jobFile: blankOut(file, root, "title", "description", "parameters"),
	}
	parameters := r.Map(root, "parameters")
	r.Unique(parameters)
	for _, f := range parameters.Entries() {
		t.Parameters = append(t.Parameters, readParameter(r, f))
	}
	return t, r.Err()
}

// blankOut returns a file without some of its top-level entries, and with the others on the lines where they were.
func blankOut(file *source.File, root *source.Node, keys ...string) string {
	lines := strings.SplitAfter(file.Text, "\n")
	for i, f := range root.Fields {
		end := len(lines)
		if i+1 < len(root.Fields) {
			end = root.Fields[i+1].Key.At.Position().Line - 1
		}
		for line := f.Key.At.Position().Line - 1; line < end && slices.Contains(keys, f.Key.Text); line++ {
			lines[line] = "\n"
		}
	}
	return strings.Join(lines, "")
}

// Form is what someone has filled in.
type Form struct {
	// RunName is the template's own if it is empty.
	RunName string
	Values  map[string]string
	// Upload returns the path and the size of a file that the team has uploaded.
	Upload func(id string) (path string, size int64, err error)
}

// FormError says what is wrong with each of some parameters.
type FormError map[string]string

func (e FormError) Error() string {
	all := prose.Names(slices.Sorted(maps.Keys(e)), func(name string) string { return name + " " + e[name] })
	return strings.Join(all, "; ")
}

// filled is a form whose values have their types.
type filled struct {
	runName     string
	env, inputs []job.Variable
	timeout     time.Duration
}

func (t *Template) fill(form Form) (*filled, error) {
	f, faults := &filled{runName: cmp.Or(form.RunName, t.runName)}, FormError{}
	known := prose.Names(t.Parameters, func(p Parameter) string { return p.Name })
	for name := range form.Values {
		if !slices.Contains(known, name) {
			faults[name] = "is no parameter of " + t.Name + "; " + cmp.Or(suggest.Hint(name, known), "it has "+cmp.Or(prose.And(known), "none"))
		}
	}
	for _, p := range t.Parameters {
		if err := f.set(p, cmp.Or(form.Values[p.Name], p.Default), form); err != nil {
			faults[p.Name] = err.Error()
		}
	}
	if len(faults) > 0 {
		return nil, faults
	}
	return f, nil
}

func (f *filled) set(p Parameter, text string, form Form) error {
	switch {
	case text == "" && !p.Optional:
		return errors.New("must be filled in")
	case text == "":
		f.env = append(f.env, job.Variable{Name: p.Name})
	case p.Type == FileParameter:
		path, size, err := form.Upload(text)
		if err == nil && p.Max != nil && float64(size) > *p.Max {
			err = fmt.Errorf("must be %s at the most, not %s", prose.Size(int64(*p.Max)), prose.Size(size))
		}
		f.inputs = append(f.inputs, job.Variable{Name: p.Name, Value: path})
		return err
	default:
		value, number, err := p.parse(text)
		if err != nil {
			return fmt.Errorf("must be %w", err)
		}
		f.env = append(f.env, job.Variable{Name: p.Name, Value: value})
		if p.Type == TimeoutParameter {
			f.timeout = time.Duration(number * float64(time.Second))
		}
	}
	return nil
}

// apply does nothing for a file that is no template.
func (f *filled) apply(g *job.Group) {
	if f == nil {
		return
	}
	if len(g.Jobs) == 1 {
		g.Jobs[0].Name = strings.TrimPrefix(g.Jobs[0].Name, TemplatePrefix) // it was named after its file
	}
	g.Name = f.runName
	isParameter := func(v job.Variable) bool {
		return slices.ContainsFunc(slices.Concat(f.env, f.inputs), func(set job.Variable) bool { return set.Name == v.Name })
	}
	for _, j := range g.Jobs {
		j.Env = append(slices.DeleteFunc(j.Env, isParameter), f.env...)
		j.Inputs = append(slices.DeleteFunc(j.Inputs, isParameter), f.inputs...)
		// A companion gets longer, as it starts before the other jobs and is ended after them.
		timeout := f.timeout
		if j.Companion && j.Supports.OnHost() {
			timeout += time.Minute
		} else if j.Companion {
			timeout += 15 * time.Minute
		}
		if f.timeout > 0 && !j.Timeout.Given() {
			j.Timeout = job.Write(timeout, j.At)
		}
	}
}

// PrepareTemplate is Prepare for a template and its form, whose faults are a FormError.
func (b *SandboxedChecker) PrepareTemplate(ctx context.Context, t *Template, form Form, terms Terms, dry bool) (*run.Prepared, error) {
	f, err := t.fill(form)
	if err != nil {
		return nil, err
	}
	return b.prepare(ctx, Sent{Name: TemplatePrefix + t.Name, Text: []byte(t.jobFile)}, terms, f, run.LaunchOptions{Dry: dry})
}

// Rehearse prepares a template with its defaults, or else the least that its form takes, and touches nothing.
func (b *SandboxedChecker) Rehearse(ctx context.Context, t *Template, terms Terms) (*run.Prepared, error) {
	form := Form{Values: map[string]string{}, Upload: func(id string) (string, int64, error) { return id, 0, nil }}
	for _, p := range t.Parameters {
		form.Values[p.Name] = p.example()
	}
	return b.PrepareTemplate(ctx, t, form, terms, true)
}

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
