package dropin

import (
	"os"
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/dsub"
)

// linkTaskFolders shows a local job's task folders where dsub has them. They stay in the run's folder, which other users cannot read.
func linkTaskFolders(d *dsub.Job, runDir string) error {
	if d.Provider != dsub.Local {
		return nil
	}
	d.TaskFolders = filepath.Join(runDir, "dsub-local")
	all := filepath.Join(os.TempDir(), "dsub-local")
	// The job does not need the link, and that folder may be another user's.
	if os.MkdirAll(all, 0o777) == nil {
		_ = os.Symlink(d.TaskFolders, filepath.Join(all, filepath.Base(runDir)))
	}
	return os.Mkdir(d.TaskFolders, 0o700)
}
