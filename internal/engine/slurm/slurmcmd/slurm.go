// Package slurmcmd calls Slurm's own commands, and reads their plain output, which is the same in every version and build.
package slurmcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// callTimeout is longer than the commands' own retries while the controller restarts.
const callTimeout = 2 * time.Minute

// ErrNoCluster means that Slurm's commands are not installed.
var ErrNoCluster = errors.New("sbatch is not on the PATH; run gonogo on the cluster's login node")

// Error is what a command said when it failed.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// Command is one call.
type Command struct {
	Args  []string
	Stdin string
	// Env is the environment, if it is not this process's.
	Env []string
	// Hidden are variables that the command must not see, as sbatch passes its environment on to the job.
	Hidden []string
}

// Run returns what a command prints.
func Run(ctx context.Context, args ...string) (string, error) { return Command{Args: args}.Run(ctx) }

// Run returns what the command prints.
func (c Command) Run(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var complaints bytes.Buffer
	cmd := exec.CommandContext(ctx, c.Args[0], c.Args[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(c.Stdin), &complaints
	cmd.Env = c.Env
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return changesAnswers(name) || slices.Contains(c.Hidden, name)
	})
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", ErrNoCluster
	case ctx.Err() != nil:
		return "", ctx.Err()
	case err != nil && cmd.ProcessState != nil && cmd.ProcessState.Exited():
		said := strings.Join(strings.Fields(complaints.String()), " ")
		return "", &Error{cmp.Or(said, strings.TrimSpace(string(out)), c.Args[0]+": "+err.Error())}
	}
	return string(out), err
}

// changesAnswers finds the variables with which people filter and format these commands for their own eyes,
// and those by which an allocation that gonogo itself runs in would shape the new one.
func changesAnswers(name string) bool {
	prefixes := strings.Fields("SQUEUE_ SINFO_ SACCT_ SCANCEL_ SCONTROL_ SRUN_ SBATCH_WAIT SBATCH_ARRAY_INX SBATCH_CLUSTERS SLURM_")
	return slices.ContainsFunc(prefixes, func(prefix string) bool {
		return strings.HasPrefix(name, prefix) && !strings.HasPrefix(name, "SLURM_CONF") && name != "SLURM_JWT"
	})
}

// Refused reports whether the controller has answered no, as against not having answered or being busy.
func Refused(err error) bool {
	answer, ok := errors.AsType[*Error](err)
	return ok && !slices.ContainsFunc([]string{
		"unable to contact", "timed out", "temporarily", "communication", "connection", "zero bytes", "socket", "standby", "try again",
	}, func(words string) bool { return strings.Contains(strings.ToLower(answer.Message), words) })
}
