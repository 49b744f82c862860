package run

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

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
