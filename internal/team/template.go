package team

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/adapter"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// TemplatePrefix starts the file of a run that a template made.
const TemplatePrefix = "template:"

// companionMargin is how much longer than the other jobs a companion may take: it starts before them, and is ended after them.
func companionMargin(engine job.Support) time.Duration {
	if engine.OnHost() {
		return time.Minute
	}
	return 15 * time.Minute
}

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
	var all []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		all = append(all, name+" "+e[name])
	}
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
	if len(g.Jobs) == 1 && strings.HasPrefix(g.Jobs[0].Name, TemplatePrefix) {
		g.Jobs[0].Name = strings.TrimPrefix(g.Jobs[0].Name, TemplatePrefix) // it was named after its file
	}
	g.Name = f.runName
	isParameter := func(v job.Variable) bool {
		return slices.ContainsFunc(slices.Concat(f.env, f.inputs), func(set job.Variable) bool { return set.Name == v.Name })
	}
	for _, j := range g.Jobs {
		j.Env = append(slices.DeleteFunc(j.Env, isParameter), f.env...)
		j.Inputs = append(slices.DeleteFunc(j.Inputs, isParameter), f.inputs...)
		if timeout := f.timeout; timeout > 0 && !j.Timeout.Given() {
			if j.Companion {
				timeout += companionMargin(j.Supports)
			}
			j.Timeout = job.Write(timeout, j.At)
		}
	}
}

// PrepareTemplate is Prepare for a template and its form, whose faults are a FormError.
func (b *SandboxedChecker) PrepareTemplate(ctx context.Context, t *Template, form Form, terms Terms, dry bool) (*run.Launch, error) {
	f, err := t.fill(form)
	if err != nil {
		return nil, err
	}
	return b.prepare(ctx, Sent{Name: TemplatePrefix + t.Name, Text: []byte(t.jobFile)}, terms, f, run.LaunchOptions{Dry: dry})
}

// Rehearse prepares a template with its defaults, or else the least that its form takes, and touches nothing.
func (b *SandboxedChecker) Rehearse(ctx context.Context, t *Template, terms Terms) (*run.Launch, error) {
	form := Form{Values: map[string]string{}, Upload: func(id string) (string, int64, error) { return id, 0, nil }}
	for _, p := range t.Parameters {
		form.Values[p.Name] = p.example()
	}
	return b.PrepareTemplate(ctx, t, form, terms, true)
}
