// Package field turns the nodes of a document into typed values, and keeps a remark for each that it cannot.
package field

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Reader collects the remarks on one document.
type Reader struct {
	// Own marks a format that we define, in which no key can be newer than we know.
	Own bool
	// Job is the job that further remarks are about.
	Job string

	remarks []job.Remark
	seen    map[place]bool
}

type place struct {
	at   source.Span
	kind job.RemarkKind
}

// Remarks returns what was noticed, in order.
func (r *Reader) Remarks() []job.Remark { return r.remarks }

// Err returns the remarks that make the document unusable, as source errors.
func (r *Reader) Err() error {
	var errs []error
	for _, remark := range r.remarks {
		if remark.Certain && strings.HasPrefix(string(remark.Kind), "spec/") {
			errs = append(errs, &source.Error{At: remark.At, Message: remark.Message, Remedy: remark.Remedy})
		}
	}
	return errors.Join(errs...)
}

// Fail records a certain fault.
func (r *Reader) Fail(kind job.RemarkKind, at source.Span, message, remedy string) {
	r.Add(job.Remark{Kind: kind, Certain: true, At: at, Message: message, Remedy: remedy})
}

// Add keeps one remark of a kind for a place, however often the place is read.
func (r *Reader) Add(remarks ...job.Remark) {
	if r.seen == nil {
		r.seen = map[place]bool{}
	}
	for _, remark := range remarks {
		if key := (place{remark.At, remark.Kind}); !r.seen[key] {
			r.seen[key] = true
			remark.Job = r.Job
			r.remarks = append(r.remarks, remark)
		}
	}
}

// OfferEdit adds an edit to the last remark.
func (r *Reader) OfferEdit(edit source.Edit) {
	if last := &r.remarks[len(r.remarks)-1]; last.At.File == edit.At.File {
		last.Edit = edit
	}
}

// Risk marks the last remark's edit as unsafe, with words that follow "it".
func (r *Reader) Risk(harm string) { r.remarks[len(r.remarks)-1].Risk = harm }

// Advise gives the last remark its remedy.
func (r *Reader) Advise(remedy string) { r.remarks[len(r.remarks)-1].Remedy = remedy }

// Doubt records a likely fault.
func (r *Reader) Doubt(kind job.RemarkKind, at source.Span, message, remedy string) {
	r.Add(job.Remark{Kind: kind, At: at, Message: message, Remedy: remedy})
}

// Mistyped records that a node is not what its field takes.
func (r *Reader) Mistyped(n *source.Node, name, want string) {
	if IsPlaceholder(n) {
		r.Doubt(job.Placeholder, n.At, fmt.Sprintf("%s is a placeholder, so it was not checked", name),
			"check the file again once the value is filled in")
		return
	}
	r.Fail(job.BadValue, n.At, fmt.Sprintf("%s must be %s, not %s", name, want, n.Describe()), "")
}

// Get reads a map's field. The error of parse says what the value must be.
func Get[T any](r *Reader, parent *source.Node, key string, parse func(string) (T, error)) job.Value[T] {
	f := parent.Field(key)
	return Parse(r, f.Value, f.Key.String(), parse)
}

// Parse reads a node, which messages call by name.
func Parse[T any](r *Reader, n *source.Node, name string, parse func(string) (T, error)) job.Value[T] {
	if n.Get() == nil {
		return job.Value[T]{}
	}
	v, err := parse(n.Text)
	switch {
	case err != nil:
		r.Mistyped(n, name, err.Error())
	case n.Kind != source.Scalar || IsPlaceholder(n):
		r.Mistyped(n, name, "one value")
	default:
		return job.Read(v, n)
	}
	return job.Value[T]{At: n.At, Origin: job.Unknown}
}

// Name reads a field that names something. An empty name is an absent one.
func (r *Reader) Name(parent *source.Node, key string) job.Value[string] {
	if n := parent.Get(key); n.Is(source.Scalar) && strings.TrimSpace(n.Text) == "" {
		return job.Value[string]{}
	}
	return Get(r, parent, key, Trimmed)
}

// Enum reads a field that Google's JSON may also give by its number, which leaves it unknown.
func (r *Reader) Enum(parent *source.Node, key string) job.Value[string] {
	v := r.Name(parent, key)
	switch n, err := unit.Whole(v.V); {
	case err != nil:
		return v
	case n == 0:
		return job.Value[string]{}
	}
	r.Doubt(job.Placeholder, v.At, key+" is given by its number, so it was not checked", "write its name")
	return job.Value[string]{At: v.At, Origin: job.Unknown}
}

// Names reads a list of names, or a lone one.
func (r *Reader) Names(parent *source.Node, key string) []job.Value[string] {
	var names []job.Value[string]
	for _, item := range parent.Get(key).List() {
		if name := Parse(r, item, "an item of "+key, Trimmed); name.Given() {
			names = append(names, name)
		}
	}
	return names
}

// Count reads a count of Google's APIs, which cannot tell zero from absent.
func (r *Reader) Count(parent *source.Node, key string) job.Value[int] {
	if n := Get(r, parent, key, unit.Whole); n.V > 0 || !n.Known() {
		return n
	}
	return job.Value[int]{}
}

// Quantity is Count, for a value that other formats may give as a fraction.
func (r *Reader) Quantity(parent *source.Node, key string) job.Value[float64] {
	return job.Convert(r.Count(parent, key), func(n int) float64 { return float64(n) })
}

// Trimmed is the parser of a name.
func Trimmed(text string) (string, error) { return strings.TrimSpace(text), nil }

// OneOf returns the parser of a choice, in any letter case.
func OneOf(choices ...string) func(string) (string, error) {
	return func(text string) (string, error) {
		for _, choice := range choices {
			if strings.EqualFold(choice, strings.TrimSpace(text)) {
				return choice, nil
			}
		}
		if closest := suggest.Closest(text, choices); closest != "" {
			return "", fmt.Errorf("a known value such as %q", closest)
		}
		return "", errors.New("one of " + strings.Join(choices, ", "))
	}
}

// Text reads free text, such as a script, in which a dollar sign is no placeholder.
func (r *Reader) Text(parent *source.Node, key string) job.Value[string] {
	n := parent.Get(key)
	switch {
	case n == nil:
		return job.Value[string]{}
	case n.Kind != source.Scalar:
		r.Mistyped(n, key, "text")
		return job.Value[string]{At: n.At, Origin: job.Unknown}
	}
	return job.Read(n.Text, n)
}

// Map returns a field that must be a map, or nil.
func (r *Reader) Map(parent *source.Node, key string) *source.Node {
	return r.AsMap(parent.Get(key), key)
}

// AsMap returns n if it is a map, and else nil.
func (r *Reader) AsMap(n *source.Node, name string) *source.Node {
	if n.Get() != nil && n.Kind != source.Map {
		r.Mistyped(n, name, "a map of keys and values")
		return nil
	}
	return n.Get()
}

// Variables reads a map of names to text.
func (r *Reader) Variables(parent *source.Node, key string) []job.Variable {
	var variables []job.Variable
	n := r.Map(parent, key)
	r.Unique(n)
	for _, f := range n.Entries() {
		if f.Value.Kind == source.List || f.Value.Kind == source.Map {
			r.Mistyped(f.Value, f.Key.Text, "text")
		}
		variables = append(variables, job.Variable{Name: f.Key.Text, Value: f.Value.String(), At: f.Key.At})
	}
	return variables
}

// Unique remarks on keys that a map has twice.
func (r *Reader) Unique(n *source.Node) {
	first := make(map[string]*source.Node, len(n.Entries()))
	for _, f := range n.Entries() {
		if earlier := first[f.Key.Text]; earlier != nil {
			r.repeated(f.Key, earlier)
		}
		first[f.Key.Text] = f.Key
	}
}

func (r *Reader) repeated(key, earlier *source.Node) {
	r.Add(job.Remark{
		Kind: job.RepeatedKey, Certain: r.Own, At: key.At,
		Message: fmt.Sprintf("%q is also set on line %d, and one of the two values would be lost", key.Text, earlier.At.Position().Line),
		Remedy:  "keep one, or merge the two",
	})
}

// Keys remarks on a map's unknown and repeated keys. where names the map.
func (r *Reader) Keys(n *source.Node, where string, known ...string) {
	first := make([]*source.Node, len(known))
	for _, f := range n.Entries() {
		i := slices.IndexFunc(known, func(key string) bool { return source.SameKey(key, f.Key.Text) })
		switch {
		case i < 0:
			r.unknown(f.Key, where, known)
		case first[i] != nil:
			r.repeated(f.Key, first[i])
		default:
			first[i] = f.Key
		}
	}
}

func (r *Reader) unknown(key *source.Node, where string, known []string) {
	message := fmt.Sprintf("%s has no key %s", where, key.Describe())
	switch hint := suggest.Hint(key.Text, known); {
	case IsPlaceholder(key):
		r.Mistyped(key, "this key", "")
	case hint != "" || r.Own:
		r.Fail(job.UnknownKey, key.At, message, suggest.OneOf(key.Text, known))
		if hint != "" {
			r.OfferEdit(key.At.Replace(key.Text, suggest.Closest(key.Text, known)))
		}
	default:
		r.Doubt(job.UnknownKey, key.At, message+" that gonogo knows; it is refused unless it is from a newer or older version",
			"check its spelling and indentation")
	}
}

// AcceleratorChoice is one alternative of a request for accelerators.
type AcceleratorChoice struct {
	Name  job.Value[string]
	Count job.Value[float64] // absent if only the name is written
}

// Accelerators reads alternatives: L4, "A100:4", a list of those, or a map such as {L4, A100:4, T4: 2}.
func (r *Reader) Accelerators(n *source.Node, key string) []AcceleratorChoice {
	var all []AcceleratorChoice
	for _, item := range n.List() {
		if item.Kind != source.Map && item.Kind != source.Null {
			all = append(all, r.accelerator(item, key))
		}
		for _, f := range item.Entries() {
			a := r.accelerator(f.Key, key)
			a.Count = Parse(r, f.Value, "the count of "+f.Key.Text, unit.Positive).Else(a.Count)
			all = append(all, a)
		}
	}
	return all
}

func (r *Reader) accelerator(n *source.Node, key string) AcceleratorChoice {
	var count float64
	name := Parse(r, n, key, func(text string) (name string, err error) {
		name = strings.TrimSpace(text)
		// "nvidia:16GB" has a colon but no count.
		if i := strings.LastIndex(name, ":"); i >= 0 && !strings.HasSuffix(strings.TrimSuffix(strings.ToUpper(name), "+"), "B") {
			count, err = unit.Positive(name[i+1:])
			name = strings.TrimSpace(name[:i])
		}
		if name == "" || err != nil {
			return "", errors.New(`a name with an optional count above 0, such as "L4" or "A100:4"`)
		}
		return name, nil
	})
	if count == 0 || !name.Known() {
		return AcceleratorChoice{Name: name}
	}
	return AcceleratorChoice{name, job.Write(count, n.At)}
}

// Spot reads a boolean that chooses between Spot and on-demand.
func (r *Reader) Spot(parent *source.Node, key string) job.Value[job.Mode] {
	return job.Convert(Get(r, parent, key, unit.Bool), func(spot bool) job.Mode {
		if spot {
			return job.Spot
		}
		return job.OnDemand
	})
}

// Named returns the entries of a map, or those of a list of names, which then have no values.
func Named(n *source.Node) (entries []source.Field) {
	if n.Is(source.Map) {
		return n.Fields
	}
	for _, name := range n.List() {
		entries = append(entries, source.Field{Key: name, Value: &source.Node{Kind: source.Null, At: name.At}})
	}
	return entries
}

// Texts merges maps of names to text. A later one wins.
func Texts(nodes ...*source.Node) map[string]string {
	values := map[string]string{}
	for _, n := range nodes {
		for _, f := range n.Entries() {
			values[f.Key.Text] = f.Value.String()
		}
	}
	return values
}
