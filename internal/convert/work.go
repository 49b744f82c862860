package convert

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Format is one format's part in a conversion.
type Format struct {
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

// KeepsCommand says that the launch is carried over whole, as the job's command, so that none of its flags is left out.
func (v *Converter) KeepsCommand() { v.keepsCommand = true }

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
		for _, arg := range spec.Get("args").List() {
			e.Args = append(e.Args, v.Text(arg))
		}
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
func (v *Converter) Line(words []*source.Node) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = v.Text(word)
	}
	return shell.Join(texts)
}

// cluster leaves out a context and a namespace where there are several jobs, as a job cannot have its own.
func (v *Converter) cluster(j *job.Job, e *Entry) {
	c := j.Cluster
	e.Slurm = slurmKeys{Take(v, c.Partition), Take(v, c.Account), Take(v, c.QOS), Take(v, c.Constraint)}
	e.Kubernetes.Queue = Take(v, c.Queue)
	if len(v.group.Jobs) == 1 {
		e.Kubernetes.Context, e.Kubernetes.Namespace = Take(v, c.Context), Take(v, c.Namespace)
	}
}
