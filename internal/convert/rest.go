package convert

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// structural keys say what kind of document it is, or name what the job file names in its own way.
var structural = strings.Fields("apiVersion kind name displayName jobId job_name display-name execution restartPolicy completionMode provider runner config scaleTier scale-tier min-cores min-ram")

// listTheRest names every part of the request that nothing has carried over, by the highest key under which nothing was.
func (v *converter) listTheRest() {
	for _, f := range v.group.Flags.Entries() {
		// A Beam launch is carried over whole, as the job's command.
		if !v.touches(f.Value) && !slices.Contains(structural, f.Key.Text) && v.group.Via != job.ViaBeam {
			v.omitted = append(v.omitted, Omission{"--" + f.Key.Text, f.Key.At})
		}
	}
	for _, j := range v.group.Jobs {
		v.list(j.Native, "")
	}
}

func (v *converter) list(n *source.Node, path string) {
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
		case slices.Contains(structural, f.Key.Text) && f.Value.Kind == source.Scalar || f.Value.Kind == source.Null || f.Key.At != f.Value.At && slices.Contains(v.carried, f.Key.At):
		case v.touches(f.Value) || f.Key.At == f.Value.At && f.Value.Kind != source.Scalar || f.Key.Text == "metadata":
			v.list(f.Value, at)
		case !v.fromFlags(f.Value):
			v.omitted = append(v.omitted, Omission{at, f.Key.At})
		}
	}
}

// fromFlags reports whether a node was made from the command line, whose flags are listed by their own names.
func (v *converter) fromFlags(n *source.Node) bool {
	return v.group.Flags != nil && n.At.File == v.group.File
}

func (v *converter) touches(n *source.Node) bool {
	if n.Kind == source.Scalar {
		return slices.ContainsFunc(v.carried, func(at source.Span) bool { return at.File == n.At.File && at.Start < n.At.End && n.At.Start < at.End })
	}
	return slices.ContainsFunc(n.Items, v.touches) || slices.ContainsFunc(n.Fields, func(f source.Field) bool {
		return v.touches(f.Value) || slices.Contains(v.carried, f.Key.At) && f.Key.At != f.Value.At
	})
}
