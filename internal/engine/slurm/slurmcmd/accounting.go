package slurmcmd

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const (
	associationColumns = "Account,Partition,QOS,DefaultQOS,MaxWall,MaxTRES,MaxTRESPerNode,GrpTRES,MaxJobs,MaxSubmit"
	qosColumns         = "Name,Flags,MaxWall,MaxTRES,MaxTRESPerNode,GrpTRES,MaxTRESPerUser,MaxTRESPerAccount,MinTRES,MaxJobsPU,MaxSubmitPU"
)

// rows reads what sacctmgr prints for some columns.
func rows(text, columns string) (all []record) {
	names := strings.Split(columns, ",")
	for line := range strings.Lines(text) {
		if cells := strings.Split(strings.TrimSpace(line), "|"); len(cells) == len(names) {
			r := record{}
			for i, cell := range cells {
				if cell != "" {
					r[names[i]] = cell
				}
			}
			all = append(all, r)
		}
	}
	return all
}

// parseAssociations takes the cluster's AccountingStorageEnforce, and keeps only what that makes binding.
func parseAssociations(text, usual string, enforced []string) []slurmcheck.Association {
	all := []slurmcheck.Association{}
	for _, r := range rows(text, associationColumns) {
		a := slurmcheck.Association{
			Account: r["Account"], Partition: r["Partition"], Default: r["Account"] == usual,
			DefaultQOS: r["DefaultQOS"], Limits: r.limits(enforced),
		}
		if slices.Contains(enforced, "qos") {
			a.QOS = r.list("QOS")
		}
		all = append(all, a)
	}
	return all
}

func parseQOS(text string, enforced []string) (all []slurmcheck.QOS) {
	for _, r := range rows(text, qosColumns) {
		all = append(all, slurmcheck.QOS{Name: r["Name"], Flags: r.list("Flags"), Limits: r.limits(enforced)})
	}
	return all
}

func (r record) limits(enforced []string) slurmcheck.Limits {
	if !slices.Contains(enforced, "limits") {
		return slurmcheck.Limits{}
	}
	return slurmcheck.Limits{
		MaxTime: minutes(r["MaxWall"]), PerJob: r.tres("MaxTRES"), PerNode: r.tres("MaxTRESPerNode"), Total: r.tres("GrpTRES"),
		PerUser: r.tres("MaxTRESPerUser"), PerAccount: r.tres("MaxTRESPerAccount"), MinPerJob: r.tres("MinTRES"),
		MaxRunning: int(r.number("MaxJobs") + r.number("MaxJobsPU")), MaxQueued: int(r.number("MaxSubmit") + r.number("MaxSubmitPU")),
	}
}

// tres reads cpu=4,mem=1.50T,gres/gpu=2.
func (r record) tres(key string) (all map[string]float64) {
	for _, entry := range r.list(key) {
		name, text, _ := strings.Cut(entry, "=")
		amount, err := unit.Quantity(strings.NewReplacer("K", "Ki", "M", "Mi", "G", "Gi", "T", "Ti", "P", "Pi").Replace(text))
		if _, bare := strconv.Atoi(text); name == "mem" && bare == nil {
			amount /= 1 << 10
		} else if name == "mem" {
			amount /= 1 << 30
		}
		if all == nil {
			all = map[string]float64{}
		}
		if err == nil {
			all[name] = amount
		}
	}
	return all
}
