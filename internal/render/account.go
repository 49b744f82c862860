package render

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/preflight"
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
	p.Sayf("%s, read %s%s", safe(what), age(used.Date), stale)
}

func counted[T any](items *[]T, noun string) string {
	if items == nil {
		return "not known"
	}
	return prose.Count(len(*items), noun)
}

// Pulled writes how much is known of a project, and why not the rest.
func (p *Printer) Pulled(s snapshot.Snapshot) {
	date, _ := time.Parse(time.RFC3339, s.Date)
	p.Sayf("%s %s, read %s, is in %s", p.paint(bold, "Project"), safe(s.Project), age(date), safe(s.Path))
	billing := "not known"
	if s.Billing != nil {
		billing = map[bool]string{true: "on", false: "off"}[*s.Billing]
	}
	p.Printf("  billing: %s\n  APIs: %s\n  permissions: %s\n", billing, counted(s.APIs, "enabled API"), counted(s.Permissions, "permission"))
	p.Printf("  service accounts: %s\n  subnets: %s\n", counted(s.ServiceAccounts, "account"), counted(s.Subnets, "subnet"))
	p.Sayf("  quotas: %s", counted(&s.Quotas, "limit"))
	for _, name := range slices.Sorted(maps.Keys(s.Policies)) {
		policy := s.Policies[name]
		if policy.DenyAll {
			policy.Denied = []string{"all"}
		}
		p.Sayf("  policy %s: allows %s; denies %s", safe(name), safe(cmp.Or(prose.And(policy.Allowed), "the rest")), safe(cmp.Or(prose.And(policy.Denied), "the rest")))
	}
	p.list("Could not be read", s.Unknown)
}

// Account writes a project with its subnets and its quotas. Regions that stand alike share a row.
func (p *Printer) Account(s snapshot.Snapshot) {
	p.Pulled(s)
	if s.Subnets != nil {
		p.byRegion([]string{"SUBNET", "NETWORK", "GOOGLE ACCESS", "REGIONS"}, len(*s.Subnets), func(i int) ([]string, string) {
			subnet := (*s.Subnets)[i]
			return []string{subnet.Name, subnet.Network, map[bool]string{true: "private", false: "by address"}[subnet.PrivateAccess]}, subnet.Region
		})
	}
	p.byRegion([]string{"QUOTA", ">LIMIT", ">USED", "REGIONS"}, len(s.Quotas), func(i int) ([]string, string) {
		return quotaCells(s.Quotas[i]), cmp.Or(s.Quotas[i].Region, "all")
	})
}

func quotaCells(q account.Quota) []string {
	cells := []string{strings.TrimSpace(strings.TrimPrefix(q.Metric, catalog.VertexMetricPrefix) + " " + q.Family), prose.Number(q.Limit), "?"}
	if q.Limit < 0 {
		cells[1] = "none"
	}
	if q.Usage != nil {
		cells[2] = prose.Number(*q.Usage)
	}
	return cells
}

func (p *Printer) byRegion(head []string, n int, entry func(int) (cells []string, region string)) {
	var rows [][]string
	regions := map[string][]string{}
	for i := range n {
		cells, region := entry(i)
		key := strings.Join(cells, " ")
		if regions[key] = append(regions[key], region); len(regions[key]) == 1 {
			rows = append(rows, cells)
		}
	}
	for i, row := range rows {
		rows[i] = append(row, prose.Some(regions[strings.Join(row, " ")], 3))
	}
	p.section(head, rows)
}

// Increases writes each request for quota, and how it stands.
func (p *Printer) Increases(all preflight.Increases) {
	if len(all.Requests) == 0 {
		p.Sayf("No known quota of %s holds the job back, so there is nothing to ask for.", safe(all.Project))
	}
	for _, i := range all.Requests {
		p.Sayf("%s: %s in %s, from %s to %s", p.paint(bold, string(i.State)), i.Metric, cmp.Or(i.Region, "all regions"), prose.Number(i.Limit), prose.Number(i.Wanted))
		if i.Detail != "" {
			p.Sayf("  %s", safe(i.Detail))
		}
	}
}

// Checkup writes each engine's state, and its gaps with their commands.
func (p *Printer) Checkup(up doctor.Checkup) {
	if up.Project != "" {
		p.Sayf("Project %s", safe(up.Project))
	}
	colours := map[engine.Readiness]style{engine.Ready: green, engine.Limited: yellow, engine.Uncertain: yellow, engine.Missing: red}
	for _, e := range up.Engines {
		p.Sayf("%s: %s", e.Engine, p.paint(colours[e.State], strings.ReplaceAll(string(e.State), "-", " ")))
		for _, need := range e.Needs {
			if need.State != engine.Ready {
				p.Sayf("  %s: %s", need.Name, safe(cmp.Or(need.Detail, "it could not be read")))
			}
			if need.Command != "" {
				p.Printf("    %s\n", p.paint(cyan, safe(need.Command)))
			}
		}
	}
}
