package local

import (
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// Apptainers are the names of the program that runs containers on a cluster, the newer first.
var Apptainers = []string{"apptainer", "singularity"}

// IsApptainer reports whether a runtime's containers are ordinary processes, and its images files.
func IsApptainer(runtime string) bool { return slices.Contains(Apptainers, runtime) }

// bestShell runs a script with the shell that the image has.
const bestShell = `exec "$(command -v bash || echo sh)" -e "$1"`

func (r *runner) apptainer(step engine.Step, script string) (*exec.Cmd, error) {
	options, err := r.mounts(script)
	if err != nil {
		return nil, err
	}
	if options = append(options, "--pwd", r.Job.Workdir); r.Job.Needs.GPUs > 0 {
		options = append(options, "--nv")
	}
	verb, command := "run", step.Args
	if script != "" {
		verb, command = "exec", []string{posixShell, "-c", bestShell, "gonogo-task", script}
	}
	cmd := r.hostCommand(step, slices.Concat([]string{r.Job.Runtime, "--silent", verb}, options, []string{r.Job.Digests[step.Image]}, command))
	prefix := strings.ToUpper(r.Job.Runtime)
	cmd.Env = append(cmd.Env, prefix+"_NO_EVAL=1")
	variables := r.variables(step)
	for name := range r.Job.Secrets {
		variables[name] = os.Getenv(name)
	}
	// Every variable is passed on as it is, unless the image sets it too. This form wins over the image, but older versions hand it to a shell.
	for name, value := range variables {
		if !strings.ContainsAny(value, "$`\\\"'\n") {
			cmd.Env = append(cmd.Env, prefix+"ENV_"+name+"="+value)
		}
	}
	return cmd, nil
}
