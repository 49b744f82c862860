package slurm

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
)

// idFile holds the id that Slurm gave a unit.
const idFile = "id"

// request is one call of sbatch. The user's words are its arguments, or in the unit's file, and never in the script.
type request struct {
	Command []string `json:"command"`
	Script  string   `json:"script"`
	// Task is what the agent runs.
	Task engine.Step `json:"task"`
}

func (e *Engine) request(u *spool.Unit) (request, error) {
	j, c, first := &u.Job, settings.Get(&u.Job), u.Attempts[0]
	args := []string{"sbatch", "--parsable", "--job-name=" + u.ID, "--export=ALL", "--requeue", "--open-mode=append", "--chdir=/"}
	add := func(applies bool, format string, values ...any) {
		if applies {
			args = append(args, fmt.Sprintf(format, values...))
		}
	}
	index, output := fmt.Sprint(first.Index), fmt.Sprint(first.Index)
	if isArray(u) {
		index, output = `"$SLURM_ARRAY_TASK_ID"`, "%a"
		var indices []int
		for _, a := range u.Attempts {
			indices = append(indices, a.Index)
		}
		array := ranges(indices)
		if c.Parallelism > 0 && c.Parallelism < len(u.Attempts) {
			array += fmt.Sprint("%", c.Parallelism)
		}
		args = append(args, "--array="+array)
	}
	args = append(args, "--output="+filepath.Join(strings.ReplaceAll(u.Dir, "%", "%%"), output+"."+outputFile))
	args = append(args, fmt.Sprint("--nodes=", max(c.Nodes, 1)), "--ntasks-per-node=1")
	add(j.Needs.CPUs > 0, "--cpus-per-task=%.0f", math.Ceil(j.Needs.CPUs))
	add(j.Needs.MemoryGiB > 0, "--mem=%.0fM", math.Ceil(j.Needs.MemoryGiB*1024))
	add(j.Needs.GPUs > 0, "--gres=%s:%.0f", strings.TrimSuffix("gpu:"+c.GPU, ":"), math.Ceil(j.Needs.GPUs))
	// A deadline alone is left to the agent: Slurm would refuse one above the partition's limit, or hold the job for ever.
	limit, _ := first.Limit(0)
	add(first.Timeout > 0, "--time=%.0f", math.Ceil(limit.Minutes()))
	add(c.Partition != "", "--partition=%s", c.Partition)
	add(c.Account != "", "--account=%s", c.Account)
	add(c.QOS != "", "--qos=%s", c.QOS)
	add(c.Constraint != "", "--constraint=%s", c.Constraint)

	program, _, err := e.program(j)
	script := fmt.Sprintf("#!/bin/sh\nexec %s %s %s %s %s\n", shell.Quote(program), agentCommand, shell.Quote(u.Dir), index, e.poll)
	return request{args, script, j.Step}, err
}

// isArray leaves a lone task a plain job, which a cluster without arrays takes too.
func isArray(u *spool.Unit) bool { return len(u.Attempts) > 1 }

// ranges writes sorted numbers as 0-3,7.
func ranges(numbers []int) string {
	var parts []string
	for len(numbers) > 0 {
		n := 1
		for n < len(numbers) && numbers[n] == numbers[0]+n {
			n++
		}
		part := fmt.Sprint(numbers[0])
		if n > 1 {
			part += fmt.Sprint("-", numbers[n-1])
		}
		parts, numbers = append(parts, part), numbers[n:]
	}
	return strings.Join(parts, ",")
}

// Request implements engine.Engine.
func (e *Engine) Request(j *engine.TaskSpec, attempts []engine.Attempt) (json.RawMessage, error) {
	r, err := e.request(e.store.Split(j, attempts)[0])
	if err != nil {
		return nil, err
	}
	return json.Marshal(r)
}

// DryRun implements engine.DryRunner.
func (e *Engine) DryRun(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) error {
	r, err := e.request(e.store.Split(j, attempts)[0])
	if err != nil {
		return err
	}
	return testOnly(ctx, slurmcmd.Call{Args: append(r.Command, "--test-only"), Stdin: r.Script, Hidden: j.Hidden})
}

// Submit implements engine.Engine.
func (e *Engine) Submit(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) (handles []engine.Handle, err error) {
	if _, err := j.SecretsFromEnv(); err != nil {
		return nil, err
	}
	hidden := slices.Clone(j.Hidden)
	for _, reference := range j.Secrets {
		hidden = slices.DeleteFunc(hidden, func(variable string) bool { return job.SecretFromEnv+variable == reference })
	}
	if err := e.shareProgram(j); err != nil {
		return nil, err
	}
	for _, u := range e.store.Split(j, attempts) {
		r, err := e.request(u)
		if err == nil {
			err = e.store.Save(u)
		}
		if err != nil {
			return handles, err
		}
		// An interrupt must not leave it open whether Slurm has the job.
		out, err := slurmcmd.Call{Args: r.Command, Stdin: r.Script, Env: j.Environment, Hidden: hidden}.Run(context.WithoutCancel(ctx))
		if err != nil {
			return handles, refusal(err)
		}
		lines := strings.Split(strings.TrimSpace(out), "\n") // a site's wrapper may print first
		id, _, _ := strings.Cut(lines[len(lines)-1], ";")
		handles = append(handles, u.Handles()...)
		if err := spool.Write(filepath.Join(u.Dir, idFile), id); err != nil {
			return handles, err
		}
	}
	return handles, nil
}

// Find implements engine.Engine. The queue is asked first: a job that has left it since has left its files.
func (e *Engine) Find(ctx context.Context, j *engine.TaskSpec, attempts []engine.Attempt) ([]engine.Handle, error) {
	return e.store.Find(j, attempts, func(u *spool.Unit) (bool, error) {
		queues, err := askQueue(ctx, u)
		if err != nil {
			return false, err
		}
		listing, err := u.List()
		started := slices.ContainsFunc(u.Attempts, func(a engine.Attempt) bool { return listing.Has(a.Index, outputFile) })
		return listing[idFile] || started || len(queues[u.ID].entries) > 0, err
	})
}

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
	if _, answered := errors.AsType[*slurmcmd.CallError](err); answered && slurmcheck.IsOnlyUsedUp(err.Error()) {
		return &engine.Full{Reason: err.Error()}
	} else if slurmcmd.Refused(err) || errors.Is(err, slurmcmd.ErrNoCluster) {
		return &engine.Refusal{Reason: err.Error()}
	}
	return err
}
