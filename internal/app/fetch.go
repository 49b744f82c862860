package app

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

const sharedFolder, checkpointsFolder = "shared", "checkpoints"

// Fetched is where a run's checkpoints were copied to.
type Fetched struct {
	Run    string `json:"run"`
	Folder string `json:"folder"`
	Files  int    `json:"files"`
}

// Fetch copies the checkpoint folders of a run's tasks, and its shared folder, whatever its state.
func (r *Runs) Fetch(ctx context.Context, run Status, folder string) (Fetched, error) {
	f := Fetched{Run: run.ID, Folder: cmp.Or(folder, run.ID)}
	e, err := r.engine(run.Engine)
	if err != nil {
		return f, err
	}
	specs, err := r.ledger.Specs(ctx, run.ID)
	for i, name := range jobFolders(specs) {
		shared := ""
		if i == 0 {
			shared = filepath.Join(f.Folder, sharedFolder)
		}
		files, err := e.Fetch(ctx, &specs[i].Job, filepath.Join(f.Folder, checkpointsFolder, name), shared)
		if f.Files += files; err != nil {
			return f, err
		}
	}
	return f, err
}

// jobFolders names the folder of each job's checkpoints.
func jobFolders(specs []ledger.Spec) (folders []string) {
	for i, spec := range specs {
		name := slug(spec.Job.Name)
		if slices.Contains(folders, name) {
			name += fmt.Sprint("-", i)
		}
		folders = append(folders, name)
	}
	return folders
}
