// Package slurmcmd calls Slurm's own commands, and reads their plain output, which is the same in every version and build.
package slurmcmd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/task"
)

// callTimeout is longer than the commands' own retries while the controller restarts.
const callTimeout = 2 * time.Minute

// ErrNoCluster means that Slurm's commands are not installed.
var ErrNoCluster = errors.New("sbatch is not on the PATH; run gonogo on the cluster's login node")

// CallError is what a command said when it failed.
type CallError struct{ Message string }

func (e *CallError) Error() string { return e.Message }

// Call is one call.
type Call struct {
	Args  []string
	Stdin string
	// Env is the environment, if it is not this process's.
	Env []string
	// Hidden are variables that the command must not see, as sbatch passes its environment on to the job.
	Hidden []string
}

// Run returns what a command prints.
func Run(ctx context.Context, args ...string) (string, error) { return Call{Args: args}.Run(ctx) }

// Run returns what the command prints.
func (c Call) Run(ctx context.Context) (string, error) {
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
		return "", &CallError{cmp.Or(said, strings.TrimSpace(string(out)), c.Args[0]+": "+err.Error())}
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
	answer, ok := errors.AsType[*CallError](err)
	return ok && !slices.ContainsFunc([]string{
		"unable to contact", "timed out", "temporarily", "communication", "connection", "zero bytes", "socket", "standby", "try again",
	}, func(words string) bool { return strings.Contains(strings.ToLower(answer.Message), words) })
}

// Locate returns the name of the cluster that this machine is set up for, or "". It reads a file and runs nothing.
func Locate() string {
	paths := []string{"/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf/slurm.conf"}
	if path := os.Getenv("SLURM_CONF"); path != "" {
		paths = []string{path}
	}
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		if match := regexp.MustCompile(`(?im)^\s*ClusterName\s*=\s*"?([^\s"#]+)`).FindSubmatch(text); match != nil {
			return strings.ToLower(string(match[1]))
		}
	}
	return ""
}

// Pull reads the cluster as it is for this user. What they may not read stays unknown.
func Pull(ctx context.Context) (cluster.Cluster, error) {
	text, err := Run(ctx, "scontrol", "show", "config")
	if err != nil {
		return nil, fmt.Errorf("the Slurm cluster cannot be read: %w", err)
	}
	config := parseConfig(text)
	c := configured(config)
	c.Containers = Containers()
	read := func(part string, args ...string) (string, bool) {
		text, err := Run(ctx, args...)
		if err != nil {
			c.Unknown = append(c.Unknown, part+": "+err.Error())
		}
		return text, err == nil
	}
	// Unlike os/user without cgo, id knows the users and groups of a directory service.
	user, _ := read("user", "id", "-un")
	groups, _ := Run(ctx, "id", "-Gn")
	user = strings.TrimSpace(user)
	if user == "root" {
		groups = ""
	}
	if text, ok := read("partitions", "scontrol", "--all", "--oneliner", "show", "partition"); ok {
		c.Partitions = parsePartitions(text, config, strings.Fields(groups))
	}
	if text, ok := read("nodes", "scontrol", "--all", "--details", "--oneliner", "show", "node"); ok {
		c.Nodes = parseNodes(text)
	}
	enforced := config.list("AccountingStorageEnforce")
	if !strings.Contains(config["AccountingStorageType"], "slurmdbd") || !slices.Contains(enforced, "associations") || user == "" {
		return c, ctx.Err()
	}
	accounting := func(part string, args ...string) (string, bool) {
		return read(part, append([]string{"sacctmgr", "--noheader", "--parsable2", "show"}, args...)...)
	}
	usual, _ := accounting("default account", "user", "where", "name="+user, "cluster="+c.Name, "format=DefaultAccount")
	if text, ok := accounting("associations", "associations", "where", "user="+user, "cluster="+c.Name, "format="+associationColumns); ok {
		c.Associations = parseAssociations(text, strings.TrimSpace(usual), enforced)
	}
	if text, ok := accounting("qos", "qos", "format="+qosColumns); ok {
		c.QOS = parseQOS(text, enforced)
	}
	return c, ctx.Err()
}

func configured(config record) *slurmcheck.Facts {
	c := &slurmcheck.Facts{Info: cluster.Info{Name: config["ClusterName"], Version: config["SLURM_VERSION"]}}
	if size, err := strconv.Atoi(config["MaxArraySize"]); err == nil {
		c.MaxArraySize = &size
	}
	for _, parameter := range config.list("SchedulerParameters") {
		if count, ok := strings.CutPrefix(parameter, "max_array_tasks="); ok {
			c.MaxArrayTasks, _ = strconv.Atoi(count)
		}
	}
	c.MaxJobCount, c.EnforcePartLimits = int(config.number("MaxJobCount")), cmp.Or(config["EnforcePartLimits"], "NO")
	c.SharesMemory = !strings.Contains(strings.ToUpper(config["SelectTypeParameters"]), "MEMORY")
	c.Plugins = append(config.list("JobSubmitPlugins"), config.list("CliFilterPlugins")...)
	return c
}

// Containers returns the program on the PATH that runs them, or slurmcheck.NoContainers.
func Containers() string {
	for _, program := range task.Apptainers {
		if _, err := exec.LookPath(program); err == nil {
			return program
		}
	}
	return slurmcheck.NoContainers
}
