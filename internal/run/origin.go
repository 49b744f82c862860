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

// fileChange says how a run's job file differs from the one that it was launched with, and is empty if it does not, or there is none.
func fileChange(run ledger.Run, origin ledger.Provenance) string {
	info, err := os.Stat(run.File)
	if !filepath.IsAbs(run.File) || err != nil || !info.Mode().IsRegular() {
		return ""
	}
	if origin.FileDigest == "" {
		if !run.Served && info.ModTime().After(run.Created) {
			return "was written to since the run began"
		}
		return ""
	}
	if isUnchanged(run.File, origin.FileDigest) {
		return ""
	}
	return "has changed"
}

func isUnchanged(path, wantDigest string) bool {
	if info, err := os.Stat(path); wantDigest == "" || err != nil || !info.Mode().IsRegular() {
		return false
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	file, err := source.Decode(path, text)
	return err == nil && digest(file.Text) == wantDigest
}

// withEnvironment returns an origin with what a run's tasks would inherit from this process.
func withEnvironment(
	origin ledger.Provenance, run ledger.Run, specs []engine.JobSpec, e engine.Engine, supports job.Support,
) ledger.Provenance {
	origin.Environment, origin.GPUs = nil, nil
	if capacity := e.Traits().Capacity; capacity != nil {
		origin.GPUs = capacity.GPUs
	}
	if !inherits(specs, supports) {
		return origin
	}
	secrets := lentVariables(run, specs)
	hidden := slices.DeleteFunc(slices.Clone(specs[0].Job.Hidden), func(name string) bool { return slices.Contains(secrets, name) })
	origin.Environment = environment.Take(engine.Without(environ(specs), hidden), secrets)
	// Only the copying of such a task's files reads these, as it does a proxy's address, so any later value will do.
	if specs[0].Job.CleanEnv {
		for name := range origin.Environment.Withheld {
			origin.Environment.Withheld[name] = ""
		}
	}
	return origin
}

func inherits(specs []engine.JobSpec, supports job.Support) bool {
	return slices.ContainsFunc(specs, func(s engine.JobSpec) bool { return s.Job.Inherits(supports) })
}

// lentVariables returns the variables that a run has declared to be secret.
func lentVariables(run ledger.Run, specs []engine.JobSpec) []string {
	names := engine.SecretVariables(specs)
	if variable, ok := strings.CutPrefix(strings.TrimSpace(run.Notify), job.SecretFromEnv); ok {
		names = append(names, variable)
	}
	return names
}

// restoreEnvironment returns what a run's tasks inherit, which is empty for a run that keeps no environment.
// With an error, it is good only for stopping the run.
func restoreEnvironment(run ledger.Run, specs []engine.JobSpec, origin ledger.Provenance) (environment.Restored, error) {
	if origin.Environment == nil {
		return environment.Restored{}, nil
	}
	present := environ(specs)
	if run.Team != ledger.NoTeam {
		present = engine.Without(present, PrivateVariables()) // a server may have gained secrets since the launch
	}
	// A variable that holds the run's id was set after the launch, to name the run.
	for i, variable := range present {
		if name, value, _ := strings.Cut(variable, "="); value == run.ID {
			present[i] = name + "="
		}
	}
	restored := origin.Environment.Restore(present, lentVariables(run, specs))
	if specs[0].Job.CleanEnv {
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
func secretValues(specs []engine.JobSpec) map[string]string {
	values := map[string]string{}
	for _, spec := range specs {
		maps.Copy(values, spec.Job.SecretValues)
	}
	return values
}

func (r *Runs) keepSecretValues(id string, specs []engine.JobSpec) {
	if values := secretValues(specs); len(values) > 0 {
		r.secretValues.Store(id, values)
	}
}

// environ returns this process's environment, with the values of secrets that the run's request itself had.
func environ(specs []engine.JobSpec) []string {
	values := secretValues(specs)
	variables := engine.Without(os.Environ(), slices.Collect(maps.Keys(values)))
	for name, value := range values {
		variables = append(variables, name+"="+value)
	}
	return variables
}

// compareWithLaunch says what has changed around a run since its launch, and refuses an environment that its tasks cannot go on in.
func (r *Runs) compareWithLaunch(
	ctx context.Context, e engine.Engine, run ledger.Run, specs []engine.JobSpec, currentEnv bool,
) ([]string, error) {
	origin, err := r.ledger.Origin(ctx, run.ID)
	if err == nil {
		err = missingSecret(specs)
	}
	if err == nil && currentEnv {
		origin = withEnvironment(origin, run, specs, e, r.Config.Adapters.Supports(run.Engine))
		err = r.ledger.SetOrigin(ctx, run.ID, origin)
	}
	if err != nil {
		return nil, err
	}
	restored, err := restoreEnvironment(run, specs, origin)
	if err != nil {
		return nil, err
	}
	var notes []string
	note := func(what, change string) {
		notes = append(notes, what+" "+change+", and the run keeps the one that it started with; --file takes the new one")
	}
	if change := fileChange(run, origin); change != "" {
		note("the job file "+run.File, change)
	}
	for _, spec := range specs {
		if change := tableChange(spec); change != "" {
			note("the task table "+spec.TablePath, change)
		}
	}
	for _, image := range changedImages(ctx, e, specs) {
		note("the image "+image, "has changed")
	}
	if origin.Environment == nil && inherits(specs, r.Config.Adapters.Supports(run.Engine)) {
		notes = append(notes, "the gonogo that began this run did not keep its environment, so the unfinished tasks get this one's variables")
	}
	return append(notes, environmentNotes(restored)...), nil
}

// carryOverEnvironment gives a repaired file the environment that its run has kept, or else this process's.
func (r *Runs) carryOverEnvironment(ctx context.Context, change ResumeOptions) ([]string, error) {
	l := change.Repaired
	kept, err := r.ledger.Origin(ctx, l.Run.ID)
	if err != nil {
		return nil, err
	}
	l.Run = l.NewRun()
	if origin := &l.Run.Origin; !change.CurrentEnv && origin.Environment != nil && kept.Environment != nil {
		origin.Environment = kept.Environment
	}
	if !change.CurrentEnv && kept.GPUs != nil {
		l.Run.Origin.GPUs = kept.GPUs
	}
	restored, err := restoreEnvironment(l.Run, l.Specs, l.Run.Origin)
	return environmentNotes(restored), err
}

func missingSecret(specs []engine.JobSpec) error {
	for _, spec := range specs {
		if _, err := spec.Job.LentSecrets(); err != nil {
			return fmt.Errorf("%w; export it in a terminal, and run `gonogo resume %s` there", err, spec.Job.Run)
		}
	}
	return nil
}

func tableChange(spec engine.JobSpec) string {
	text, err := os.ReadFile(spec.TablePath)
	if err != nil {
		return ""
	}
	now, err := source.Decode("", text)
	switch {
	case err != nil:
		return "is not UTF-8, so it was not compared"
	case tasktable.WithLineFeeds(now.Text) != spec.TableText:
		return "has changed"
	}
	return ""
}

func hasOtherTable(spec engine.JobSpec) bool { return tableChange(spec) != "" }

func changedImages(ctx context.Context, e engine.Engine, specs []engine.JobSpec) (images []string) {
	for _, spec := range specs {
		now := spec.Job
		if now.Runtime == "" || e.Prepare(ctx, &now) != nil {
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
