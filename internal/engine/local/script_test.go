package local

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
)

func TestWhatAScriptAppendsToAndRemoves(t *testing.T) {
	if !Supported {
		t.Skip("its paths are a Unix shell's")
	}
	for script, want := range map[string]string{
		`echo > $O/a; cat $O/b >> /dev/null`:           "[/dev/null] []",
		`f="$O/$ROW.csv"; for i in 1; do x >>$f; done`: "[/o/r.csv] []",
		`cd $O && x | tee --append a b`:                "[/o/a /o/b] []",
		`x >> $O/$(date); x >> $O/$UNKNOWN`:            "[] []",
		`mkdir -p $O && rm -rf "${O:?}"/*`:             "[] [{/o/* true false}]",
		`rm -f $O/$ROW.* || true`:                      "[] [{/o/r.* false true}]",
		`rm "$O/*"`:                                    `[] [{/o/\* false false}]`,
		`find $O -mindepth 1 -delete`:                  "[] [{/o true false}]",
		`find $O -mtime +7 -delete`:                    "[] []",
		`[ -n "$FRESH" ] && rm -r $O/*`:                "[] []",
		`work || rm -r $O/*`:                           "[] []",
		`clean() { rm -r $O/*; }`:                      "[] []",
		`(cd $O); rm *`:                                "[] []",
		`if x; then O=/tmp; fi; rm -r $O/*`:            "[] []",
		`for O in a b; do :; done; rm -r $O/*`:         "[] []",
		`rm -r $O/* "`:                                 "[] []",
	} {
		r := runner{task: task{
			Job:       engine.Job{Step: engine.Step{Script: script}, Workdir: filepath.FromSlash("/work")},
			Attempt:   engine.Attempt{Env: map[string]string{"ROW": "r"}},
			Variables: map[string]string{"O": "/o", "ROW": "r"},
		}}
		r.readEffects()
		if got := fmt.Sprint(r.effects.appended, r.effects.removals); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}
