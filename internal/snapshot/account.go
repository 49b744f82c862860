// Package snapshot pulls projects and clusters, keeps them in the state folder, and gives checks what is known of them.
package snapshot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/rules"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/files"
)

// Snapshot is what was pulled of a project, and the account file that keeps it.
type Snapshot struct {
	account.File
	Path string `json:"file"`
}

// Pull reads a project, and keeps it for later checks.
func Pull(ctx context.Context, cfg *config.Config, named string) (Snapshot, error) {
	s, err := readProject(ctx, cfg, named)
	if err != nil {
		return s, err
	}
	return s, s.save()
}

func readProject(ctx context.Context, cfg *config.Config, named string) (s Snapshot, err error) {
	project, err := cfg.Project(named)
	if err != nil {
		return s, err
	}
	if s.File, err = cfg.Google().Pull(ctx, project, rules.Permissions(), cfg.Catalog.IsQuota); err != nil {
		return s, err
	}
	// Keeping such a pull would only replace what is known with nothing.
	if s.Billing == nil && s.APIs == nil && len(s.Quotas) == 0 && (s.Permissions == nil || len(*s.Permissions) == 0) {
		return s, fmt.Errorf("nothing of project %s can be read, so check its id and your access to it (%s)", project, s.Unknown[0])
	}
	return s, nil
}

// text has an entry on each line, which keeps thousands of quotas readable and quick to parse.
func (s Snapshot) text() string {
	compact, _ := json.Marshal(s.File) // it holds nothing that JSON cannot
	return strings.ReplaceAll(string(compact), `},{"`, "},\n{\"") + "\n"
}

func (s *Snapshot) save() (err error) {
	if s.Path, err = config.SnapshotPath(s.Project); err != nil {
		return err
	}
	return files.Replace(map[string][]byte{s.Path: []byte(s.text())}, 0o600)
}

// Pulled returns a project's last snapshot.
func Pulled(cfg *config.Config, named string) (s Snapshot, err error) {
	project, err := cfg.Project(named)
	if err != nil {
		return s, err
	}
	if s.Path, err = config.SnapshotPath(project); err != nil {
		return s, err
	}
	text, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("project %s has not been read yet; `gonogo account pull` does that", project)
	} else if err != nil {
		return s, err
	}
	if err := json.Unmarshal(text, &s.File); err != nil {
		return s, fmt.Errorf("%s is damaged (%w); `gonogo account pull` replaces it", s.Path, err)
	}
	return s, nil
}
