//go:build linux

package staged_test

import (
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// The handles, marks and pieces of log are written out as the first release left them, and must not follow the code.
func TestATaskThatTheFirstReleaseStartedIsStillRead(t *testing.T) {
	onEach(t, func(f fake) {
		f.run(f.native("true"), engine.Attempt{})
		const folder = "gs://staging/runs/old/0"
		for name, content := range map[string]string{
			"state/1790000000.0.1.start.0":            "",
			"state/1790000060.0.1.start.1":            "",
			"state/1790000120.0.1.end.3..g-old-0-0.0": "",
			"logs/0.1/000000000004-000000000000":      "one\n",
			"logs/0.1/000000000008-000000000004":      "two\n",
		} {
			f.google.Put(folder+"/"+name, content)
		}
		handle := engine.Handle(strings.Join([]string{f.google.Jobs()[0].Resource, "g-old-0-0", "0.1", "0", "1", "", folder}, " "))
		o, log := f.End(handle), f.Log(handle, 0)
		if o.State != engine.Failed || o.Reason != "exit status 3" || o.Restarts != 1 || log != "one\ntwo\n" {
			f.Errorf("got %+v and %q, want a second try that failed with 3, and both lines", o, log)
		}
	})
}
