package render

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

// Cluster writes what is known of one, and why not the rest.
func (p *Printer) Cluster(s snapshot.ClusterSnapshot) {
	c := s.About()
	date, _ := time.Parse(time.RFC3339, c.Date)
	p.Sayf("%s %s (%s %s), read %s, is in %s", p.paint(bold, "Cluster"), safe(c.Name), c.Engine, safe(c.Version), age(date), safe(s.Path))
	var rows [][]string
	for _, n := range c.Nodes {
		var gpus []string
		for _, gpu := range cluster.GPUs(n) {
			gpus = append(gpus, prose.Number(gpu.Count)+" "+cmp.Or(gpu.Model, gpu.Device))
		}
		var down string
		if n.Down > 0 {
			down = strconv.Itoa(n.Down)
		}
		rows = append(rows, []string{
			n.Name, strconv.Itoa(n.Number()), down, prose.Number(n.CPUs), prose.Number(math.Floor(float64(n.Memory)*10) / 10),
			strings.Join(gpus, ", "), strings.Join(n.Partitions, ","), strings.Join(n.Features, ","), strings.Join(n.Taints, ","),
		})
	}
	p.section([]string{"NODES LIKE", ">COUNT", ">DOWN", ">CPUS", ">GIB", "GPUS", "PARTITIONS", "FEATURES", "TAINTS"}, rows)
	summary := s.Summary()
	for _, table := range summary.Tables {
		p.section(table.Headings, table.Rows)
	}
	p.Printf("\n")
	for _, fact := range summary.Facts {
		if name, value := fact[0], fact[1]; value != "" {
			p.Sayf("%s: %s", name, safe(value))
		}
	}
	p.list("Could not be read", c.Unknown)
}

func (p *Printer) clusterPlacements(plan preflight.Plan) {
	var rows [][]string
	for rank, placement := range plan.Placements {
		for _, j := range placement.Jobs {
			name, gpus := strings.TrimSuffix(j.Name+"/"+j.Pool, "/"), accelerators(j.Accelerator, j.Count)
			row := []string{strconv.Itoa(rank + 1), name, j.Partition, j.Machine, "", gpus, strconv.Itoa(j.TasksAtOnce), ""}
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
