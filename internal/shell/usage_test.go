package shell_test

import (
	"fmt"
	"path"
	"runtime"
	"testing"

	"github.com/gonogo-run/gonogo/internal/shell"
)

func TestWhatAScriptAppendsToAndRemoves(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("its paths are a Unix shell's")
	}
	beside := map[string]string{"/work/add.sh": `date >>"$1"`, "/work/loop.sh": ". loop.sh; . loop.sh"}
	task := shell.Invocation{
		Variables: map[string]string{"O": "/o", "ROW": "r"}, Own: []string{"ROW"}, Dir: "/work", Folders: []string{"/o"},
		ReadFile: func(path string) (string, bool) { return beside[path], beside[path] != "" },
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
		`sort <in 2>>$O/log`:                           "[/o/log] []",
		`bash -eo pipefail add.sh $O/a`:                "[/o/a] []",
		`exec ./add.sh $O/a`:                           "[/o/a] []",
		`sh -c 'x >>$O/a'`:                             "[/o/a] []",
		`read O; x >>$O/a`:                             "[] []",
		`cd $O; rm -rf "$UNKNOWN" $(mktemp) tmp.$$`:    "[] []",
		`cd $O; find "$UNKNOWN" -delete`:               "[] []",
		`cd $O; rm -r old`:                             "[] [{/o/old true false}]",
		`i=1; ((i++)); rm $O/$i`:                       "[] []",
		`O=/tmp && cd $O && rm -r /o/*`:                "[] []",
		`. loop.sh`:                                    "[] []",
	} {
		usage, _ := shell.UsageOf(script, task)
		var appended []string
		for _, write := range usage.Writes {
			if write.Appends {
				appended = append(appended, write.Path)
			}
		}
		var removed []string
		for _, removal := range usage.Removals {
			if removal.Certain {
				removed = append(removed, fmt.Sprintf("{%s %t %t}", path.Join(removal.Folder, removal.Pattern), removal.Recursive, removal.ByTask))
			}
		}
		if got := fmt.Sprint(appended, removed); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}
