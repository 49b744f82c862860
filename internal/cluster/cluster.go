// Package cluster fits jobs to the nodes and limits of a cluster, whichever scheduler runs it. It does no I/O.
package cluster

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Cluster is what is known of one cluster. Each engine has its own, which embeds Info, and whose JSON is its account file.
// In it a list that is nil is not known, and any other is complete. So the zero value stands for a cluster that was never read.
type Cluster interface {
	// About returns the part that every cluster has.
	About() *Info
	// In returns what also holds for another namespace.
	In(namespace string) Cluster
	// Fits completes a fit in each way that the cluster could take it. There is at least one.
	Fits(Fit) []Fit
	// Gaps returns what a check of the job cannot tell.
	Gaps(JobFit) []Gap
	// Diagnose reads the words with which the cluster refused a dry run. Launching means that gonogo is to submit the job.
	Diagnose(refusal string, fit JobFit, launching bool) RefusalCause
	// Summary returns the engine's own part, for people to read.
	Summary() Summary
}

// Info is what is known of any cluster.
type Info struct {
	// Engine is "" for a cluster that was never read.
	Engine  job.Engine `json:"engine"`
	Name    string     `json:"cluster,omitzero"`
	Version string     `json:"version,omitzero"`
	Date    string     `json:"date,omitzero"`
	Nodes   []Node     `json:"nodes,omitzero"`
	// Namespace is the part of the cluster that the limits and rights are of, where it has such parts.
	Namespace string `json:"namespace,omitzero"`
	// Autoscaler names what may add nodes, and is "" if nothing does.
	Autoscaler string `json:"autoscaler,omitzero"`
	// Unknown says why each part that is missing could not be read.
	Unknown []string `json:"unknown,omitzero"`
}

// UnknownAutoscaler stands where the user may not see whether there is one.
const UnknownAutoscaler = "unknown"

// About implements Cluster.
func (i *Info) About() *Info { return i }

// Known reports whether the cluster was read, or described in an account file.
func (i *Info) Known() bool { return i.Engine != "" }

// Title names the cluster in a sentence.
func (i *Info) Title() string {
	if i.Name == "" {
		return "the cluster"
	}
	return "cluster " + i.Name
}

// Gap is something that was not checked, in one area of the rules.
type Gap struct{ Area, Reason string }

// Missing is the gap that a part of the cluster leaves which could not be read.
func (i *Info) Missing(area, part string) Gap {
	return Gap{area, part + ", which are not known of " + i.Title() + "; `gonogo account show --engine " + string(i.Engine) + "` says why"}
}

// The rules on clusters.
const (
	NameRule   = "spec/cluster-name"
	FitRule    = "fit/cluster"
	LimitRule  = "limit/cluster"
	QuotaRule  = "quota/cluster"
	AccessRule = "access/cluster"
)

// ErrNoDryRun is why a cluster was not asked to try a job.
var ErrNoDryRun = errors.New("gonogo cannot make this request as it is written")

// RefusalError is the words with which a cluster has refused a dry run.
type RefusalError string

func (r RefusalError) Error() string { return string(r) }

// RefusalCause is what a refused dry run means.
type RefusalCause struct {
	Rule, Remedy string
	// Temporary means that the same request may be taken later.
	Temporary bool
	// Untried names what could not be tried, where the refusal says nothing of the job.
	Untried string
}

// Symptom is some phrases, in lower case, that put a refusal under a rule.
type Symptom struct {
	Rule    string
	Phrases []string
}

// Diagnose goes by the first symptom that a refusal shows.
func Diagnose(refusal string, symptoms []Symptom) RefusalCause {
	d := RefusalCause{Rule: string(job.BadValue), Remedy: "change what it names"}
	occurs := func(phrase string) bool { return strings.Contains(strings.ToLower(refusal), phrase) }
	if i := slices.IndexFunc(symptoms, func(s Symptom) bool { return slices.ContainsFunc(s.Phrases, occurs) }); i >= 0 {
		d.Rule = symptoms[i].Rule
	}
	return d
}

// Summary is tables, and then facts as pairs of name and value.
type Summary struct {
	Tables []SummaryTable
	Facts  [][2]string
}

// SummaryTable has a ">" before the heading of each column that holds numbers.
type SummaryTable struct {
	Headings []string
	Rows     [][]string
}

// GiB may be written with any unit of size.
type GiB float64

// Parse implements Notation.
func (GiB) Parse(text string) (float64, error) { return unit.GiB(text) }

// Notation is that of a number which an account file writes in its own way. Any other is a quantity such as 500m or 2Gi.
type Notation interface {
	Parse(text string) (float64, error)
}

// Engines has, for each that runs on clusters, a function that returns one of which nothing is known.
type Engines map[job.Engine]func() Cluster

// Read returns the cluster of an account file that names an engine. It is nil if there is no such engine.
func (e Engines) Read(r *field.Reader, doc *source.Node) Cluster {
	names := prose.Names(slices.Sorted(maps.Keys(e)), func(name job.Engine) string { return string(name) })
	name := job.Engine(field.Get(r, doc, "engine", field.OneOf(names...)).V)
	if doc.Get("engine") == nil {
		r.Fail(job.MissingField, doc.Field("engine").Key.At, "engine has no value", "write "+prose.Or(names))
	}
	if e[name] == nil {
		return nil
	}
	c := e[name]()
	// The file's format is one for all engines, so a key that only another has is no fault.
	own := fieldsByKey(reflect.TypeOf(c).Elem())
	for _, empty := range e {
		for key := range fieldsByKey(reflect.TypeOf(empty()).Elem()) {
			if own[key] == nil {
				doc = doc.Without(key)
			}
		}
	}
	reader{r}.decode(doc, "a cluster's file", reflect.ValueOf(c).Elem())
	c.About().Engine = name
	return c
}

// fieldsByKey returns the index of each field of a struct, by its JSON key.
func fieldsByKey(t reflect.Type) map[string][]int {
	fields := map[string][]int{}
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
			fields[key] = f.Index
		}
	}
	return fields
}

type reader struct{ *field.Reader }

// decode fills a value by its JSON tags. Unlike a library's decoder, it places each fault and suggests the key that was meant.
func (r reader) decode(n *source.Node, name string, v reflect.Value) {
	if n.Get() == nil {
		return
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		r.decode(n, name, v.Elem())
	case reflect.Struct:
		n = r.AsMap(n, name)
		fields := fieldsByKey(v.Type())
		keys := slices.SortedFunc(maps.Keys(fields), func(a, b string) int { return slices.Compare(fields[a], fields[b]) })
		for _, key := range keys {
			r.decode(n.Get(key), key, v.FieldByIndex(fields[key]))
		}
		r.Keys(n, name, keys...)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), len(n.List()), len(n.List())))
		for i, item := range n.List() {
			r.decode(item, "an item of "+name, v.Index(i))
		}
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for _, f := range r.AsMap(n, name).Entries() {
			item := reflect.New(v.Type().Elem()).Elem()
			r.decode(f.Value, f.Key.Text, item)
			v.SetMapIndex(reflect.ValueOf(f.Key.Text), item)
		}
	case reflect.Bool:
		v.SetBool(field.Parse(r.Reader, n, name, unit.Bool).V)
	case reflect.Int:
		v.SetInt(int64(field.Parse(r.Reader, n, name, unit.Whole).V))
	case reflect.Float64:
		parse := unit.Quantity
		if amount, ok := reflect.TypeAssert[Notation](v); ok {
			parse = amount.Parse
		}
		v.SetFloat(field.Parse(r.Reader, n, name, parse).V)
	default:
		v.SetString(n.Text)
		if n.Kind != source.Scalar {
			r.Mistyped(n, name, "text")
		}
	}
}
