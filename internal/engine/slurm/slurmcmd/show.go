package slurmcmd

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// record is one thing that scontrol shows. A value that says "nothing" or "no limit" is left out.
type record map[string]string

func (r record) set(key, value string) {
	if _, seen := r[key]; !seen && !slices.Contains([]string{"(null)", "N/A", "NONE", "none", "UNLIMITED", ""}, value) {
		r[key] = value
	}
}

func (r record) list(key string) []string {
	if r[key] == "" || r[key] == "ALL" {
		return nil
	}
	return strings.Split(r[key], ",")
}

func (r record) number(key string) float64 {
	n, _ := strconv.ParseFloat(r[key], 64)
	return n
}

func (r record) memory(key string) cluster.GiB { return cluster.GiB(r.number(key) / 1024) }

func minutes(text string) slurmcheck.Minutes {
	d, _ := slurmcheck.ParseTime(text)
	return slurmcheck.Minutes(d.Minutes())
}

func parseConfig(text string) record {
	r := record{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(line, "=")
		r.set(strings.TrimSpace(key), strings.TrimSpace(value))
	}
	return r
}

// records reads the lines that start with a key. Free text, such as a node's reason, comes after all that is read.
func records(text, key string) (all []record) {
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, key+"=") {
			continue
		}
		r := record{}
		for word := range strings.FieldsSeq(line) {
			name, value, _ := strings.Cut(word, "=")
			if name == "Reason" || name == "Comment" {
				break
			}
			r.set(name, value)
		}
		all = append(all, r)
	}
	return all
}

// parsePartitions takes no groups for a user whom none are closed to.
func parsePartitions(text string, config record, groups []string) (all []slurmcheck.Partition) {
	for _, r := range records(text, "PartitionName") {
		allowed := r.list("AllowGroups")
		isMember := allowed == nil || slices.ContainsFunc(groups, func(g string) bool { return slices.Contains(allowed, g) })
		p := slurmcheck.Partition{
			Name: r["PartitionName"], Default: r["Default"] == "YES", State: strings.TrimSuffix(r["State"], "UP"), QOS: r["QoS"],
			Closed:  len(groups) > 0 && (r["RootOnly"] == "YES" || !isMember),
			MaxTime: minutes(r["MaxTime"]), DefaultTime: minutes(r["DefaultTime"]),
			MinNodes: int(r.number("MinNodes")), MaxNodes: int(r.number("MaxNodes")),
			MaxCPUs: r.number("MaxCPUsPerNode"), MaxMemory: r.memory("MaxMemPerNode"), DefaultMemoryPerCPU: r.memory("DefMemPerCPU"),
			Accounts: r.list("AllowAccounts"), DenyAccounts: r.list("DenyAccounts"), AllowQOS: r.list("AllowQos"), DenyQOS: r.list("DenyQos"),
		}
		if r["MaxMemPerCPU"] == "" {
			p.MaxMemory = cmp.Or(p.MaxMemory, config.memory("MaxMemPerNode"))
		}
		if r["DefMemPerNode"] == "" {
			p.DefaultMemoryPerCPU = cmp.Or(p.DefaultMemoryPerCPU, config.memory("DefMemPerCPU"))
		}
		all = append(all, p)
	}
	return all
}

// parseNodes returns nil for none, which is what a cluster shows that keeps its nodes private.
func parseNodes(text string) []cluster.Node {
	var nodes []cluster.Node
	for _, r := range records(text, "NodeName") {
		n := cluster.Node{Name: r["NodeName"], Partitions: r.list("Partitions"), Capacity: cluster.Capacity{
			CPUs: cmp.Or(r.number("CPUEfctv"), r.number("CPUTot")), Memory: r.memory("RealMemory"),
			Devices: parseGRES(r["Gres"]),
		}}
		n.Features = append(r.list("AvailableFeatures"), r.list("Features")...)
		if n.Partitions == nil {
			continue
		}
		if isDown(r["State"]) {
			n.Down = 1
		} else {
			n.Free = &cluster.Capacity{CPUs: n.CPUs - r.number("CPUAlloc"), Memory: n.Memory - r.memory("AllocMem"), Devices: map[string]float64{}}
			used := parseGRES(r["GresUsed"])
			for name, count := range n.Devices {
				n.Free.Devices[name] = count - used[name]
			}
		}
		if arch := strings.NewReplacer("x86_64", "amd64", "aarch64", "arm64").Replace(r["Arch"]); arch != "" {
			n.Labels = map[string]string{cluster.ArchLabel: arch}
		}
		nodes = append(nodes, n)
	}
	return cluster.Grouped(nodes, func(n cluster.Node) string { return fmt.Sprint(n.Capacity, n.Partitions, n.Features, n.Labels) })
}

// isDown is false for a node that is only powered down, as Slurm starts it for a job.
func isDown(state string) bool {
	down := strings.Fields("DOWN DRAIN DRAINED DRAINING FAIL FUTURE MAINT MAINTENANCE INVALID_REG")
	return slices.ContainsFunc(strings.Split(state, "+"), func(flag string) bool {
		return slices.Contains(down, strings.TrimRight(flag, "*~#!%$@^-"))
	})
}

var aside = lazyregexp.New(`\([^)]*\)`)

// parseGRES reads NAME[:TYPE][:no_consume][:COUNT][(ASIDE)], with commas.
func parseGRES(text string) (all map[string]float64) {
	for entry := range strings.FieldsFuncSeq(aside().ReplaceAllString(text, ""), func(r rune) bool { return r == ',' }) {
		parts := slices.DeleteFunc(strings.Split(entry, ":"), func(part string) bool { return part == "no_consume" || part == "" })
		parts, count := slurmcheck.CutCount(parts)
		if all == nil {
			all = map[string]float64{}
		}
		all[strings.Join(parts, ":")] += count
	}
	return all
}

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
			DefaultQOS: r["DefaultQOS"], TRESLimits: r.limits(enforced),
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
		all = append(all, slurmcheck.QOS{Name: r["Name"], Flags: r.list("Flags"), TRESLimits: r.limits(enforced)})
	}
	return all
}

func (r record) limits(enforced []string) slurmcheck.TRESLimits {
	if !slices.Contains(enforced, "limits") {
		return slurmcheck.TRESLimits{}
	}
	return slurmcheck.TRESLimits{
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
