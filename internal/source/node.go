package source

import (
	"iter"
	"slices"
	"strconv"
	"strings"
)

// NodeKind is the type of a value in a document.
type NodeKind uint8

// The kinds of node. Numbers and booleans are scalars, read as their field requires.
const (
	Null NodeKind = iota
	Scalar
	List
	Map
)

// Node is a value of a JSON or YAML document. A nil *Node is an absent value, and every method accepts it.
type Node struct {
	Kind   NodeKind
	Quoted bool
	// IsDefault marks a scalar that a reader took from a default, which a caller can replace.
	IsDefault bool
	Text      string
	Items     []*Node
	Fields    []Field
	At        Span
}

// Field is one entry of a map.
type Field struct {
	Key, Value *Node
}

// Get follows a path of keys, in camelCase or snake_case alike. It returns nil for an absent or null value.
func (n *Node) Get(path ...string) *Node {
	for _, key := range path {
		n = n.Field(key).Value
	}
	if n == nil || n.Kind == Null {
		return nil
	}
	return n
}

// Field returns the entry for a key, or the zero Field. Of repeated keys the last wins, as it does in PyYAML.
func (n *Node) Field(key string) Field {
	for _, f := range slices.Backward(n.Entries()) {
		if SameKey(f.Key.Text, key) {
			return f
		}
	}
	return Field{}
}

// Has reports whether a map has any of the keys, even with a null value.
func (n *Node) Has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return n.Field(key).Key != nil })
}

// Entries returns a map's fields in order.
func (n *Node) Entries() []Field {
	if n == nil {
		return nil
	}
	return n.Fields
}

// List returns a list's items. A lone value counts as a list of one, as it does for gcloud.
func (n *Node) List() []*Node {
	switch {
	case n == nil || n.Kind == Null:
		return nil
	case n.Kind == List:
		return n.Items
	}
	return []*Node{n}
}

// First returns the first item of List.
func (n *Node) First() *Node {
	if items := n.List(); len(items) > 0 {
		return items[0]
	}
	return nil
}

// Find returns the values at a path such as "taskGroups.taskSpec.volumes". It steps into every list, and * is any key.
func (n *Node) Find(path string) []*Node {
	found := n.List()
	for key := range strings.SplitSeq(path, ".") {
		var next []*Node
		for _, parent := range found {
			if key != "*" {
				next = append(next, parent.Get(key).List()...)
				continue
			}
			for _, f := range parent.Fields {
				next = append(next, f.Value.List()...)
			}
		}
		if key != "" {
			found = next
		}
	}
	return found
}

// All yields the node and everything in it, keys too, in the order of writing.
func (n *Node) All() iter.Seq[*Node] {
	return func(yield func(*Node) bool) { n.walk(yield) }
}

func (n *Node) walk(yield func(*Node) bool) bool {
	stopsAtItem := func(item *Node) bool { return !item.walk(yield) }
	stopsAtField := func(f Field) bool { return !f.Key.walk(yield) || !f.Value.walk(yield) }
	return n == nil || yield(n) && !slices.ContainsFunc(n.Items, stopsAtItem) && !slices.ContainsFunc(n.Fields, stopsAtField)
}

// Holds reports whether the node, or anything in it, passes a test.
func (n *Node) Holds(test func(*Node) bool) bool {
	return !n.walk(func(inner *Node) bool { return !test(inner) })
}

// Is reports whether the node is present and of the kind.
func (n *Node) Is(kind NodeKind) bool { return n != nil && n.Kind == kind }

// String returns a scalar's text, and "" for anything else.
func (n *Node) String() string {
	if !n.Is(Scalar) {
		return ""
	}
	return n.Text
}

// Span returns where the node was written.
func (n *Node) Span() Span {
	if n == nil {
		return Span{}
	}
	return n.At
}

// Describe names the value for a message.
func (n *Node) Describe() string {
	const longest = 60
	switch {
	case n.Is(List):
		return "a list"
	case n.Is(Map):
		return "a map"
	case !n.Is(Scalar):
		return "nothing"
	case len(n.Text) > longest:
		return strconv.Quote(strings.ToValidUTF8(n.Text[:longest], "") + "...")
	}
	return strconv.Quote(n.Text)
}

// SameKey reports whether two keys are one name, in camelCase or snake_case.
func SameKey(a, b string) bool {
	for a != "" && b != "" {
		var x, y byte
		x, a = nextCamel(a)
		y, b = nextCamel(b)
		if x != y {
			return false
		}
	}
	return a == b
}

func nextCamel(key string) (next byte, rest string) {
	if len(key) > 1 && key[0] == '_' && 'a' <= key[1] && key[1] <= 'z' {
		return key[1] - 'a' + 'A', key[2:]
	}
	return key[0], key[1:]
}

// CamelCase returns a snake_case name as Java writes it.
func CamelCase(name string) string {
	var camel []byte
	for name != "" {
		var next byte
		next, name = nextCamel(name)
		camel = append(camel, next)
	}
	return string(camel)
}

// Size returns about how many bytes the node takes as compact JSON, and never more.
func (n *Node) Size() int {
	size := len(n.Text)
	if n.Quoted || n.Kind == List || n.Kind == Map {
		size += len(`""`)
	}
	for _, item := range n.Items {
		size += item.Size()
	}
	for _, f := range n.Fields {
		size += f.Key.Size() + len(":") + f.Value.Size()
	}
	return size + max(len(n.Items)+len(n.Fields)-1, 0)
}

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
