//go:build linux || darwin

package task

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/enginetest"
	"github.com/gonogo-run/gonogo/internal/files"
)

const oldFiles = `
	mkdir -p out/sub/.git out/.cache lock tmp
	for f in a.txt b.txt keep.txt done sub/x .hidden .cache/x; do echo old > out/$f; done
	echo precious > src.txt; ln -s ../src.txt out/link; ln -s ../new.txt out/dangling; ln out/b.txt hard
	echo 'deactivate() { return 0; }' > env.sh
	echo 'D=tmp' > moved.sh
	echo 'shift; rm -rf $1/*' > shift.sh
	echo 'rm -rf $D/*' > clean.sh
	echo 'rm -f $D/$NAME.txt' > named.sh
	echo '[ -e nothing ] || exit 1; rm -rf $D/*' > guarded.sh`

func inBash(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "D="+filepath.Join(dir, "out"))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("bash: %v: %s", err, out)
	}
}

// contents describes each file and link under a folder.
func contents(dir string) map[string]string {
	all := map[string]string{}
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		if target, err := os.Readlink(path); err == nil {
			all[path[len(dir):]] = "-> " + target
		} else if text, err := os.ReadFile(path); err == nil {
			info, _ := entry.Info()
			all[path[len(dir):]] = info.Mode().String() + " " + string(text)
		}
		return nil
	})
	return all
}

// amongOldFiles runs a script as a task whose folder output $D has files already.
func amongOldFiles(t *testing.T, script string) (*enginetest.Harness, engine.Handle, engine.Observation) {
	t.Helper()
	h := enginetest.NewHarness(t, withGrace(0))
	inBash(t, h.Workdir, oldFiles)
	job := h.Job(0, script)
	job.Tasks, job.Files = 1, []engine.TaskFile{{Variable: "D", Path: filepath.Join(h.Workdir, "out"), Output: true, Folder: true}}
	handle := h.Submit(job, engine.Attempt{Key: h.Key(0, 0, 1)})[0]
	return h, handle, h.End(handle)
}

func TestATaskLeavesTheFilesThatBashWould(t *testing.T) {
	for _, script := range []string{
		// These remove old files.
		`mkdir -p $D && rm -rf "${D:?}"/*`,
		`set -euo pipefail; . ./env.sh; eval "$(echo true)"; [ -e env.sh ] || exit 1; rm -rf $D/sub`,
		`cd $D && rm -f *.txt || true`,
		`if [ -d "$D" ]; then rm -rf "$D"/*; fi`,
		`[[ -d $D ]] && rm -rf $D/*`,
		`echo $D | xargs sh -c 'rm -r $0; mkdir $0'; ls $D`,
		`bash clean.sh`,
		`find $D -type f -delete`,
		`rm -rf $D/*/x`,
		`rm -f $D/[!k]*.txt`,
		`rm $D/link 2>/dev/null || true; echo new > $D/link`,
		`rm -rf $D/*; echo new > $D/link`,
		// These do not.
		`echo new > $D/n; if [ -e src.txt ]; then exit 0; fi; rm -rf $D/*`,
		`finish() { exit; }; echo new > $D/n; finish; rm -rf $D/*`,
		`exec touch $D/n; rm -rf $D/*`,
		`trap 'exit 0' ERR; echo new > $D/n; false; rm -rf $D/*`,
		`[ -n "$FRESH" ] && rm -r $D/*`,
		`mkdir lock && rm -rf $D/*`,
		`X=$(false) && rm -rf $D/*`,
		`cd nowhere && rm -rf $D/*`,
		`clean() { rm -r $D/*; }`,
		`rm() { :; }; rm -rf $D/*`,
		`rm -f "$D/*"; rm -f $D/*/ || true`,
		`set -f; rm -rf $D/*`,
		`rm -ri $D/* </dev/null || true`,
		`(cd $D); rm -f *.csv done`,
		`O=$D; . ./moved.sh; rm -rf $D/*; D=$O`,
		`bash shift.sh $D tmp`,
		`D=tmp bash clean.sh`,
		`NAME=a; bash named.sh`,
		`bash -n clean.sh`,
		`bash guarded.sh || true`,
		`find $D -mtime +7 -delete`,
		`true; rmdir $D || true; mkdir -p $D`,
		`true; [ -f $D/done ] || { rm -rf $D; mkdir $D; }`,
		`if [ ! -f $D/done ]; then rm -rf $D; mkdir $D; fi`,
		// These keep what a file holds, or where a link leads.
		`touch $D/a.txt; echo more >> $D/b.txt`,
		`(cd $D; echo more >> a.txt); if true; then f=$D/keep.txt; echo more | tee -a $f; fi`,
		`echo new > $D/link; echo new > $D/dangling`,
		`echo new > t; mv t $D/link`,
		`echo key > $D/a.txt; chmod 600 $D/a.txt`,
	} {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			script += "\necho new > $D/n"
			plain := t.TempDir()
			inBash(t, plain, oldFiles)
			inBash(t, plain, script)
			h, handle, o := amongOldFiles(t, script)
			if got, want := contents(h.Workdir), contents(plain); o.State != engine.Succeeded || !maps.Equal(got, want) {
				t.Errorf("got %s with\n%q, want a success with\n%q\n%s", o.State, got, want, h.Log(handle, 0))
			}
		})
	}
}

func TestTheLogSaysWhatWasNeitherRemovedNorPublished(t *testing.T) {
	h, handle, o := amongOldFiles(t, `echo new > $D/n; echo tar > $D.tar; [ -n "$FRESH" ] || rm -f $D/*.txt`)
	if log := h.Log(handle, 0); !strings.Contains(log, "such as a.txt stay") || !strings.Contains(log, "D.tar") {
		t.Errorf("got %q, want a line on a.txt and one on D.tar", log)
	}
	if len(o.Kept) != 1 || !files.Exists(filepath.Join(o.Kept[0].Location, "D.tar")) {
		t.Errorf("got %+v, want D.tar kept", o)
	}
}
