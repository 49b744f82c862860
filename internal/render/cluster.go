package render

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

// Cluster writes what is known of one, and why not the rest.
func (p *Printer) Cluster(s snapshot.ClusterSnapshot) {
	date, _ := time.Parse(time.RFC3339, s.Date)
	p.Sayf("%s %s (%s %s), read %s, is in %s", p.paint(bold, "Cluster"), safe(s.Name), s.Engine, safe(s.Version), age(date), safe(s.Path))
	var rows [][]string
	for _, n := range s.Nodes {
		var gpus []string
		for _, gpu := range n.GPUs() {
			gpus = append(gpus, prose.Number(gpu.Count)+" "+cmp.Or(gpu.Model, gpu.Device))
		}
		rows = append(rows, []string{
			n.Name, strconv.Itoa(n.Number()), unlessZero(n.Down), prose.Number(n.CPUs), prose.Number(math.Floor(float64(n.Memory)*10) / 10),
			strings.Join(gpus, ", "), strings.Join(n.Partitions, ","), strings.Join(n.Features, ","), strings.Join(n.Taints, ","),
		})
	}
	p.section([]string{"NODES LIKE", ">COUNT", ">DOWN", ">CPUS", ">GIB", "GPUS", "PARTITIONS", "FEATURES", "TAINTS"}, rows)
	if s.Engine == job.Slurm {
		p.slurm(s.Slurm)
	} else {
		p.namespace(s.Kubernetes)
	}
	p.list("Could not be read", s.Unknown)
}

func (p *Printer) fact(name, value string) {
	if value != "" {
		p.Sayf("%s: %s", name, safe(value))
	}
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func (p *Printer) namespace(k account.Kubernetes) {
	var quotas, ranges [][]string
	for _, q := range k.Quotas {
		for _, key := range slices.Sorted(maps.Keys(q.Hard)) {
			quotas = append(quotas, []string{q.Name, key, quantity(key, float64(q.Hard[key])), quantity(key, float64(q.Used[key])), strings.Join(q.Scopes, ", ")})
		}
	}
	for _, r := range k.LimitRanges {
		ranges = append(ranges, []string{r.Name, r.Type, amounts(r.Min), amounts(r.Max), amounts(r.Default)})
	}
	p.section([]string{"QUOTA", "RESOURCE", ">LIMIT", ">USED", "SCOPES"}, quotas)
	p.section([]string{"LIMIT RANGE", "FOR EACH", "MIN", "MAX", "DEFAULT"}, ranges)
	p.Printf("\n")
	p.fact("namespace", k.Namespace)
	p.fact("autoscaler", cmp.Or(k.Autoscaler, "none"))
	p.fact("queues", strings.Join(k.Queues, ", "))
	p.fact("claims", strings.Join(slices.Sorted(maps.Keys(k.Claims)), ", "))
	p.fact("you may not", strings.Join(k.Denied, ", "))
}

func quantity(key string, n float64) string {
	switch {
	case key == "mem":
		return prose.Number(n) + "G"
	case strings.HasSuffix(key, "memory") || strings.HasSuffix(key, "storage"):
		return prose.Number(n/(1<<30)) + "Gi"
	}
	return prose.Number(n)
}

func amounts[N ~float64](all map[string]N) string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(all)) {
		parts = append(parts, key+"="+quantity(key, float64(all[key])))
	}
	return strings.Join(parts, ",")
}

func timeLimit(m account.Minutes) string {
	if m == 0 {
		return ""
	}
	return prose.Duration(time.Duration(float64(m) * float64(time.Minute)))
}

func (p *Printer) slurm(s account.Slurm) {
	var partitions, limits [][]string
	for _, q := range s.Partitions {
		state := cmp.Or(strings.ToLower(q.State), "up") + map[bool]string{true: ", default"}[q.Default] + map[bool]string{true: ", closed to you"}[q.Closed]
		partitions = append(partitions, []string{q.Name, state, timeLimit(q.MaxTime), timeLimit(q.DefaultTime), unlessZero(int(q.DefaultMemoryPerCPU * 1024)), unlessZero(q.MaxNodes), strings.Join(q.Accounts, ","), strings.Join(q.AllowQOS, ",")})
	}
	add := func(name, qos string, l account.Limits) {
		limits = append(limits, []string{name, qos, timeLimit(l.MaxTime), amounts(l.PerJob), amounts(l.PerUser), amounts(l.Total), unlessZero(l.MaxQueued)})
	}
	for _, a := range s.Associations {
		add(strings.TrimSpace("account "+a.Account+" "+a.Partition), strings.Join(a.QOS, ","), a.Limits)
	}
	for _, q := range s.QOS {
		add("QOS "+q.Name, "", q.Limits)
	}
	p.section([]string{"PARTITION", "STATE", ">MAX TIME", ">DEFAULT TIME", ">MIB/CPU", ">MAX NODES", "ACCOUNTS", "QOS"}, partitions)
	p.section([]string{"LIMITS OF", "QOS", ">MAX TIME", "EACH JOB", "EACH USER", "IN ALL", ">QUEUED"}, limits)
	if p.Printf("\n"); s.MaxArraySize != nil {
		p.fact("MaxArraySize", strconv.Itoa(*s.MaxArraySize))
	}
	p.fact("containers", s.Containers)
	p.fact("submit plugins", strings.Join(s.Plugins, ", "))
}

// seats writes the placements on a cluster.
func (p *Printer) seats(plan preflight.Plan) {
	var rows [][]string
	for rank, placement := range plan.Placements {
		for _, j := range placement.Jobs {
			row := []string{strconv.Itoa(rank + 1), j.Name, j.Partition, j.Machine, "", accelerators(j.Accelerator, j.Count), strconv.Itoa(j.TasksAtOnce), ""}
			if j.VCPUs > 0 {
				row[4] = fmt.Sprintf("%s/%s", prose.Number(j.VCPUs), prose.Number(j.MemoryGiB))
			}
			if *j.MachineHourlyUSD > 0 {
				row[7] = price(j.MachineHourlyUSD, false)
			}
			rows = append(rows, row)
		}
	}
	p.table([]string{">#", "JOB", "PARTITION", "FITS ON", "CPU/GIB?", "GPU", ">AT ONCE", ">$/HOUR"}, rows)
	p.more(plan)
}
