package slurm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/files"
)

const (
	programsDir = "programs" // in a run's folder
	imagesDir   = ".images"  // beside the runs' folders
)

// Prepare implements engine.Engine. It pulls the image once, here, as compute nodes often cannot reach the internet.
func (e *Engine) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	if info, err := os.Stat(j.Workdir); err != nil || !info.IsDir() {
		return &engine.Refusal{Reason: "the workdir " + j.Workdir + " is not a folder: no such file or directory"}
	}
	if strings.Contains(e.store.Root, `\`) {
		return &engine.Refusal{Reason: "Slurm cannot write to a path with a backslash; set GONOGO_HOME to a folder that the compute nodes share, and that has none"}
	}
	if j.Image == "" {
		return nil
	}
	runtime := slurmcmd.Containers()
	if runtime == slurmcheck.NoContainers {
		return &engine.Refusal{Reason: "the job names an image, and Apptainer is not on the PATH; load its module, or pass --no-container"}
	}
	j.Runtime = runtime
	path := j.Image
	if !filepath.IsAbs(path) {
		path = filepath.Join(j.Workdir, path)
	}
	if !isImage(path) {
		var err error
		if path, err = e.pull(ctx, j.Runtime, j.Image); err != nil {
			return err
		}
	}
	j.Digests = map[string]string{j.Image: path}
	return nil
}

// isImage tells an image's file or unpacked folder from a source folder that happens to have a repository's name.
func isImage(path string) bool {
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		_, err = os.Stat(filepath.Join(path, ".singularity.d"))
	}
	return err == nil && (info.IsDir() || slices.Contains([]string{".sif", ".simg", ".img", ".sqsh"}, filepath.Ext(path)))
}

// pull names the file by its content, so that runs of one image share it, and a run keeps its own when the tag moves.
func (e *Engine) pull(ctx context.Context, runtime, image string) (string, error) {
	dir := filepath.Join(e.store.Root, imagesDir)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp(dir, "pull")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	source, pulled := image, filepath.Join(scratch, "image.sif")
	if !strings.Contains(image, "://") {
		source = "docker://" + image
	}
	out, err := exec.CommandContext(ctx, runtime, "--silent", "--nocolor", "pull", pulled, source).CombinedOutput()
	if ctx.Err() != nil {
		return "", ctx.Err()
	} else if err != nil {
		return "", &engine.Refusal{Reason: fmt.Sprintf("failed to pull image %s: %s", image, strings.Join(strings.Fields(string(out)), " "))}
	}
	file, err := os.Open(pulled)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	if err = errors.Join(err, file.Close()); err != nil {
		return "", err
	}
	path := filepath.Join(dir, fmt.Sprintf("%x.sif", sum.Sum(nil)[:16]))
	if files.Exists(path) {
		return path, nil // tasks may be reading it
	}
	return path, os.Rename(pulled, path)
}

// program returns where the nodes find this program, and the file that it is.
// That may be on a disk of the login node's own, or be replaced by an upgrade.
func (e *Engine) program(j *engine.TaskSpec) (shared, own string, err error) {
	if own, err = os.Executable(); err != nil {
		return "", "", err
	}
	info, err := os.Stat(own)
	if err != nil {
		return "", "", err
	}
	return filepath.Join(e.store.Root, j.Run, programsDir, fmt.Sprintf("%x", info.ModTime().Unix()+info.Size()), "gonogo"), own, nil
}

func (e *Engine) shareProgram(j *engine.TaskSpec) error {
	shared, own, err := e.program(j)
	if err != nil || files.Exists(shared) {
		return err
	}
	if own, err = filepath.EvalSymlinks(own); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(shared), 0o700); err != nil || os.Link(own, shared) == nil {
		return err
	}
	return files.Copy(own, shared)
}

func refusal(err error) error {
	if _, answered := errors.AsType[*slurmcmd.Error](err); answered && slurmcheck.IsOnlyUsedUp(err.Error()) {
		return &engine.Full{Reason: err.Error()}
	} else if slurmcmd.Refused(err) || errors.Is(err, slurmcmd.ErrNoCluster) {
		return &engine.Refusal{Reason: err.Error()}
	}
	return err
}
