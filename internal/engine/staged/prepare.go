package staged

import (
	"context"
	"os"
	"path/filepath"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpapi"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/task/workdir"
)

// Prepare implements engine.Engine. It pins the image, and puts the workdir in the staging bucket.
func (e *Engine) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	if j.Image != "" && j.Cloud.Native == nil {
		// Whether an image exists is for the check to say. One that cannot be read from here may be readable for the job.
		if image, err := e.google.Image(ctx, j.Image); err == nil && image.Exists {
			j.Digests = map[string]string{j.Image: image.Pinned}
		}
	}
	if !IsLaunched(j) {
		return nil
	}
	if bucket, _ := gcpapi.Split(j.Cloud.Staging); j.Cloud.OwnBucket {
		if err := e.google.Storage().EnsureBucket(ctx, j.Cloud.Project, bucket, j.Cloud.Placement.Region); err != nil {
			return refusal(err)
		}
	}
	if j.Workdir == "" {
		return nil
	}
	folder, err := os.MkdirTemp("", "gonogo-snapshot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	archive, err := workdir.Make(j.Workdir, folder)
	if err != nil {
		return err
	}
	if err := e.storage.Upload(ctx, filepath.Join(folder, archive), jobFolder(j)+"/"+archive); err != nil {
		return refusal(err)
	}
	j.Cloud.Snapshot = archive
	return nil
}
