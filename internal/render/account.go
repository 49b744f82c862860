package render

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/snapshot"
)

func age(date time.Time) string {
	if time.Since(date) < time.Minute {
		return "just now"
	}
	return prose.Duration(time.Since(date)) + " ago"
}

func (p *Printer) accountUsed(used *snapshot.AccountUsed) {
	if used == nil {
		return
	}
	what, pull := "Account: "+used.Project, "gonogo account pull"
	if used.Engine != "" {
		what, pull = "Cluster: "+used.Cluster, pull+" --engine "+string(used.Engine)
	}
	stale := ""
	if time.Since(used.Date) > 24*time.Hour {
		stale = "; `" + pull + "` reads it anew"
	}
	p.Sayf("%s, read %s%s", Safe(what), age(used.Date), stale)
}

// Pulled writes how much is known of an account, and why not the rest.
func (p *Printer) Pulled(s snapshot.Snapshot) {
	d := s.File.Describe()
	date, _ := time.Parse(time.RFC3339, d.Date)
	p.Sayf("%s %s, read %s, is in %s", p.paint(bold, d.Kind), Safe(d.ID), age(date), Safe(s.Path))
	for _, line := range d.Summary {
		p.Sayf("  %s", Safe(line))
	}
	p.list("Could not be read", d.Unknown)
}

// Account writes an account with its tables, such as its quotas.
func (p *Printer) Account(s snapshot.Snapshot) {
	p.Pulled(s)
	for _, table := range s.File.Describe().Tables {
		for i, row := range table.Rows {
			table.Rows[i] = append(row, prose.Some(table.Regions[i], 3))
		}
		p.section(append(table.Head, "REGIONS"), table.Rows)
	}
}

// Increases writes each request for quota, and how it stands.
func (p *Printer) Increases(all cloud.Increases) {
	if len(all.Requests) == 0 {
		p.Sayf("No known quota of %s holds the job back, so there is nothing to ask for.", Safe(all.Project))
	}
	for _, i := range all.Requests {
		p.Sayf("%s: %s in %s, from %s to %s", p.paint(bold, string(i.State)),
			i.Metric, cmp.Or(i.Region, "all regions"), prose.Number(i.Limit), prose.Number(i.Wanted))
		if i.Detail != "" {
			p.Sayf("  %s", Safe(i.Detail))
		}
	}
}

// Checkup writes each engine's state, and its gaps with their commands.
func (p *Printer) Checkup(up doctor.Checkup) {
	if up.Project != "" {
		p.Sayf("Project %s", Safe(up.Project))
	}
	colours := map[engine.Readiness]style{engine.Ready: green, engine.Limited: yellow, engine.Uncertain: yellow, engine.Missing: red}
	for _, e := range up.Engines {
		p.Sayf("%s: %s", e.Engine, p.paint(colours[e.State], strings.ReplaceAll(string(e.State), "-", " ")))
		for _, need := range e.Needs {
			if need.State != engine.Ready {
				p.Sayf("  %s: %s", need.Name, Safe(cmp.Or(need.Detail, "it could not be read")))
			}
			if need.Command != "" {
				p.Printf("    %s\n", p.paint(cyan, Safe(need.Command)))
			}
		}
	}
}

// Cluster writes what is known of one, and why not the rest.
func (p *Printer) Cluster(s snapshot.ClusterSnapshot) {
	c := s.About()
	date, _ := time.Parse(time.RFC3339, c.Date)
	p.Sayf("%s %s (%s %s), read %s, is in %s", p.paint(bold, "Cluster"), Safe(c.Name), c.Engine, Safe(c.Version), age(date), Safe(s.Path))
	var rows [][]string
	for _, n := range c.Nodes {
		var gpus []string
		for _, gpu := range cluster.GPUs(n) {
			gpus = append(gpus, prose.Number(gpu.Count)+" "+cmp.Or(gpu.Model, gpu.Device))
		}
		down := unlessZero(n.Down, strconv.Itoa)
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
			p.Sayf("%s: %s", name, Safe(value))
		}
	}
	p.list("Could not be read", c.Unknown)
}
