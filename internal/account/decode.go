package account

import (
	"reflect"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

type (
	// GiB may be written with any unit of size.
	GiB float64
	// Minutes may be written as Slurm or a job file writes a time.
	Minutes float64
	// Quantity is written as Kubernetes does, and is in bytes for memory.
	Quantity float64
)

func parseMinutes(text string) (float64, error) {
	d, err := unit.SlurmTime(text)
	if err != nil {
		d, err = unit.Duration(text)
	}
	return d.Minutes(), err
}

// cluster reads an account file that names an engine.
func (r reader) cluster(n *source.Node) {
	c := &Cluster{}
	r.decode(n, "a cluster's file", reflect.ValueOf(c).Elem())
	c.Engine = job.Engine(field.Get(r.Reader, n, "engine", field.OneOf(string(job.Kubernetes), string(job.Slurm))).V)
	if n.Get("engine") == nil {
		r.Fail(job.MissingField, n.Field("engine").Key.At, "engine has no value", "write kubernetes or slurm")
	}
	r.Clusters = append(r.Clusters, c)
}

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
		v.SetFloat(field.Parse(r.Reader, n, name, amountParser(v.Interface())).V)
	default:
		if v.SetString(n.Text); n.Kind != source.Scalar {
			r.Mistyped(n, name, "text")
		}
	}
}

func amountParser(amount any) func(string) (float64, error) {
	switch amount.(type) {
	case GiB:
		return unit.GiB
	case Minutes:
		return parseMinutes
	}
	return unit.Quantity
}

type reader struct {
	*field.Reader
	*Set
}
