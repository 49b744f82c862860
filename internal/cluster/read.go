package cluster

import (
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

// GiB may be written with any unit of size.
type GiB float64

// Parse implements Amount.
func (GiB) Parse(text string) (float64, error) { return unit.GiB(text) }

// Amount is a number that an account file writes in a notation of its own. Any other is a quantity such as 500m or 2Gi.
type Amount interface {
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
	reader{r}.decode(doc, "a cluster's file", reflect.ValueOf(c).Elem())
	c.About().Engine = name
	return c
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
		var keys []string
		n = r.AsMap(n, name)
		for _, f := range reflect.VisibleFields(v.Type()) {
			if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" && key != "-" {
				keys = append(keys, key)
				r.decode(n.Get(key), key, v.FieldByIndex(f.Index))
			}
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
		if amount, ok := reflect.TypeAssert[Amount](v); ok {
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
