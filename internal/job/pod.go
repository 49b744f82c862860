package job

import "github.com/gonogo-run/gonogo/internal/source"

// Pod is what the pods of one role ask of a cluster.
type Pod struct {
	// Template is their PodTemplateSpec, wherever their manifest has it.
	Template   *source.Node
	Containers []Container
	// Selector must all hold, and so must all of one of the Terms, if there are any.
	Selector    []Requirement
	Terms       [][]Requirement
	Tolerations []Toleration
	Claims      []Value[string] // but for those that its file creates

	PriorityClass string
	HasDeadline   bool
	// Amended means that the cluster adds tolerations which the manifest does not show, as a RuntimeClass does.
	Amended bool
}

// Object is one of those in a manifest's file.
type Object struct {
	Kind string
	At   source.Span
	// IsWorkload means that it starts pods of its own.
	IsWorkload bool
}

// Container has its amounts by resource, in Kubernetes' units.
type Container struct {
	At               source.Span
	Requests, Limits map[string]Value[float64]
	// Init means that it ends before the others start.
	Init bool
}

// Requirement is a test of a node's label, with Kubernetes' operators.
type Requirement struct {
	Key, Operator string
	Values        []string
	At            source.Span
}

// Toleration takes any value where it has none, and any key likewise.
type Toleration struct {
	Key   string
	Value Value[string]
}
