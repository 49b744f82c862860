package task

import (
	"hash/fnv"
	"os"
	"runtime"
	"slices"
	"strconv"

	"github.com/gonogo-run/gonogo/internal/engine"
)

// SuperviseCommand is the first argument of a supervisor in the background. Its run goes on, even if a task has started it.
const SuperviseCommand = "supervise"

// identity tells a process from a later one with the same id.
type identity struct {
	pid   int
	start string
}

// process is a live process of this machine.
type process struct {
	identity
	parent, session int
	mark            string // the value of markVariable, where the system shows it
	tag             uint64 // its soft limit of resident memory in KiB, likewise
	name            string
	isShared        bool // it is a server that other sessions of the user may rely on
	runnable        bool // it is running, or waits for a CPU or a disk
	cpuTicks        int
}

const leastTag = 1 << 50

// tagOf returns a limit of resident memory that is the attempt's own, and far above any machine's.
// Linux does not enforce that limit, and processes inherit it. So it marks even a daemon that has overwritten its environment.
func tagOf(handle engine.Handle) uint64 {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(handle)) // it cannot fail
	return leastTag + hash.Sum64()%leastTag
}

// tagArgument leaves out a container runtime's daemons, which other containers may share, and tasks that a cluster tracks itself.
func (e *Executor) tagArgument(j *engine.TaskSpec, handle engine.Handle) string {
	if runtime.GOOS != "linux" || len(j.Digests) > 0 || e.Node != nil {
		return ""
	}
	return strconv.FormatUint(tagOf(handle), 10)
}

// tree returns an attempt's processes: its wrapper's session, those marked or recorded as its own,
// and whatever descends from one of them or is in a session that one of them leads.
// A mark does not count under a shared server, which has one only because the task was the first to need it.
func (r record) tree(all []process) []process {
	var tree []process
	in, tag := map[int]bool{}, tagOf(r.handle)
	belongs := func(p process) bool {
		isWrappers := r.held && r.pid != 0 && (p.pid == r.pid || p.session == r.pid)
		isMarked := (p.mark == string(r.handle) || p.tag == tag) && !isUnderShared(p, all)
		return in[p.parent] || in[p.session] || isWrappers || isMarked || slices.Contains(r.members, p.identity)
	}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if !in[p.pid] && p.pid != os.Getpid() && belongs(p) {
				in[p.pid] = true
				tree = append(tree, p)
				grown = true
			}
		}
	}
	return tree
}

func isUnderShared(p process, all []process) bool {
	for range all { // the list is not of one moment, so parents could form a ring
		parent := slices.IndexFunc(all, func(other process) bool { return other.pid == p.parent })
		if p.isShared || parent < 0 {
			break
		}
		p = all[parent]
	}
	return p.isShared
}
