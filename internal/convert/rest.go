package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/source"
)

// listTheRest names every part of the request that nothing has carried over, by the highest key under which nothing was.
func (v *Converter) listTheRest() {
	for _, f := range v.group.Flags.Entries() {
		if !v.touches(f.Value) && !v.isStructural(f.Key) && !v.keepsCommand {
			v.omitted = append(v.omitted, Omission{"--" + f.Key.Text, f.Key.At})
		}
	}
	for _, j := range v.group.Jobs {
		v.list(j.Native, "")
	}
}

func (v *Converter) list(n *source.Node, path string) {
	for i, item := range n.List() {
		switch at := fmt.Sprintf("%s[%d]", path, i); {
		case n.Kind != source.List:
		case v.touches(item):
			v.list(item, at)
		case !v.fromFlags(item) && item.Size() > len("{}"):
			v.omitted = append(v.omitted, Omission{at, item.At})
		}
	}
	for _, f := range n.Entries() {
		switch at := strings.TrimPrefix(path+"."+f.Key.Text, "."); {
		case v.isStructural(f.Key) && f.Value.Kind == source.Scalar || f.Value.Kind == source.Null || v.carriesKey(f):
		case v.touches(f.Value) || f.Key.At == f.Value.At && f.Value.Kind != source.Scalar || f.Key.Text == "metadata":
			v.list(f.Value, at)
		case !v.fromFlags(f.Value):
			v.omitted = append(v.omitted, Omission{at, f.Key.At})
		}
	}
}

// fromFlags reports whether a node was made from the command line, whose flags are listed by their own names.
func (v *Converter) fromFlags(n *source.Node) bool {
	return v.group.Flags != nil && n.At.File == v.group.File
}

func (v *Converter) touches(n *source.Node) bool {
	if n.Kind == source.Scalar {
		overlaps := func(at source.Span) bool { return at.File == n.At.File && at.Start < n.At.End && n.At.Start < at.End }
		return slices.ContainsFunc(v.carried, overlaps)
	}
	return slices.ContainsFunc(n.Items, v.touches) || slices.ContainsFunc(n.Fields, func(f source.Field) bool {
		return v.touches(f.Value) || v.carriesKey(f)
	})
}

func (v *Converter) carriesKey(f source.Field) bool {
	return f.Key.At != f.Value.At && slices.Contains(v.carried, f.Key.At)
}

func (v *Converter) isStructural(key *source.Node) bool {
	return key.Text == "name" || slices.ContainsFunc(v.formats, func(f Format) bool { return slices.Contains(f.Structural, key.Text) })
}
