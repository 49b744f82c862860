package convert

import (
	"cmp"
	"math"
	"regexp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

type (
	kubernetesKeys struct {
		Context   string `yaml:"context,omitempty"`
		Namespace string `yaml:"namespace,omitempty"`
		Queue     string `yaml:"queue,omitempty"`
	}
	slurmKeys struct {
		Partition  string `yaml:"partition,omitempty"`
		Account    string `yaml:"account,omitempty"`
		QOS        string `yaml:"qos,omitempty"`
		Constraint string `yaml:"constraint,omitempty"`
	}
)

// cluster leaves out a context and a namespace where there are several jobs, as a job cannot have its own.
func (v *converter) cluster(j *job.Job, e *jobEntry) {
	c := j.Cluster
	e.Slurm = slurmKeys{take(v, c.Partition), take(v, c.Account), take(v, c.QOS), take(v, c.Constraint)}
	if e.Kubernetes.Queue = take(v, c.Queue); j.Engine == job.Kubernetes && len(v.group.Jobs) == 1 {
		e.Kubernetes.Context, e.Kubernetes.Namespace = take(v, c.Context), take(v, c.Namespace)
	}
}

// sbatch carries over a script without its directives, and keeps the indexes that it expects.
func (v *converter) sbatch(j *job.Job, e *jobEntry) {
	a, res := j.Cluster.Allocation, j.Pools[0].Options[0]
	v.text(j.Native.Get("job-name"))
	if shebang, _, _ := strings.Cut(e.Run, "\n"); strings.HasPrefix(shebang, "#!") && !strings.Contains(shebang, "sh") {
		e.Run = "script=$(mktemp)\ncat >\"$script\" <<'END_OF_SCRIPT'\n" + strings.TrimRight(e.Run, "\n") + "\nEND_OF_SCRIPT\n" + strings.TrimSpace(shebang[2:]) + " \"$script\"\n"
	}
	e.Run = strings.TrimLeft(regexp.MustCompile(`(?m)\A#!.*\n|^#SBATCH.*\n?`).ReplaceAllString(strings.ReplaceAll(e.Run, "\r\n", "\n"), ""), "\n")
	if indexes := j.Native.Get("array"); a.LastIndex.Known() {
		list, _, _ := strings.Cut(indexes.Text, "%")
		list = regexp.MustCompile(`(\d+)-(\d+):(\d+)`).ReplaceAllString(strings.Trim(list, "[],"), "$$(seq $1 $3 $2)")
		list = regexp.MustCompile(`(\d+)-(\d+)`).ReplaceAllString(list, "$$(seq $1 $2)")
		e.Run = "export SLURM_ARRAY_TASK_ID=$(printf '%s\\n' " + strings.ReplaceAll(list, ",", " ") + " | sort -nu | sed -n \"$((" + job.TaskIndexVariable + " + 1))p\")\n" + e.Run
	}
	nodes := float64(j.Pools[0].NodeCount())
	if processes := float64(a.Processes.V); processes > nodes {
		e.Resources.CPUs = max(e.Resources.CPUs, math.Ceil(processes/nodes)*a.CPUs)
	}
	if count := max(res.Count.V, math.Ceil(a.TotalGPUs.V/nodes)); count > 0 {
		take(v, res.Count)
		e.Resources.Accelerator = []string{cmp.Or(take(v, res.Accelerator), job.AnyGPU) + ":" + prose.Number(count)}
	}
	if limit := take(v, j.Timeout); limit > 0 {
		e.Timeout = strings.Replace(strings.Replace(limit.String(), "m0s", "m", 1), "h0m", "h", 1)
	}
	if nodes > 1 || a.Processes.V > 1 {
		v.omit(a.Processes.At.Or(j.Pools[0].Nodes.At), "the layout for srun, as gonogo runs the command once on each node")
	}
}
