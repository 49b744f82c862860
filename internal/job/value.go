package job

import "github.com/gonogo-run/gonogo/internal/source"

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
