package slurmcmd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/task"
)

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
