package account

import (
	"slices"
	"strings"
)

// NoContainers stands where neither Apptainer nor Singularity is installed.
const NoContainers = "none"

// Slurm is what only a Slurm cluster has. A limit of zero is none.
type Slurm struct {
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
	MaxCPUs   float64 `json:"max_cpus,omitzero"`
	MaxMemory GiB     `json:"max_memory,omitzero"`

	DefaultMemoryPerCPU GiB `json:"default_memory_per_cpu,omitzero"`

	Accounts     []string `json:"allow_accounts,omitzero"`
	DenyAccounts []string `json:"deny_accounts,omitzero"`
	AllowQOS     []string `json:"allow_qos,omitzero"`
	DenyQOS      []string `json:"deny_qos,omitzero"`
	// QOS lends its limits to every job here.
	QOS string `json:"qos,omitzero"`
}

// Limits are those of a QOS or an association. The maps are by TRES: cpu, mem in GiB, node, gres/gpu, gres/gpu:TYPE.
type Limits struct {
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
	Limits
}

// QOS is a quality of service. Some of its flags lift a partition's limits.
type QOS struct {
	Name  string   `json:"name"`
	Flags []string `json:"flags,omitzero"`
	Limits
}

// Partition returns the one of that name, the default one for "", or nil.
func (s Slurm) Partition(name string) *Partition {
	return first(s.Partitions, func(p Partition) bool { return p.Name == name || name == "" && p.Default })
}

// Association returns the user's for an account, or for the default one for "". One for the partition comes before one for all.
func (s Slurm) Association(account, partition string) *Association {
	for _, where := range []string{partition, ""} {
		if a := first(s.Associations, func(a Association) bool {
			return a.Partition == where && (strings.EqualFold(a.Account, account) || account == "" && (a.Default || len(s.Associations) == 1))
		}); a != nil {
			return a
		}
	}
	return nil
}

// FindQOS returns the one of that name, or nil.
func (s Slurm) FindQOS(name string) *QOS {
	return first(s.QOS, func(q QOS) bool { return strings.EqualFold(q.Name, name) })
}

// Has reports whether a QOS, which may be nil, has a flag.
func (q *QOS) Has(flag string) bool { return q != nil && Among(q.Flags, flag) }

// Among ignores letter case, as Slurm's accounting does.
func Among(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func first[T any](items []T, is func(T) bool) *T {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return &items[i]
	}
	return nil
}
