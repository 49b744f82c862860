package plan

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Lack is why no node of a cluster can hold a task.
type Lack uint8

// The lacks, in the order in which nodes are tested.
const (
	NoLack Lack = iota
	NoNodes
	NoModel
	NoLabels
	FewGPUs
	FewDevices
	SmallCPUs
	SmallMemory
	SmallDisk
	Tainted
	FewNodes
	FewInAll // for the processes or the GPUs that Slurm spreads
)

// slack keeps a sum of fractions from passing a limit that it only meets.
const slack = 1e-9

// sift keeps the nodes that can hold a task, or else those that came nearest.
func (f *Fit) sift(nodes []account.Node, hasModel, hasLabels func(account.Node) bool) {
	d := f.Demand
	within := func(need, has float64) bool { return has == 0 || need <= has+slack }
	tests := []func(account.Node) bool{
		NoNodes: func(account.Node) bool { return true }, NoModel: hasModel, NoLabels: hasLabels,
		FewGPUs: func(n account.Node) bool { return d.GPUs <= f.GPUsOf(n.Room) },
		FewDevices: func(n account.Node) bool {
			for name, need := range d.Devices {
				if need.V > Devices(n.Room, name) {
					return false
				}
			}
			return true
		},
		SmallCPUs:   func(n account.Node) bool { return within(d.CPUs, n.CPUs) },
		SmallMemory: func(n account.Node) bool { return within(d.MemoryGiB, float64(n.Memory)) },
		SmallDisk:   func(n account.Node) bool { return within(d.DiskGiB, float64(n.Disk)) },
		Tainted:     func(n account.Node) bool { return len(f.Untolerated(n)) == 0 },
	}
	f.Nodes = nodes
	for lack := NoNodes; lack <= Tainted; lack++ {
		kept := slices.DeleteFunc(slices.Clone(f.Nodes), func(n account.Node) bool { return !tests[lack](n) })
		if len(kept) == 0 {
			f.Lack = lack
			return
		}
		f.Nodes = kept
	}
	if f.Places() < float64(d.Nodes) {
		f.Lack = FewNodes
	}
}

// Places returns how many of a task's nodes the cluster has room for. Pods may share a node, and Slurm's nodes are its own.
func (f Fit) Places() (places float64) {
	for _, n := range f.Nodes {
		if f.Job.Engine == job.Slurm {
			places += float64(n.Number())
		} else {
			places += float64(n.Number()) * f.times(n.Room, n)
		}
	}
	return places
}

func (f Fit) leastNodes() int {
	if f.Job.Engine == job.Slurm {
		return f.Demand.Nodes
	}
	return 1
}

// times returns how often the demand goes into some of a node's room.
func (f Fit) times(room account.Room, of account.Node) float64 {
	d, times := f.Demand, math.Inf(1)
	fit := func(need, has float64, known bool) {
		if need > 0 && known {
			times = min(times, math.Floor(has/need+slack))
		}
	}
	if f.Job.Engine == job.Slurm {
		d.CPUs = max(d.CPUs, 1)
	}
	fit(d.CPUs, room.CPUs, of.CPUs > 0)
	fit(d.MemoryGiB, float64(room.Memory), of.Memory > 0)
	fit(d.DiskGiB, float64(room.Disk), of.Disk > 0)
	fit(d.GPUs, f.GPUsOf(room), true)
	for name, need := range d.Devices {
		fit(need.V, Devices(room, name), true)
	}
	return times
}

// Devices counts those of a name. A GRES without a type takes in every type.
func Devices(room account.Room, name string) (count float64) {
	for device, n := range room.Devices {
		if device == name || strings.HasPrefix(device, name+":") {
			count += n
		}
	}
	return count
}

// GPUsOf counts those that the seat asks for.
func (f Fit) GPUsOf(room account.Room) float64 {
	if f.Job.Engine == job.Slurm {
		return Devices(room, strings.TrimSuffix("gpu:"+f.Seat.GPU, ":"))
	}
	return room.Devices[f.Seat.GPU]
}

// Untolerated returns the taints that keep the pod off a node.
func (f Fit) Untolerated(n account.Node) []string {
	// Kueue adds the tolerations of the flavour that it assigns.
	if pod := f.Job.Cluster.Pod; f.Job.Cluster.Queue.Given() || pod != nil && pod.Amended {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(n.Taints), func(taint string) bool {
		taint, _, _ = strings.Cut(taint, ":")
		key, value, _ := strings.Cut(taint, "=")
		// Most clusters that taint nodes for a device also add the toleration to the pods that ask for it.
		return f.Demand.Devices[key].Given() || slices.ContainsFunc(f.Demand.Tolerations, func(t job.Toleration) bool {
			return t.Key == "" || t.Key == key && t.Value.Or(value) == value
		})
	})
}

// Meets reports whether any of the nodes that n stands for may pass a test.
func Meets(n account.Node, r job.Requirement) bool {
	values := n.Values(r.Key)
	_, always := n.Labels[r.Key]
	switch r.Operator {
	case "In":
		return slices.ContainsFunc(values, func(value string) bool { return slices.Contains(r.Values, value) })
	case "NotIn":
		return !always || !slices.Contains(r.Values, values[0])
	case "Exists":
		return len(values) > 0
	case "DoesNotExist":
		return !always
	case "Gt", "Lt":
		bound, _ := strconv.Atoi(strings.Join(r.Values, ""))
		return slices.ContainsFunc(values, func(value string) bool {
			n, err := strconv.Atoi(value)
			return err == nil && n != bound && n > bound == (r.Operator == "Gt")
		})
	}
	return true
}

func (d Demand) selects(n account.Node) bool {
	meetsAll := func(all []job.Requirement) bool {
		return !slices.ContainsFunc(all, func(r job.Requirement) bool { return !Meets(n, r) })
	}
	return meetsAll(d.Selector) && (len(d.Terms) == 0 || slices.ContainsFunc(d.Terms, meetsAll))
}
