package sbatch

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

func (r *reader) job(at source.Span) *job.Job {
	a := &job.Allocation{Devices: map[string]job.Value[float64]{}}
	a.LeastTime = math.Ceil(get(r, "time-min", slurmcheck.ParseTime).V.Minutes())
	j := &job.Job{At: at, Engine: slurmcheck.Name, Work: job.Work{Timeout: r.timeLimit()}, Cluster: job.ClusterOptions{
		Partition: get(r, "partition", parseName), Account: r.name("account"), QOS: r.name("qos"),
		Constraint: r.name("constraint"), Context: r.name("clusters"), Allocation: a,
	}}
	if indexes := get(r, "array", parseArray); indexes.Given() {
		j.Tasks = job.Convert(indexes, func(a array) int { return a.tasks })
		a.LastIndex = job.Convert(indexes, func(a array) int { return a.last })
		if indexes.V.width > 0 {
			j.Parallelism = job.Write(indexes.V.width, indexes.At)
		}
	}
	get(r, "mail-type", parseMailTypes)
	get(r, "tmp", slurmcheck.ParseGiB)
	for _, name := range []string{"job-name", "output", "error", "chdir"} {
		if o := r.inForce[name]; r.file != nil && o.key.File == r.file {
			get(r, name, asText)
		}
	}
	j.Pools = []*job.Pool{r.pool(at, a)}
	a.Open, a.Heterogeneous = r.open, r.heterogeneous
	return j
}

func (r *reader) has(option string) bool { return r.inForce[option].name != "" }

// name takes an empty one for none, as sbatch does.
func (r *reader) name(option string) job.Value[string] {
	if r.inForce[option].value.Text == "" {
		return job.Value[string]{}
	}
	return get(r, option, asText)
}

// pool returns the least that every node needs. What Slurm may spread unevenly goes into the allocation.
func (r *reader) pool(at source.Span, a *job.Allocation) *job.Pool {
	nodes, perNode, cpus := get(r, "nodes", parseNodes), get(r, "ntasks-per-node", parseCount), get(r, "cpus-per-task", parseCount)
	pool := &job.Pool{Nodes: job.Convert(nodes, func(n [2]int) int { return max(n[0], 1) })}
	a.Processes = get(r, "ntasks", parseCount)
	a.MostNodes = nodes.V[1]
	a.CPUs = float64(cpus.Or(1))
	if a.Processes.Known() && pool.Nodes.V > a.Processes.V {
		pool.Nodes.V = a.Processes.V
	}
	if a.Processes.V == 1 {
		a.MostNodes = 1
	}
	processes := job.Value[int]{V: 1}
	switch {
	case a.Processes.Known() && a.MostNodes == 1:
		processes = a.Processes
	case !a.Processes.Given() && perNode.Known():
		processes = perNode
	}
	if r.has("overcommit") {
		processes, a.Processes = job.Value[int]{V: 1}, job.Value[int]{}
	}
	each := float64(processes.V)
	res := &job.Resources{At: at}
	r.gpus(res, a, each)
	r.requireTaskCount(a, nodes)
	perGPU, least := get(r, "cpus-per-gpu", parseCount), get(r, "mincpus", parseCount)
	if perGPU.Given() && cpus.Given() {
		r.Fail(job.Contradiction, r.inForce["cpus-per-gpu"].key,
			"--cpus-per-gpu cannot be used together with --cpus-per-task, so sbatch refuses the job", "keep one of them")
	}
	total := max(each*a.CPUs, float64(perGPU.V)*res.Count.V, float64(least.V))
	if at := cmp.Or(cpus.At, perGPU.At, processes.At, least.At); !at.IsZero() {
		res.CPUs = job.Write(job.Amount{N: total}, at)
	}
	for name, times := range map[string]float64{"mem": 1, "mem-per-cpu": total, "mem-per-gpu": res.Count.V} {
		if memory := get(r, name, slurmcheck.ParseGiB); memory.V*times > 0 {
			res.Memory = job.Write(job.Amount{N: memory.V * times}, memory.At)
			if name == "mem-per-cpu" {
				a.MemoryGiB = memory.V * a.CPUs
			}
		}
	}
	pool.Options = []*job.Resources{res}
	return pool
}

// requireTaskCount follows sbatch 22.05, which takes the count from any of several options, and from one number of nodes.
func (r *reader) requireTaskCount(a *job.Allocation, nodes job.Value[[2]int]) {
	counts := strings.Fields("ntasks ntasks-per-node tasks-per-node ntasks-per-gpu ntasks-per-socket ntasks-per-core gpus nodelist nodefile")
	if a.GPUs == 0 || r.open || slices.ContainsFunc(counts, r.has) || nodes.Given() && nodes.V[0] == nodes.V[1] {
		return
	}
	r.Fail(job.MissingField, r.inForce["gpus-per-task"].key,
		"--gpus-per-task needs a number of tasks, so sbatch refuses the job", "add --ntasks")
}

func (r *reader) gpus(res *job.Resources, a *job.Allocation, processes float64) {
	ask := func(gpu resource, perNode float64, at source.Span) {
		if _, model, typed := strings.Cut(gpu.name, ":"); typed && gpu.count > 0 {
			res.Accelerator = job.Write(model, at)
		}
		if gpu.count > 0 && perNode > res.Count.V {
			res.Count = job.Write(perNode, at)
		}
	}
	gres := get(r, "gres", parseGRES)
	for _, each := range gres.V {
		switch kind, _, _ := strings.Cut(each.name, ":"); {
		case kind == "gpu" && !res.Count.Given():
			ask(each, each.count, gres.At)
		case kind != "none" && each.count > 0:
			a.Devices[each.name] = job.Write(each.count, gres.At)
		}
	}
	perNode, perSocket := get(r, "gpus-per-node", parseGPUs), get(r, "gpus-per-socket", parseGPUs)
	perTask, total := get(r, "gpus-per-task", parseGPUs), get(r, "gpus", parseGPUs)
	ask(perNode.V, perNode.V.count, perNode.At)
	ask(perSocket.V, perSocket.V.count, perSocket.At)
	ask(perTask.V, perTask.V.count*processes, perTask.At)
	ask(total.V, 1, total.At)
	if a.MostNodes == 1 {
		ask(total.V, total.V.count, total.At)
	}
	a.GPUs = perTask.V.count
	a.TotalGPUs = job.Convert(total, func(gpu resource) float64 { return gpu.count })
}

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
