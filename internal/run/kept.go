package run

import (
	"context"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

// keptShown is how many folders of each kind a status names.
const keptShown = 3

var keptKinds = []engine.KeptKind{engine.Unpublished, engine.Replaced}

// KeptFiles sums up the folders of one kind that a run's attempts have left. Fetch copies them all.
type KeptFiles struct {
	Kind    engine.KeptKind `json:"kind"`
	Folders int             `json:"folders"`
	Latest  []KeptFolder    `json:"latest"`
}

// KeptFolder is where one attempt's files are.
type KeptFolder struct {
	Job      string `json:"job"`
	Task     int    `json:"task"`
	Attempt  int    `json:"attempt"`
	Location string `json:"location"`
}

func (r *Runs) keptFiles(ctx context.Context, run ledger.Run) ([]KeptFiles, error) {
	var all []KeptFiles
	for _, kind := range keptKinds {
		latest, err := r.ledger.Kept(ctx, run.ID, kind, keptShown)
		if err != nil {
			return nil, err
		}
		if len(latest) == 0 {
			continue
		}
		files := KeptFiles{Kind: kind, Folders: latest[0].Number}
		for _, k := range latest {
			files.Latest = append(files.Latest, KeptFolder{run.Jobs[k.Key.Job].Name, k.Key.Task, k.Key.Attempt, k.Location})
		}
		all = append(all, files)
	}
	return all, nil
}
