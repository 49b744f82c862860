package convert

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// FormatPart is one format's part in a conversion.
type FormatPart struct {
	// Work adds to an entry what only the native document holds, such as its command, its variables and its time limit.
	Work func(*Converter, *job.Job, *Entry)
	// Structural keys and flags say what kind of document it is, or name what the job file names in its own way.
	// They are never listed as left out.
	Structural []string
}

// Network carries over the networks of the request.
func (v *Converter) Network(network, subnetwork *source.Node) {
	v.file.Network, v.file.Subnetwork = v.Text(network), v.Text(subnetwork)
}

// Labels carries over those of a job, if it is the first, as a job file has them only once.
func (v *Converter) Labels(j *job.Job, labels *source.Node) {
	if j == v.group.Jobs[0] {
		maps.Copy(v.file.Labels, v.Pairs(labels))
	}
}

// Timeout carries over a task's time limit, if it is a duration.
func (v *Converter) Timeout(n *source.Node, e *Entry) {
	if d, err := unit.Duration(n.String()); err == nil {
		v.Text(n)
		e.SetTimeout(d)
	}
}

// SetTimeout writes a time limit without its zeros.
func (e *Entry) SetTimeout(d time.Duration) {
	text := strings.Replace(d.String(), "m0s", "m", 1)
	e.Timeout = strings.Replace(text, "h0m", "h", 1)
}

// Container carries over the command, args and env of a container, as Kubernetes writes them.
func (v *Converter) Container(spec *source.Node, e *Entry) {
	v.Variables(spec, e)
	if spec.Get("command") == nil {
		e.Args = append(e.Args, prose.Names(spec.Get("args").List(), v.Text)...)
		return
	}
	words := slices.Concat(spec.Get("command").List(), spec.Get("args").List())
	if len(words) == 3 && slices.Contains([]string{"sh", "bash"}, path.Base(words[0].Text)) && words[1].Text == "-c" {
		v.Line(words)
		e.Run = words[2].Text
	} else {
		e.Run = v.Line(words)
	}
}

// Variables carries over a list called env, of names and values.
func (v *Converter) Variables(spec *source.Node, e *Entry) {
	for _, variable := range spec.Get("env").List() {
		if variable.Has("value") {
			e.Env[v.Text(variable.Get("name"))] = v.Text(variable.Get("value"))
		}
	}
}

// Line quotes each word, so that it reaches the program as it is.
func (v *Converter) Line(words []*source.Node) string { return shell.Join(prose.Names(words, v.Text)) }

// cluster leaves out a context and a namespace where there are several jobs, as a job cannot have its own.
// That of an allocation is one of Slurm's clusters, for which a job file has no key.
func (v *Converter) cluster(j *job.Job, e *Entry) {
	c := j.Cluster
	e.Slurm = slurmKeys{Take(v, c.Partition), Take(v, c.Account), Take(v, c.QOS), Take(v, c.Constraint)}
	e.Kubernetes.Queue = Take(v, c.Queue)
	if len(v.group.Jobs) == 1 && c.Allocation == nil {
		e.Kubernetes.Context, e.Kubernetes.Namespace = Take(v, c.Context), Take(v, c.Namespace)
	}
}

// listTheRest names every part of the request that nothing has carried over, by the highest key under which nothing was.
func (v *Converter) listTheRest() {
	for _, f := range v.group.Flags.Entries() {
		if !v.touches(f.Value) && !v.isStructural(f.Key) && !v.KeepsCommand {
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
		return slices.ContainsFunc(v.carried, n.At.Overlaps)
	}
	return slices.ContainsFunc(n.Items, v.touches) || slices.ContainsFunc(n.Fields, func(f source.Field) bool {
		return v.touches(f.Value) || v.carriesKey(f)
	})
}

func (v *Converter) carriesKey(f source.Field) bool {
	return f.Key.At != f.Value.At && slices.Contains(v.carried, f.Key.At)
}

func (v *Converter) isStructural(key *source.Node) bool {
	return key.Text == "name" || slices.ContainsFunc(v.formats, func(f FormatPart) bool { return slices.Contains(f.Structural, key.Text) })
}
