package local

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

//go:embed elsewhere.sh
var elsewhereText string

// elsewhere returns the shell's arguments that do the settler's work for a command in a container, or on each of several nodes.
func (r *runner) elsewhere(inContainer bool) ([]string, error) {
	work := filepath.Join(r.scratch(), "settle")
	var drafts []string
	for _, d := range r.drafts {
		drafts = append(drafts, d.Dir+"/", resolved(d.Dir)+"/")
	}
	settings := []string{
		"_attempt=" + engine.Quote(string(r.Handle)),
		"_work=" + engine.Quote(work),
		"_drafts=" + engine.Quote(strings.Join(slices.Compact(drafts), "\n")),
		"_in_container=" + launcher.Flag(inContainer),
		fmt.Sprintf("_grace=%.0f", math.Ceil(r.Grace.Seconds())),
	}
	return []string{"-c", launcher.Script(&r.Job, settings, elsewhereText), "gonogo-task"}, r.linkOwed(filepath.Join(work, "owed"))
}

// linkOwed fills a folder with a link to each file that the task has to write, as package launcher expects.
func (r *runner) linkOwed(dir string) error {
	for _, f := range slices.Concat(r.Job.Files, r.Attempt.Files) {
		if f.Path == "" || !r.Job.Owes(r.Attempt, f) {
			continue
		}
		r.leave(leftover{folder: r.scratch()})
		r.readable = append(r.readable, dir)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		if err := os.Symlink(r.Variables[f.Variable], filepath.Join(dir, f.Variable)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func (r *runner) settleOnEachNode() error {
	args, err := r.elsewhere(false)
	r.Spread = slices.Concat(r.Spread, []string{posixShell}, args)
	return err
}
