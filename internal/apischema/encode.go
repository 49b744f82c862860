package apischema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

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
