package sbatch

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
)

var (
	header       = lazyregexp.New(`(?m)\A#!.*\n|^#SBATCH.*\n?`)
	steppedRange = lazyregexp.New(`(\d+)-(\d+):(\d+)`)
	plainRange   = lazyregexp.New(`(\d+)-(\d+)`)
)

// convertWork carries over a script without its directives, and keeps the indexes that it expects.
func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	a, res := j.Cluster.Allocation, j.Pools[0].Options[0]
	v.Text(j.Native.Get("job-name"))
	if shebang, _, _ := strings.Cut(e.Run, "\n"); strings.HasPrefix(shebang, "#!") && !strings.Contains(shebang, "sh") {
		const wrapper = "script=$(mktemp)\ncat >\"$script\" <<'END_OF_SCRIPT'\n%s\nEND_OF_SCRIPT\n%s \"$script\"\n"
		e.Run = fmt.Sprintf(wrapper, strings.TrimRight(e.Run, "\n"), strings.TrimSpace(shebang[2:]))
	}
	e.Run = header().ReplaceAllString(strings.ReplaceAll(e.Run, "\r\n", "\n"), "")
	e.Run = strings.TrimLeft(e.Run, "\n")
	if a.LastIndex.Known() {
		list, _, _ := strings.Cut(j.Native.Get("array").Text, "%")
		list = steppedRange().ReplaceAllString(strings.Trim(list, "[],"), "$$(seq $1 $3 $2)")
		list = plainRange().ReplaceAllString(list, "$$(seq $1 $2)")
		const export = `export SLURM_ARRAY_TASK_ID=$(printf '%%s\n' %s | sort -nu | sed -n "$((%s + 1))p")`
		e.Run = fmt.Sprintf(export, strings.ReplaceAll(list, ",", " "), job.TaskIndexVariable) + "\n" + e.Run
	}
	nodes := float64(j.Pools[0].NodeCount())
	if processes := float64(a.Processes.V); processes > nodes {
		e.Resources.CPUs = max(e.Resources.CPUs, math.Ceil(processes/nodes)*a.CPUs)
	}
	if count := max(res.Count.V, math.Ceil(a.TotalGPUs.V/nodes)); count > 0 {
		convert.Take(v, res.Count)
		e.Resources.Accelerator = []string{cmp.Or(convert.Take(v, res.Accelerator), job.AnyGPU) + ":" + prose.Number(count)}
	}
	if limit := convert.Take(v, j.Timeout); limit > 0 {
		e.SetTimeout(limit)
	}
	if nodes > 1 || a.Processes.V > 1 {
		v.Omit(a.Processes.At.Or(j.Pools[0].Nodes.At), "the layout for srun, as gonogo runs the command once on each node")
	}
}
