// Package slurmcheck is what is known of a Slurm cluster, and the rules that hold jobs to it. It does no I/O.
package slurmcheck

import (
	"cmp"
	"errors"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/unit"
)

// Name is the engine's.
const Name job.Engine = "slurm"

// NoContainers stands where neither Apptainer nor Singularity is installed.
const NoContainers = "none"

// Facts are of a cluster as it is for one user. They implement cluster.Cluster. A limit of zero is none.
type Facts struct {
	cluster.Info
	Partitions []Partition `json:"partitions,omitzero"`
	// MaxArraySize is above every index, and is 0 where arrays are switched off.
	MaxArraySize  *int `json:"max_array_size,omitzero"`
	MaxArrayTasks int  `json:"max_array_tasks,omitzero"`
	MaxJobCount   int  `json:"max_job_count,omitzero"`
	// EnforcePartLimits is ALL, ANY or NO. With ALL, a job must suit every partition that it names.
	EnforcePartLimits string `json:"enforce_part_limits,omitzero"`
	// SharesMemory means that jobs do not use up a node's memory.
	SharesMemory bool `json:"shares_memory,omitzero"`
	// Plugins may change a job as it is submitted.
	Plugins    []string `json:"submit_plugins,omitzero"`
	Containers string   `json:"containers,omitzero"`

	// Associations and QOS are nil too where the cluster does not enforce them.
	Associations []Association `json:"associations,omitzero"`
	QOS          []QOS         `json:"qos,omitzero"`
}

// Partition admits all but the denied where its list of accounts or of QOS is nil.
type Partition struct {
	Name    string `json:"name"`
	Default bool   `json:"default,omitzero"`
	// State is "" for one that is up.
	State string `json:"state,omitzero"`
	// Closed means that the user is in none of its groups.
	Closed bool `json:"closed,omitzero"`

	MaxTime     Minutes `json:"max_time,omitzero"`
	DefaultTime Minutes `json:"default_time,omitzero"`
	MinNodes    int     `json:"min_nodes,omitzero"`
	MaxNodes    int     `json:"max_nodes,omitzero"`
	// These are for each node.
	MaxCPUs   float64     `json:"max_cpus,omitzero"`
	MaxMemory cluster.GiB `json:"max_memory,omitzero"`

	DefaultMemoryPerCPU cluster.GiB `json:"default_memory_per_cpu,omitzero"`

	Accounts     []string `json:"allow_accounts,omitzero"`
	DenyAccounts []string `json:"deny_accounts,omitzero"`
	AllowQOS     []string `json:"allow_qos,omitzero"`
	DenyQOS      []string `json:"deny_qos,omitzero"`
	// QOS lends its limits to every job here.
	QOS string `json:"qos,omitzero"`
}

// TRESLimits are those of a QOS or an association. The maps are by TRES: cpu, mem in GiB, node, gres/gpu, gres/gpu:TYPE.
type TRESLimits struct {
	MaxTime    Minutes            `json:"max_time,omitzero"`
	PerJob     map[string]float64 `json:"per_job,omitzero"`
	PerNode    map[string]float64 `json:"per_node,omitzero"`
	PerUser    map[string]float64 `json:"per_user,omitzero"`
	PerAccount map[string]float64 `json:"per_account,omitzero"`
	Total      map[string]float64 `json:"total,omitzero"`
	MinPerJob  map[string]float64 `json:"min_per_job,omitzero"`
	MaxRunning int                `json:"max_running,omitzero"`
	MaxQueued  int                `json:"max_queued,omitzero"`
}

// Association lets the user charge an account, in one partition or in all.
type Association struct {
	Account    string   `json:"account"`
	Partition  string   `json:"partition,omitzero"`
	Default    bool     `json:"default,omitzero"`
	QOS        []string `json:"qos,omitzero"`
	DefaultQOS string   `json:"default_qos,omitzero"`
	TRESLimits
}

// QOS is a quality of service. Some of its flags lift a partition's limits.
type QOS struct {
	Name  string   `json:"name"`
	Flags []string `json:"flags,omitzero"`
	TRESLimits
}

// Minutes may be written as Slurm or a job file writes a time.
type Minutes float64

// Parse implements cluster.Notation.
func (Minutes) Parse(text string) (float64, error) {
	d, err := ParseTime(text)
	if err != nil {
		d, err = unit.Duration(text)
	}
	return d.Minutes(), err
}

func (m Minutes) text() string {
	if m == 0 {
		return ""
	}
	return cluster.Time.Amount(float64(m))
}

// partition returns the one of that name, the default one for "", or nil.
func (c *Facts) partition(name string) *Partition {
	return first(c.Partitions, func(p Partition) bool { return p.Name == name || name == "" && p.Default })
}

// association returns the user's for an account, or for the default one for "". One for the partition comes before one for all.
func (c *Facts) association(account, partition string) *Association {
	in := func(where string) *Association {
		return first(c.Associations, func(a Association) bool {
			isDefault := a.Default || len(c.Associations) == 1
			return a.Partition == where && (strings.EqualFold(a.Account, account) || account == "" && isDefault)
		})
	}
	return cmp.Or(in(partition), in(""))
}

// qos returns the one of that name, or nil.
func (c *Facts) qos(name string) *QOS {
	return first(c.QOS, func(q QOS) bool { return strings.EqualFold(q.Name, name) })
}

// has reports whether a QOS, which may be nil, has a flag.
func (q *QOS) has(flag string) bool { return q != nil && among(q.Flags, flag) }

// among ignores letter case, as Slurm's accounting does.
func among(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func first[T any](items []T, is func(T) bool) *T {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return &items[i]
	}
	return nil
}

// In implements cluster.Cluster. Slurm has no namespaces.
func (c *Facts) In(string) cluster.Cluster { return c }

// Gaps implements cluster.Cluster.
func (c *Facts) Gaps(fit cluster.JobFit) (gaps []cluster.Gap) {
	if c.Known() && c.Partitions == nil {
		gaps = append(gaps, c.Missing("limit", "the partitions"))
	}
	if c.Associations == nil && len(c.Unknown) > 0 {
		gaps = append(gaps, c.Missing("quota", "the limits of accounts and QOS"))
	}
	if script := fit.Job.Cluster.Allocation; script != nil && script.Heterogeneous {
		const reason = "the later parts of a heterogeneous job; `gonogo check --live` asks sbatch about them"
		gaps = append(gaps, cluster.Gap{Area: "fit", Reason: reason})
	}
	return gaps
}

// Summary implements cluster.Cluster.
func (c *Facts) Summary() cluster.Summary {
	partitions := cluster.SummaryTable{
		Headings: []string{"PARTITION", "STATE", ">MAX TIME", ">DEFAULT TIME", ">MIB/CPU", ">MAX NODES", "ACCOUNTS", "QOS"},
	}
	for _, p := range c.Partitions {
		state := cmp.Or(strings.ToLower(p.State), "up")
		if p.Default {
			state += ", default"
		}
		if p.Closed {
			state += ", closed to you"
		}
		partitions.Rows = append(partitions.Rows, []string{
			p.Name, state, p.MaxTime.text(), p.DefaultTime.text(), unlessZero(int(p.DefaultMemoryPerCPU * 1024)), unlessZero(p.MaxNodes),
			strings.Join(p.Accounts, ","), strings.Join(p.AllowQOS, ","),
		})
	}
	limits := cluster.SummaryTable{Headings: []string{"LIMITS OF", "QOS", ">MAX TIME", "EACH JOB", "EACH USER", "IN ALL", ">QUEUED"}}
	for _, a := range c.Associations {
		limits.Rows = append(limits.Rows, a.row(strings.TrimSpace("account "+a.Account+" "+a.Partition), a.QOS))
	}
	for _, q := range c.QOS {
		limits.Rows = append(limits.Rows, q.row("QOS "+q.Name, nil))
	}
	var arraySize string
	if c.MaxArraySize != nil {
		arraySize = strconv.Itoa(*c.MaxArraySize)
	}
	return cluster.Summary{
		Tables: []cluster.SummaryTable{partitions, limits},
		Facts:  [][2]string{{"MaxArraySize", arraySize}, {"containers", c.Containers}, {"submit plugins", strings.Join(c.Plugins, ", ")}},
	}
}

func (l TRESLimits) row(owner string, qos []string) []string {
	return []string{
		owner, strings.Join(qos, ","), l.MaxTime.text(), amounts(l.PerJob), amounts(l.PerUser), amounts(l.Total), unlessZero(l.MaxQueued),
	}
}

func amounts(tres map[string]float64) string {
	keys, units := slices.Sorted(maps.Keys(tres)), map[string]string{"mem": "G"}
	return strings.Join(prose.Names(keys, func(key string) string { return key + "=" + prose.Number(tres[key]) + units[key] }), ",")
}

func unlessZero(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

// ParseTime reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Zero is no limit.
func ParseTime(text string) (time.Duration, error) {
	if slices.Contains([]string{"-1", "INFINITE", "UNLIMITED"}, strings.ToUpper(text)) {
		return 0, nil
	}
	const day = 24 * time.Hour
	days, clock, hasDays := strings.Cut(text, "-")
	parts := strings.Split(text, ":")
	units := []time.Duration{time.Minute, time.Second}
	if hasDays {
		parts = append([]string{days}, strings.Split(clock, ":")...)
		units = []time.Duration{day, time.Hour, time.Minute, time.Second}
	} else if len(parts) == 3 {
		units = []time.Duration{time.Hour, time.Minute, time.Second}
	}
	var total float64
	for i, part := range parts {
		n, err := strconv.ParseUint("0"+part, 10, 32)
		if err != nil || i >= len(units) || parts[0] == "" {
			return 0, errors.New("MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS:MINUTES:SECONDS")
		}
		total += float64(n) * float64(units[i])
	}
	return time.Duration(min(total, math.MaxInt64/2)), nil
}

// ParseGiB reads a whole number with K, M, G or T, and takes a bare one for MiB.
func ParseGiB(text string) (float64, error) {
	text = strings.ToUpper(text)
	digits := strings.TrimRight(text, "KMGTB")
	suffix := cmp.Or(text[len(digits):], "M")
	power := slices.Index([]string{"K", "M", "G", "T"}, strings.TrimSuffix(suffix, "B"))
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || power < 0 {
		return 0, errors.New("a whole number with K, M, G or T")
	}
	return float64(n) * math.Pow(1024, float64(power-2)), nil
}

// ParseCount reads a whole number, in which K, M, G and T are powers of 1024.
func ParseCount(text string) (float64, error) {
	if n, err := strconv.ParseUint(text, 10, 63); err == nil {
		return float64(n), nil
	}
	gib, err := ParseGiB(text)
	if err != nil {
		return 0, errors.New("a whole number")
	}
	return gib * (1 << 30), nil
}

// CutCount takes the count off the parts of a GRES. It is 1 where they end in none.
func CutCount(parts []string) (name []string, count float64) {
	if last := len(parts) - 1; last > 0 {
		if n, err := ParseCount(parts[last]); err == nil {
			return parts[:last], n
		}
	}
	return parts, 1
}
