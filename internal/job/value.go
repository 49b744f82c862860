package job

import (
	"reflect"
	"slices"

	"github.com/gonogo-run/gonogo/internal/source"
)

// Origin is how a value came to be.
type Origin uint8

// The origins.
const (
	Absent  Origin = iota
	Written        // by the user, in the file or a flag
	Implied        // by a service's or a tool's default, a tier or a legacy name
	Unknown        // a placeholder, or a value that could not be read
	Default        // by the user, as what a caller gets who passes nothing else, as for a flag of a script
)

// Value is a part of a request, with its place in the source.
type Value[T any] struct {
	V      T
	At     source.Span
	Origin Origin
	// Flag would set a default. At is then the place after which it can be added.
	Flag    string
	Because string // what implies it, such as "scale tier BASIC_GPU"
}

// Write returns a value that the user wrote at a place.
func Write[T any](v T, at source.Span) Value[T] { return Value[T]{V: v, At: at, Origin: Written} }

// Read returns a value that the user wrote in a node, which may be a default.
func Read[T any](v T, n *source.Node) Value[T] {
	if n.IsDefault {
		return Value[T]{V: v, At: n.At, Origin: Default}
	}
	return Write(v, n.At)
}

// Imply returns a value that the user never wrote. It is placed at what implies it.
func Imply[T any](v T, at source.Span, because string) Value[T] {
	return Value[T]{V: v, At: at, Origin: Implied, Because: because}
}

// Known reports whether V holds the value.
func (v Value[T]) Known() bool { return v.Stated() || v.Origin == Implied }

// Stated reports whether the user wrote the value, if only as a default.
func (v Value[T]) Stated() bool { return v.Origin == Written || v.Origin == Default }

// Given reports whether the request has the value, known or not.
func (v Value[T]) Given() bool { return v.Origin != Absent }

// Or returns V if it is known, and else the fallback.
func (v Value[T]) Or(fallback T) T {
	if v.Known() {
		return v.V
	}
	return fallback
}

// Else returns v if it is given, and else the other value.
func (v Value[T]) Else(other Value[T]) Value[T] {
	if v.Given() {
		return v
	}
	return other
}

// Convert keeps a value's place and origin, and changes its type.
func Convert[T, U any](v Value[T], convert func(T) U) Value[U] {
	converted := Value[U]{At: v.At, Origin: v.Origin, Because: v.Because, Flag: v.Flag}
	if v.Known() {
		converted.V = convert(v.V)
	}
	return converted
}

// Provenance says where a value that the user never wrote comes from, to follow it in a sentence. It is "" for any other.
func (v Value[T]) Provenance() string {
	if v.Because == "" {
		return ""
	}
	return " (from " + v.Because + ")"
}

// WithoutDefaults returns a copy of a group in which every default, and all that one implies, is unknown.
// It also returns where the defaults are. If there are none, there is no copy either.
func (g *Group) WithoutDefaults() (*Group, []source.Span) {
	finder := &copier{copies: map[any]reflect.Value{}}
	finder.copy(reflect.ValueOf(g))
	if len(finder.defaults) == 0 {
		return nil, nil
	}
	// A second pass knows every default before it meets what that implies.
	c := &copier{copies: map[any]reflect.Value{}, defaults: finder.defaults}
	return c.copy(reflect.ValueOf(g)).Interface().(*Group), finder.defaults
}

// copier goes by reflection, so that no field of the model can be forgotten.
type copier struct {
	copies   map[any]reflect.Value // by the pointer to the original
	defaults []source.Span
}

// isDefault notes the place of a default, and reports whether a place is that of one.
func (c *copier) isDefault(at source.Span, isMarked bool) bool {
	known := slices.Contains(c.defaults, at)
	if isMarked && !known {
		c.defaults = append(c.defaults, at)
	}
	return isMarked || known
}

// anyValue is a Value of any type.
type anyValue interface{ withoutDefault(*copier) any }

func (v Value[T]) withoutDefault(c *copier) any {
	if v.Known() && c.isDefault(v.At, v.Origin == Default) {
		return Value[T]{At: v.At, Origin: Unknown}
	}
	return v
}

func (c *copier) copy(v reflect.Value) reflect.Value {
	switch original := v.Interface().(type) {
	case anyValue:
		return reflect.ValueOf(original.withoutDefault(c))
	case *source.Node:
		return reflect.ValueOf(c.node(original))
	case *source.File, *Table:
		return v
	}
	copied := reflect.New(v.Type()).Elem()
	copied.Set(v)
	switch kind := v.Kind(); {
	case v.IsZero():
	case kind == reflect.Pointer:
		if earlier, ok := c.copies[v.Interface()]; ok {
			return earlier
		}
		copied.Set(reflect.New(v.Type().Elem()))
		c.copies[v.Interface()] = copied
		copied.Elem().Set(c.copy(v.Elem()))
	case kind == reflect.Struct:
		for i := range v.NumField() {
			if copied.Field(i).CanSet() {
				copied.Field(i).Set(c.copy(v.Field(i)))
			}
		}
	case kind == reflect.Slice:
		copied.Set(reflect.MakeSlice(v.Type(), v.Len(), v.Len()))
		for i := range v.Len() {
			copied.Index(i).Set(c.copy(v.Index(i)))
		}
	case kind == reflect.Map:
		copied.Set(reflect.MakeMap(v.Type()))
		for key, value := range v.Seq2() {
			copied.SetMapIndex(key, c.copy(value))
		}
	}
	return copied
}

// node puts placeholders in place of defaults. It shares the parts that have none, as a document may be large.
func (c *copier) node(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	if n.Kind == source.Scalar && c.isDefault(n.At, n.IsDefault) {
		return source.Text("${default}", n.At)
	}
	copied := n
	own := func() *source.Node {
		if copied == n {
			copied = new(*n)
			copied.Items, copied.Fields = slices.Clone(n.Items), slices.Clone(n.Fields)
		}
		return copied
	}
	for i, item := range n.Items {
		if changed := c.node(item); changed != item {
			own().Items[i] = changed
		}
	}
	for i, f := range n.Fields {
		if changed := c.node(f.Value); changed != f.Value {
			own().Fields[i].Value = changed
		}
	}
	return copied
}
