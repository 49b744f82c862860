package run

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/environment"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

// namedVariables is how many variables a note names.
const namedVariables = 6

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

// readText returns that of a regular file, as a check would read it. The error is the decoder's.
func readText(path string) (text string, exists bool, err error) {
	if !files.IsRegular(files.FollowLinks(path)) {
		return "", false, nil
	}
	data, readErr := os.ReadFile(path)
	file, err := source.Decode(path, data)
	if err != nil {
		return "", true, err
	}
	return file.Text, readErr == nil, nil
}

// fileChange says how a run's job file differs from the one that it was launched with, and is empty if it does not, or there is none.
func fileChange(run ledger.Run) string {
	info, err := os.Stat(run.File)
	switch {
	case !filepath.IsAbs(run.File) || err != nil || !info.Mode().IsRegular():
	case run.Origin.FileDigest != "" && !hasSameFile(run):
		return "has changed"
	case run.Origin.FileDigest == "" && !run.Served && info.ModTime().After(run.Created):
		return "was written to since the run began"
	}
	return ""
}

func hasSameFile(run ledger.Run) bool {
	text, exists, err := readText(run.File)
	return exists && err == nil && digest(text) == run.Origin.FileDigest
}

func tableChange(spec engine.JobSpec) string {
	switch text, exists, err := readText(spec.TablePath); {
	case err != nil:
		return "is not UTF-8, so it was not compared"
	case exists && tasktable.WithLineFeeds(text) != spec.TableText:
		return "has changed"
	}
	return ""
}

// originHere returns the run's origin with what its tasks would inherit from this process.
func (d *Definition) originHere() ledger.Provenance {
	origin := d.Run.Origin
	origin.Environment, origin.GPUs = nil, nil
	if capacity := d.Engine.Traits().Capacity; capacity != nil {
		origin.GPUs = capacity.GPUs
	}
	if !d.inherits() {
		return origin
	}
	secrets := d.secretVariables()
	hidden := slices.DeleteFunc(slices.Clone(d.Specs[0].Job.Hidden), func(name string) bool { return slices.Contains(secrets, name) })
	origin.Environment = environment.Take(engine.Without(d.environ(), hidden), secrets)
	// Only the copying of such a task's files reads these, as it does a proxy's address, so any later value will do.
	if d.Specs[0].Job.CleanEnv {
		for name := range origin.Environment.Withheld {
			origin.Environment.Withheld[name] = ""
		}
	}
	return origin
}

func (d *Definition) inherits() bool {
	return slices.ContainsFunc(d.Specs, func(s engine.JobSpec) bool { return s.Job.Inherits(d.Supports) })
}

// secretVariables returns the variables that a run has declared to be secret.
func (d *Definition) secretVariables() []string {
	names := engine.SecretVariables(d.Specs)
	if variable, ok := strings.CutPrefix(strings.TrimSpace(d.Run.Notify), job.SecretFromEnv); ok {
		names = append(names, variable)
	}
	return names
}

// restoreEnvironment returns what a run's tasks inherit, which is empty for a run that keeps no environment.
// With an error, it is good only for stopping the run.
func (d *Definition) restoreEnvironment() (environment.Restored, error) {
	run := d.Run
	if run.Origin.Environment == nil {
		return environment.Restored{}, nil
	}
	present := d.environ()
	if run.Team != ledger.NoTeam {
		present = engine.Without(present, PrivateVariables()) // a server may have gained secrets since the launch
	}
	// A variable that holds the run's id was set after the launch, to name the run.
	for i, variable := range present {
		if name, value, _ := strings.Cut(variable, "="); value == run.ID {
			present[i] = name + "="
		}
	}
	restored := run.Origin.Environment.Restore(present, d.secretVariables())
	if d.Specs[0].Job.CleanEnv {
		restored.Missing = nil // its tasks get none of them, so any process may start their supervisor
	}
	var faults []string
	if len(restored.Missing) > 0 {
		faults = append(faults, "lacks "+prose.And(restored.Missing))
	}
	if len(restored.Changed) > 0 {
		faults = append(faults, "has another "+prose.And(restored.Changed))
	}
	if len(faults) == 0 {
		return restored, nil
	}
	emptied := strings.Join(slices.Concat(restored.Missing, restored.Changed), "= ") + "="
	return restored, fmt.Errorf("run %s began with variables whose values gonogo does not store, as they could be secrets, "+
		"and this environment %s; in a terminal, export each as it was and run `gonogo resume %[1]s`, "+
		"or go without them with `env %[3]s gonogo resume %[1]s`; with --current-env, that terminal's whole environment replaces the run's",
		run.ID, strings.Join(faults, " and "), emptied)
}

// environmentNotes says which of this process's variables the tasks will not see.
func environmentNotes(restored environment.Restored) []string {
	differing := slices.Concat(restored.Overridden, restored.Dropped)
	if len(differing) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("the tasks get the environment that the run began with, and not this one's %s; --current-env takes this one",
		prose.Some(differing, namedVariables))}
}

// taskVariables are all of a server's own variables that a template's tasks on its machine get: what finds programs, GPUs and containers.
var taskVariables = strings.Fields(`PATH HOME USER LOGNAME LANG LC_ALL TZ TMPDIR LD_LIBRARY_PATH CUDA_VISIBLE_DEVICES
	XDG_RUNTIME_DIR DOCKER_HOST CONTAINERS_CONF CONTAINERS_STORAGE_CONF`)

// PrivateVariables returns the names of the rest.
func PrivateVariables() (names []string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); !slices.Contains(taskVariables, name) {
			names = append(names, name)
		}
	}
	return names
}

// secretValues returns those of all the jobs, as a variable has one value for a run.
func (d *Definition) secretValues() map[string]string {
	values := map[string]string{}
	for _, spec := range d.Specs {
		maps.Copy(values, spec.Job.SecretValues)
	}
	return values
}

// environ returns this process's environment, with the values of secrets that the run's request itself had.
func (d *Definition) environ() []string {
	values := d.secretValues()
	variables := engine.Without(os.Environ(), slices.Collect(maps.Keys(values)))
	for name, value := range values {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// compareWithLaunch says what has changed around a run since its launch, and refuses an environment that its tasks cannot go on in.
func (r *Runs) compareWithLaunch(ctx context.Context, d *Definition, currentEnv bool) ([]string, error) {
	for _, spec := range d.Specs {
		if _, err := spec.Job.SecretsFromEnv(); err != nil {
			return nil, fmt.Errorf("%w; export it in a terminal, and run `gonogo resume %s` there", err, d.Run.ID)
		}
	}
	if currentEnv {
		d.Run.Origin = d.originHere()
		if err := r.ledger.SetOrigin(ctx, d.Run.ID, d.Run.Origin); err != nil {
			return nil, err
		}
	}
	restored, err := d.restoreEnvironment()
	if err != nil {
		return nil, err
	}
	var notes []string
	note := func(what, change string) {
		if change != "" {
			notes = append(notes, what+" "+change+", and the run keeps the one that it started with; --file takes the new one")
		}
	}
	note("the job file "+d.Run.File, fileChange(d.Run))
	for _, spec := range d.Specs {
		note("the task table "+spec.TablePath, tableChange(spec))
	}
	for _, image := range d.changedImages(ctx) {
		note("the image "+image, "has changed")
	}
	if d.Run.Origin.Environment == nil && d.inherits() {
		notes = append(notes, "the gonogo that began this run did not keep its environment, so the unfinished tasks get this one's variables")
	}
	return append(notes, environmentNotes(restored)...), nil
}

// carryOverEnvironment gives a repaired file what its run has kept of its environment, and else this process's.
func (l *Prepared) carryOverEnvironment(kept ledger.Provenance, currentEnv bool) ([]string, error) {
	l.Run = l.newRun()
	if !currentEnv && l.Run.Origin.Environment != nil && kept.Environment != nil {
		l.Run.Origin.Environment = kept.Environment
	}
	if !currentEnv && kept.GPUs != nil {
		l.Run.Origin.GPUs = kept.GPUs
	}
	restored, err := l.restoreEnvironment()
	return environmentNotes(restored), err
}

func (d *Definition) changedImages(ctx context.Context) (images []string) {
	for _, spec := range d.Specs {
		now := spec.Job
		if now.Runtime == "" || d.Engine.Prepare(ctx, &now) != nil {
			continue
		}
		for _, image := range slices.Sorted(maps.Keys(now.Digests)) {
			if now.Digests[image] != spec.Job.Digests[image] {
				images = append(images, image)
			}
		}
	}
	return images
}
