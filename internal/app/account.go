package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/files"
)

// Snapshot is what was pulled of a project, and the account file that keeps it.
type Snapshot struct {
	account.File
	Path string `json:"file"`
}

const snapshotSuffix = ".json"

func snapshotPath(project string) (string, error) {
	home, err := Home()
	return filepath.Join(home, "accounts", url.QueryEscape(project)+snapshotSuffix), err
}

func pulledProjects() (projects []string) {
	path, _ := snapshotPath("")
	files, _ := os.ReadDir(filepath.Dir(path))
	for _, file := range files {
		if name, ok := strings.CutSuffix(file.Name(), snapshotSuffix); ok {
			project, _ := url.QueryUnescape(name)
			projects = append(projects, project)
		}
	}
	return projects
}

// Pull reads a project, and keeps it for later checks.
func (a *App) Pull(ctx context.Context, named string) (Snapshot, error) {
	s, err := a.pull(ctx, named)
	if err != nil {
		return s, err
	}
	return s, s.save()
}

func (a *App) pull(ctx context.Context, named string) (s Snapshot, err error) {
	project, err := a.Project(named)
	if err != nil {
		return s, err
	}
	if s.File, err = a.Google().Pull(ctx, project, check.Permissions(), a.Catalog.IsQuota); err != nil {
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
	if s.Path, err = snapshotPath(s.Project); err != nil {
		return err
	}
	return files.Replace(map[string][]byte{s.Path: []byte(s.text())}, 0o600)
}

// Pulled returns a project's last snapshot.
func (a *App) Pulled(named string) (s Snapshot, err error) {
	project, err := a.Project(named)
	if err != nil {
		return s, err
	}
	if s.Path, err = snapshotPath(project); err != nil {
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
