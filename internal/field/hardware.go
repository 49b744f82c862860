package field

import (
	"errors"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Accelerator is one alternative of a request for accelerators.
type Accelerator struct {
	Name  job.Value[string]
	Count job.Value[float64] // absent if only the name is written
}

// Accelerators reads alternatives: L4, "A100:4", a list of those, or a map such as {L4, A100:4, T4: 2}.
func (r *Reader) Accelerators(n *source.Node, key string) []Accelerator {
	var all []Accelerator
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

func (r *Reader) accelerator(n *source.Node, key string) Accelerator {
	var count float64
	name := Parse(r, n, key, func(text string) (string, error) {
		name := strings.TrimSpace(text)
		// "nvidia:16GB" has a colon but no count.
		if i := strings.LastIndex(name, ":"); i >= 0 && !strings.HasSuffix(strings.TrimSuffix(strings.ToUpper(name), "+"), "B") {
			var err error
			if count, err = unit.Positive(name[i+1:]); err != nil {
				name = ""
			} else {
				name = strings.TrimSpace(name[:i])
			}
		}
		if name == "" {
			return "", errors.New(`a name with an optional count above 0, such as "L4" or "A100:4"`)
		}
		return name, nil
	})
	if count == 0 || !name.Known() {
		return Accelerator{Name: name}
	}
	return Accelerator{name, job.Write(count, n.At)}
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
