package task

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/task/launcher"
)

// runtimeVariable chooses between podman and docker, where both are installed.
const runtimeVariable = "GONOGO_CONTAINER_RUNTIME"

// runtimes returns the installed programs that run containers, best first.
func runtimes() []string {
	return slices.DeleteFunc([]string{"podman", "docker"}, func(name string) bool {
		_, err := exec.LookPath(name)
		return err != nil || cmp.Or(os.Getenv(runtimeVariable), name) != name
	})
}

// askRuntime returns what a command prints. Its error is the command's own last words.
func askRuntime(ctx context.Context, runtime string, args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, runtime, args...)
	cmd.Stderr = &complaints
	cmd.Env = unmarked()
	out, err := cmd.Output()
	if lines := strings.Split(strings.TrimSpace(complaints.String()), "\n"); err != nil {
		return "", fmt.Errorf("%s: %s", runtime, cmp.Or(strings.Join(lines[max(len(lines)-3, 0):], " "), err.Error()))
	}
	return strings.TrimSpace(string(out)), nil
}

// unmarked keeps a runtime's own daemons, which other containers may share, from being taken for the attempt's.
func unmarked() []string { return engine.Without(os.Environ(), []string{markVariable}) }

// Prepare implements engine.Engine for Podman and Docker. It pulls the images that are not here, and pins each to its id.
func (e *Executor) Prepare(ctx context.Context, j *engine.TaskSpec) error {
	j.Digests = nil
	for _, step := range j.AllSteps() {
		if step.Image == "" || j.Digests[step.Image] != "" {
			continue
		}
		var err error
		if j.Digests == nil {
			j.Digests = map[string]string{}
			j.Runtime, err = WorkingRuntime(ctx)
		}
		if err == nil {
			j.Digests[step.Image], err = imageID(ctx, j.Runtime, step.Image)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			return &engine.Refusal{Reason: err.Error()}
		}
	}
	return nil
}

// WorkingRuntime returns the first program for containers that answers.
func WorkingRuntime(ctx context.Context) (string, error) {
	var problems []string
	for _, runtime := range runtimes() {
		_, err := askRuntime(ctx, runtime, "version")
		if err == nil {
			return runtime, nil
		}
		problems = append(problems, " ("+err.Error()+")")
	}
	return "", fmt.Errorf("neither Podman nor Docker works here%s; --no-container runs the command on this machine itself",
		strings.Join(problems, ""))
}

func imageID(ctx context.Context, runtime, image string) (string, error) {
	inspect := []string{"image", "inspect", "--format", "{{.Id}}", "--", image}
	id, err := askRuntime(ctx, runtime, inspect...)
	if err != nil {
		if _, err := askRuntime(ctx, runtime, "pull", "--", image); err != nil {
			return "", fmt.Errorf("failed to pull image %s: %w", image, err)
		}
		id, err = askRuntime(ctx, runtime, inspect...)
	}
	return "sha256:" + strings.TrimPrefix(id, "sha256:"), err
}

// container returns the command that runs a step in its image. Paths are the same inside as outside.
func (r *runner) container(number int, step engine.Step, script string) (*exec.Cmd, error) {
	name := fmt.Sprintf("gonogo-%s-%d", strings.ReplaceAll(string(r.Handle), "/", "-"), number)
	args := slices.Concat([]string{"run", "--rm", "--name", name, "--pull", "never", "--security-opt", "label=disable"}, r.limits())
	variables := r.variables(step)
	if devices := r.Attempt.Devices; len(devices) > 0 {
		inside := make([]string, len(devices))
		for i := range inside {
			inside[i] = strconv.Itoa(i)
		}
		variables[devicesVariable] = strings.Join(inside, ",")
	}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		args = append(args, "--env", name+"="+variables[name])
	}
	for name := range r.Job.Secrets {
		args = append(args, "--env", name) // the value stays out of the list of processes
	}
	if len(r.Job.Secrets) > 0 {
		args = append(args, "--log-driver", "none") // the runtime's own copy, as in the journal, would not be masked
	}
	firstProcess, err := r.settlerArgs(true)
	mounts, mountErr := r.mounts(script)
	if err = cmp.Or(err, mountErr); err != nil {
		return nil, err
	}
	args = slices.Concat(args, mounts, step.Options)
	image := r.Job.Digests[step.Image]
	switch {
	case script != "":
		args = append(args, "--workdir", r.Job.Workdir, "--entrypoint", posixShell, image)
		args = slices.Concat(args, firstProcess, step.Shell, []string{script})
	case step.Entrypoint != "":
		args = slices.Concat(args, []string{"--entrypoint", step.Entrypoint, image}, step.Args)
	default:
		args = slices.Concat(args, []string{image}, step.Args)
	}
	r.containers = append(r.containers, name)
	r.note("container", r.runtime, name)
	cmd := exec.CommandContext(context.Background(), r.Job.Runtime, args...)
	cmd.Env = unmarked()
	return cmd, nil
}

func (r *runner) limits() (args []string) {
	if gib := r.Job.Needs.MemoryGiB; gib > 0 {
		size := fmt.Sprintf("%.0fm", math.Ceil(gib*1024))
		args = append(args, "--memory", size, "--memory-swap", size, "--shm-size", size)
	}
	switch devices := r.Attempt.Devices; {
	case len(devices) == 0:
	case r.Job.Runtime == "docker":
		args = append(args, "--gpus", `"device=`+strings.Join(devices, ",")+`"`)
	default:
		for _, device := range devices {
			args = append(args, "--device", "nvidia.com/gpu="+device)
		}
	}
	return args
}

func (r *runner) mounts(script string) (args []string, err error) {
	var mounted []string
	mount := func(path, mode string) {
		within := func(dir string) bool { return path == dir || mode == "" && strings.HasPrefix(path, dir+"/") }
		path = filepath.Clean(path)
		if path != "/" && files.Exists(path) && !slices.ContainsFunc(mounted, within) {
			mounted = append(mounted, path)
			args = append(args, bind(path, path, mode)...)
		}
	}
	if !r.Job.HideWorkdir {
		mount(r.Job.Workdir, "")
	}
	for _, dir := range append(r.writable, r.Variables[job.CheckpointDirVariable], r.Variables[job.SharedDirVariable]) {
		// The image's user may be anyone. The run's folder keeps this machine's other users out.
		if err := os.Chmod(dir, 0o777); err != nil {
			return nil, err
		}
		mount(dir, "")
	}
	if script != "" {
		mount(script, ",readonly")
	}
	for _, path := range r.readable {
		mount(path, ",readonly")
	}
	data, err := r.dataMounts()
	return append(data, args...), err
}

func bind(source, target, mode string) []string {
	return []string{"--mount", "type=bind," + csvField("source="+source) + "," + csvField("target="+target) + mode}
}

func csvField(text string) string {
	if !strings.ContainsAny(text, ",\"\n") {
		return text
	}
	return `"` + strings.ReplaceAll(text, `"`, `""`) + `"`
}

// Apptainers are the names of the program that runs containers on a cluster, the newer first.
var Apptainers = []string{"apptainer", "singularity"}

// isApptainer reports whether a runtime's containers are ordinary processes, and its images files.
func isApptainer(runtime string) bool { return slices.Contains(Apptainers, runtime) }

// bestShell runs a script with the shell that the image has.
const bestShell = `exec "$(command -v bash || echo sh)" -e "$1"`

func (r *runner) apptainer(step engine.Step, script string) (*exec.Cmd, error) {
	options, err := r.mounts(script)
	if err != nil {
		return nil, err
	}
	options = append(options, "--pwd", r.Job.Workdir)
	if r.Job.Needs.GPUs > 0 {
		options = append(options, "--nv")
	}
	verb, command := "run", step.Args
	if script != "" {
		verb, command = "exec", []string{posixShell, "-c", bestShell, "gonogo-task", script}
	}
	image := r.Job.Digests[step.Image]
	cmd := r.hostCommand(step, slices.Concat([]string{r.Job.Runtime, "--silent", verb}, options, []string{image}, command))
	prefix := strings.ToUpper(r.Job.Runtime)
	cmd.Env = append(cmd.Env, prefix+"_NO_EVAL=1")
	variables := r.variables(step)
	for name := range r.Job.Secrets {
		variables[name] = os.Getenv(name)
	}
	// Every variable is passed on as it is, unless the image sets it too.
	// This form wins over the image, but older versions hand it to a shell.
	for name, value := range variables {
		if !strings.ContainsAny(value, "$`\\\"'\n") {
			cmd.Env = append(cmd.Env, prefix+"ENV_"+name+"="+value)
		}
	}
	return cmd, nil
}

// settlerArgs returns the shell's arguments that do the settler's work for a command in a container, or on each of several nodes.
func (r *runner) settlerArgs(inContainer bool) ([]string, error) {
	work := filepath.Join(r.scratch(), "settle")
	var drafts []string
	for _, d := range r.drafts {
		drafts = append(drafts, d.Dir+"/", files.FollowLinks(d.Dir)+"/")
	}
	settler := launcher.Settler{
		Job: &r.Job, Attempt: r.Handle, Work: work, Drafts: slices.Compact(drafts), InContainer: inContainer, Grace: r.Grace,
	}
	return []string{"-c", settler.Script(), "gonogo-task"}, r.linkOwed(filepath.Join(work, "owed"))
}

// linkOwed fills a folder with a link to each file that the task has to write, as package launcher expects.
func (r *runner) linkOwed(dir string) error {
	for _, f := range r.files() {
		if f.Path == "" || !r.Job.Owes(r.Attempt, f) {
			continue
		}
		r.useScratch()
		r.readable = append(r.readable, dir)
		if err := os.MkdirAll(dir, 0o777); err != nil {
			return err
		}
		if err := os.Symlink(r.Variables[f.Variable], filepath.Join(dir, f.Variable)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

// spreadOverNodes has each step run on all of a task's machines, and its processes settled on each.
func (r *runner) spreadOverNodes() error {
	r.spread = r.Node.Spread
	if !r.Node.Several {
		return nil
	}
	args, err := r.settlerArgs(false)
	r.spread = slices.Concat(r.spread, []string{posixShell}, args)
	return err
}
