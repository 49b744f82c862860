package vertexai_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
)

func TestAnOwnRequestSharesItsDeadlineAmongItsTries(t *testing.T) {
	client := gcpapi.NewClientIn(func(string) string { return "" }) // a request makes no call
	e := vertexai.Open(t.TempDir(), client, time.Second, nil)
	for native, want := range map[string]string{
		`{"jobSpec":{}}`: `"timeout":"3600s"`,
		`{"jobSpec":{"scheduling":{"timeout":"60s"}}}`:                   `"timeout":"60s"`,
		`{"trialJobSpec":{},"maxTrialCount":5,"parallelTrialCount":"2"}`: `"timeout":"1200s"`,
	} {
		cloud := &engine.Cloud{Native: json.RawMessage(native), Placement: engine.CloudPlacement{Region: "us-central1", Parallelism: 2}}
		got, err := e.Request(&engine.TaskSpec{Run: "run", Tasks: 1, Cloud: cloud}, []engine.Attempt{{Deadline: time.Hour}})
		if err != nil || !strings.Contains(string(got), want) || !strings.Contains(string(got), `"gonogo-run":"run"`) {
			t.Errorf("%s: got %s (%v), want %s and the run's label", native, got, err, want)
		}
	}
}
