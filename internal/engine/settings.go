package engine

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
)

// Settings names a part of a TaskSpec that only one adapter reads, and gives its type there. The core stores it whole.
// The name is a key of the stored JSON, beside TaskSpec's own, so it never changes:
//
//	const settings engine.Settings[Queue] = "queue"
type Settings[T any] string

// In reports whether a job has these settings.
func (s Settings[T]) In(j *TaskSpec) bool { return j.settings[string(s)] != nil }

// Get returns a copy of a job's settings, or the zero value. It decodes them, so keep the result for a loop over tasks.
func (s Settings[T]) Get(j *TaskSpec) (value T) {
	_ = json.Unmarshal(j.settings[string(s)], &value) // Set wrote them, if they are there
	return value
}

// Set replaces a job's settings, and leaves those of its copies as they are.
func (s Settings[T]) Set(j *TaskSpec, value T) {
	text, err := json.Marshal(value)
	if err != nil {
		panic("the settings " + string(s) + " cannot be stored: " + err.Error())
	}
	all := map[string]json.RawMessage{}
	maps.Copy(all, j.settings)
	all[string(s)] = text
	j.settings = all
}

// plainTaskSpec is encoded without the settings.
type plainTaskSpec TaskSpec

// MarshalJSON writes the adapters' settings beside the spec's own fields.
func (j TaskSpec) MarshalJSON() ([]byte, error) {
	own, err := json.Marshal(plainTaskSpec(j))
	if err != nil || len(j.settings) == 0 {
		return own, err
	}
	settings, err := json.Marshal(j.settings)
	if err != nil {
		return nil, err
	}
	return slices.Concat(own[:len(own)-1], []byte(","), settings[1:]), nil
}

// UnmarshalJSON takes every key that is not the spec's own for some adapter's settings.
func (j *TaskSpec) UnmarshalJSON(text []byte) error {
	var settings map[string]json.RawMessage
	if err := json.Unmarshal(text, &settings); err != nil {
		return err
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[TaskSpec]()) {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(settings, key)
	}
	if len(settings) > 0 {
		j.settings = settings
	}
	return json.Unmarshal(text, (*plainTaskSpec)(j))
}

// Dialect is stored with a job whose tasks expect a format's own variables, for that format to know it by.
const Dialect Settings[job.Format] = "dialect"
