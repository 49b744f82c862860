package gcpapi

import (
	"context"

	"github.com/gonogo-run/gonogo/internal/blob"
)

// DownloadFolder is blob.Client's.
func (s Storage) DownloadFolder(ctx context.Context, folder, pattern, to string) (count int, err error) {
	return blob.NewClient(blob.Scheme{Name: "gs", Open: func(string) blob.Store { return s }}).DownloadFolder(ctx, folder, pattern, to)
}
