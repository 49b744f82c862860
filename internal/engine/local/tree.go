package local

import (
	"os"
	"slices"

	"github.com/gonogo-run/gonogo/internal/engine"
)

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
}

// tree returns an attempt's processes: its wrapper, those marked or recorded as its own,
// and whatever descends from one of them or is in a session that one of them leads.
func (r record) tree(all []process, handle engine.Handle) []process {
	var tree []process
	in := map[int]bool{}
	belongs := func(p process) bool {
		return in[p.parent] || in[p.session] || r.held && p.pid == r.pid || p.mark == string(handle) || slices.Contains(r.members, p.identity)
	}
	for grown := true; grown; {
		grown = false
		for _, p := range all {
			if !in[p.pid] && p.pid != os.Getpid() && belongs(p) {
				in[p.pid], tree, grown = true, append(tree, p), true
			}
		}
	}
	return tree
}
