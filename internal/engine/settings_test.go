package engine_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
)

type queue struct {
	Name string `json:"name"`
}

const queueSettings engine.Settings[queue] = "queue"

func TestSettingsAreStoredWholeBesideTheSpecsOwnFields(t *testing.T) {
	const stored = `{"name":"train","script":"true","workdir":"/w","tasks":2,"other":{"kept":[1,2]},"queue":{"name":"gpu"}}`
	var spec engine.TaskSpec
	if err := json.Unmarshal([]byte(stored), &spec); err != nil {
		t.Fatal(err)
	}
	if got := queueSettings.Get(&spec).Name; got != "gpu" || spec.Script != "true" {
		t.Errorf("got queue %q and script %q, want gpu and true", got, spec.Script)
	}
	if text, err := json.Marshal(spec); err != nil || string(text) != stored {
		t.Errorf("got %s (%v), want %s", text, err, stored)
	}
}

func TestSettingSettingsLeavesCopiesAlone(t *testing.T) {
	var first engine.TaskSpec
	if queueSettings.In(&first) {
		t.Error("an empty spec has settings, want none")
	}
	queueSettings.Set(&first, queue{"cpu"})
	second := first
	queueSettings.Set(&second, queue{"gpu"})
	if text, err := json.Marshal(first); err != nil || !strings.HasSuffix(string(text), `"queue":{"name":"cpu"}}`) {
		t.Errorf("got %s (%v), want the first spec to keep its queue, cpu", text, err)
	}
}
