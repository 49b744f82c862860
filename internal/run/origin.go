package run

import (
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
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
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
func withEnvironment(origin ledger.Provenance, run ledger.Run, specs []engine.JobSpec, e engine.Engine, supports job.Support) ledger.Provenance {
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
	names := preflight.SecretVariables(specs)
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
