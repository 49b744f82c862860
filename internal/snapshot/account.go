// Package snapshot pulls projects and clusters, keeps them in the state folder, and gives checks what is known of them.
package snapshot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/files"
)

// Snapshot is what was pulled of an account, and the account file that keeps it.
type Snapshot struct {
	File account.Pulled
	Path string
}

// MarshalJSON adds the path to the file's own fields.
func (s Snapshot) MarshalJSON() ([]byte, error) { return marshalWithPath(s.File, s.Path) }

func marshalWithPath(file any, path string) ([]byte, error) {
	fields, err := json.Marshal(file)
	quoted, _ := json.Marshal(path) // a string cannot fail
	return fmt.Appendf(bytes.TrimSuffix(fields, []byte("}")), `,"file":%s}`, quoted), err
}

// Pull reads an account with a cloud, or for "" with the first, and keeps it for later checks.
func Pull(ctx context.Context, cfg *config.Config, cloudName, named string) (Snapshot, error) {
	provider, id, err := accountMeant(cfg, cloudName, named)
	if err != nil {
		return Snapshot{}, err
	}
	return pull(ctx, provider, id)
}

// pull may return a file that could not be kept, with the reason.
func pull(ctx context.Context, provider cloud.Provider, id string) (s Snapshot, err error) {
	if s.File, err = provider.API.Pull(ctx, id, provider.Seller); err != nil {
		return Snapshot{}, err
	}
	if s.Path, err = config.SnapshotPath(provider, id); err != nil {
		return s, err
	}
	return s, files.Replace(map[string][]byte{s.Path: []byte(s.text())}, 0o600)
}

func accountMeant(cfg *config.Config, cloudName, named string) (provider cloud.Provider, id string, err error) {
	if provider, err = cfg.Adapters.CloudAPI(cloudName); err == nil {
		id, err = cfg.AccountID(provider, named)
	}
	return provider, id, err
}

// text has an entry on each line, which keeps thousands of quotas readable and quick to parse.
func (s Snapshot) text() string {
	compact, _ := json.Marshal(s.File) // it holds nothing that JSON cannot
	return strings.ReplaceAll(string(compact), `},{"`, "},\n{\"") + "\n"
}

// Pulled returns an account's last snapshot.
func Pulled(cfg *config.Config, cloudName, named string) (s Snapshot, err error) {
	provider, id, err := accountMeant(cfg, cloudName, named)
	if err != nil {
		return s, err
	}
	if s.Path, err = config.SnapshotPath(provider, id); err != nil {
		return s, err
	}
	text, err := os.ReadFile(s.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return s, fmt.Errorf("project %s has not been read yet; `gonogo account pull` does that", id)
	} else if err != nil {
		return s, err
	}
	s.File = provider.API.NewFile()
	if err := json.Unmarshal(text, s.File); err != nil {
		return s, fmt.Errorf("%s is damaged (%w); `gonogo account pull` replaces it", s.Path, err)
	}
	return s, nil
}
