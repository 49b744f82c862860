package source

import (
	"slices"
	"strings"
)

// Text returns a scalar that stands for what is written at a place, such as a flag's value or its default.
func Text(text string, at Span) *Node { return &Node{Kind: Scalar, Quoted: true, Text: text, At: at} }

// NewMap returns an empty map, for a request that is put together from flags.
func NewMap(at Span) *Node { return &Node{Kind: Map, At: at} }

// NewList returns a list, or nil if there are no items.
func NewList(items ...*Node) *Node {
	if len(items) == 0 {
		return nil
	}
	return &Node{Kind: List, Items: items, At: items[0].At}
}

// With returns a copy of a map that has the value at a path such as "resources.cpus". A nil value changes nothing.
func (n *Node) With(path string, value *Node) *Node {
	if value == nil {
		return n
	}
	key, rest, nested := strings.Cut(path, ".")
	if nested {
		value = n.Get(key).With(rest, value)
	}
	changed := n.Without(key)
	changed.At = changed.At.Or(value.At)
	changed.Fields = append(changed.Fields, Field{Text(key, value.At), value})
	return changed
}

// Without returns a copy of a map that lacks the keys.
func (n *Node) Without(keys ...string) *Node {
	fields := slices.DeleteFunc(slices.Clone(n.Entries()), func(f Field) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return SameKey(key, f.Key.Text) })
	})
	return &Node{Kind: Map, Fields: fields, At: n.Span()}
}
