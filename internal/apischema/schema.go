// Package apischema checks the keys and types of a request against the fields of its API.
package apischema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

//go:generate go run ./generate v0.319.0 v0.36.0

// Schema is the fields of one API.
type Schema struct {
	// Types is a text that ./generate has written.
	Types string
	// Strict names a server that takes no snake_case, no lone item for a list, and no number for text or text for a number.
	Strict string
}

// message is the fields of one type. Each field's type is a word of the data files: see their heads.
type message struct {
	names, types []string
}

type checker struct {
	*field.Reader
	messages map[string]*message
	strict   string
}

// Check remarks on each key and value of n that the named type of an API does not take.
func (s Schema) Check(r *field.Reader, n *source.Node, typeName string) {
	checker{r, s.messages(), s.Strict}.value(n, "the request", typeName)
}

func (s Schema) messages() map[string]*message {
	messages := map[string]*message{}
	var current *message
	for line := range strings.Lines(s.Types) {
		name, fieldType, isField := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case name == "#":
		case isField:
			current.names = append(current.names, name)
			current.types = append(current.types, fieldType)
		default:
			current = &message{}
			messages[name] = current
		}
	}
	return messages
}

func (c checker) value(n *source.Node, name, fieldType string) {
	if n.Get() == nil || fieldType == "any" {
		return
	}
	if item, ok := strings.CutPrefix(fieldType, "[]"); ok {
		if c.strict != "" && n.Kind != source.List {
			c.Mistyped(n, name, "a list")
		}
		for _, child := range n.List() {
			c.value(child, "an item of "+name, item)
		}
	} else if item, ok := strings.CutPrefix(fieldType, "{}"); ok {
		for _, f := range c.AsMap(n, name).Entries() {
			c.value(f.Value, f.Key.Text, item)
		}
	} else if m := c.messages[fieldType]; m != nil {
		c.fields(c.AsMap(n, name), name, m)
	} else if !field.IsPlaceholder(n) {
		c.scalar(n, name, fieldType)
	}
}

func (c checker) fields(n *source.Node, name string, m *message) {
	c.Keys(n, name, m.names...)
	for i, key := range m.names {
		f := n.Field(key)
		if c.strict != "" && f.Key != nil && f.Key.Text != key {
			c.Fail(job.UnknownKey, f.Key.At, fmt.Sprintf("%s does not know %q", c.strict, f.Key.Text), fmt.Sprintf("write %q", key))
			c.OfferEdit(f.Key.At.Replace(f.Key.Text, key))
		}
		c.value(f.Value, f.Key.String(), m.types[i])
	}
}

func (c checker) scalar(n *source.Node, name, fieldType string) {
	if c.strict != "" && n.Kind == source.Scalar {
		c.exactType(n, name, fieldType)
	}
	switch fieldType {
	case "number":
		field.Parse(c.Reader, n, name, unit.Number)
	case "bool":
		field.Parse(c.Reader, n, name, unit.Bool)
	default:
		if text := field.Parse(c.Reader, n, name, field.Trimmed); text.Known() && fieldType != "text" {
			c.enum(n, name, strings.Split(fieldType, "|"))
		}
	}
}

func (c checker) exactType(n *source.Node, name, fieldType string) {
	_, notNumber := unit.Number(n.Text)
	_, notBool := unit.Bool(n.Text)
	switch looksTyped := notNumber == nil || notBool == nil; {
	case fieldType == "text" && looksTyped && !n.Quoted:
		c.Fail(job.BadValue, n.At, fmt.Sprintf("%s must be text, and without quotes %s is not", name, n.Text), fmt.Sprintf("write %q", n.Text))
		c.OfferEdit(n.At.Replace(n.Text, strconv.Quote(n.Text)))
	case fieldType != "text" && looksTyped && n.Quoted:
		c.Fail(job.BadValue, n.At, fmt.Sprintf("%s must be a %s, and in quotes it is text", name, fieldType), "remove the quotes")
		c.OfferEdit(source.Edit{At: n.At, New: n.Text})
	}
}

func (c checker) enum(n *source.Node, name string, values []string) {
	_, notNamed := field.OneOf(values...)(n.Text)
	_, notNumbered := unit.Whole(n.Text)
	if notNamed == nil || notNumbered == nil {
		return
	}
	message := fmt.Sprintf("%s has no value %s", name, n.Describe())
	if hint := suggest.Hint(n.Text, values); hint != "" {
		c.Fail(job.BadValue, n.At, message, hint)
		c.OfferEdit(n.At.Replace(n.Text, suggest.Closest(n.Text, values)))
	} else {
		c.Doubt(job.BadValue, n.At, message+" that gonogo knows", suggest.OneOf(n.Text, values))
	}
}

// Encode returns a request as the JSON that its API takes: keys in camelCase, a lone item as a list, and each value of its field's type.
// A key that is not known is kept as it is written.
func (s Schema) Encode(n *source.Node, typeName string) (json.RawMessage, error) {
	return json.Marshal(checker{messages: s.messages()}.encode(n, typeName))
}

func (c checker) encode(n *source.Node, fieldType string) any {
	if item, isList := strings.CutPrefix(fieldType, "[]"); isList || n.Kind == source.List {
		items := []any{}
		for _, child := range n.List() {
			items = append(items, c.encode(child, item))
		}
		return items
	}
	if n.Kind == source.Scalar {
		return encodeScalar(n, fieldType)
	}
	fields := map[string]any{}
	for _, f := range n.Entries() {
		key, valueType := f.Key.Text, "any"
		if item, isMap := strings.CutPrefix(fieldType, "{}"); isMap {
			valueType = item
		} else if m := c.messages[fieldType]; m != nil {
			if i := slices.IndexFunc(m.names, func(name string) bool { return source.SameKey(name, key) }); i >= 0 {
				key, valueType = m.names[i], m.types[i]
			}
		}
		if f.Value.Kind != source.Null {
			fields[key] = c.encode(f.Value, valueType)
		}
	}
	return fields
}

func encodeScalar(n *source.Node, fieldType string) any {
	untyped := fieldType == "any" && !n.Quoted
	if truth, err := unit.Bool(n.Text); err == nil && (fieldType == "bool" || untyped && len(n.Text) > 3) {
		return truth
	}
	if _, err := unit.Number(n.Text); err == nil && json.Valid([]byte(n.Text)) && !n.Quoted && fieldType != "text" {
		return json.Number(n.Text)
	}
	if values := strings.Split(fieldType, "|"); len(values) > 1 {
		// gcloud takes an enum in any case.
		if i := slices.IndexFunc(values, func(value string) bool { return strings.EqualFold(value, n.Text) }); i >= 0 {
			return values[i]
		}
	}
	return n.Text
}
