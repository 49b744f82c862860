package job

import (
	"maps"
	"slices"
)

// Job returns the job with that name, or nil.
func (g *Group) Job(name string) *Job {
	if i := slices.IndexFunc(g.Jobs, func(j *Job) bool { return j.Name == name }); i >= 0 {
		return g.Jobs[i]
	}
	return nil
}

// Before returns every job that must end before j starts. It holds j itself if the order has a cycle.
func (g *Group) Before(j *Job) map[*Job]bool {
	before := map[*Job]bool{}
	if len(j.After) == 0 {
		return before
	}
	byName := make(map[string]*Job, len(g.Jobs))
	for _, other := range g.Jobs {
		byName[other.Name] = other
	}
	for queue := []*Job{j}; len(queue) > 0; queue = queue[1:] {
		for _, name := range queue[0].After {
			if earlier := byName[name.V]; earlier != nil && !before[earlier] {
				before[earlier] = true
				queue = append(queue, earlier)
			}
		}
	}
	return before
}

func (g *Group) order() map[*Job]map[*Job]bool {
	before := make(map[*Job]map[*Job]bool, len(g.Jobs))
	for _, j := range g.Jobs {
		before[j] = g.Before(j)
	}
	return before
}

// Waves returns the sets of jobs that are certain to run at once:
// those that wait for the same jobs, with the companions that have started by then.
func (g *Group) Waves() [][]*Job {
	before := g.order()
	var waves [][]*Job
	placed := map[*Job]bool{}
	for _, first := range g.Jobs {
		if placed[first] {
			continue
		}
		var wave []*Job
		for _, j := range g.Jobs {
			together := maps.Equal(before[j], before[first])
			if together || j.Companion && subset(before[j], before[first]) {
				wave = append(wave, j)
			}
			placed[j] = placed[j] || together
		}
		waves = append(waves, wave)
	}
	return waves
}

func subset(part, whole map[*Job]bool) bool {
	for j := range part {
		if !whole[j] {
			return false
		}
	}
	return true
}

// Overlaps returns sets of jobs that may run at once, depending on how long each takes. Every job is in one.
func (g *Group) Overlaps() [][]*Job {
	before := g.order()
	var sets [][]*Job
	for _, first := range g.Jobs {
		if slices.ContainsFunc(sets, func(set []*Job) bool { return slices.Contains(set, first) }) {
			continue
		}
		set := []*Job{first}
		for _, j := range g.Jobs {
			if !slices.ContainsFunc(set, func(other *Job) bool { return j == other || before[j][other] || before[other][j] }) {
				set = append(set, j)
			}
		}
		sets = append(sets, set)
	}
	return sets
}

// JobNames returns the names of the jobs, in the file's order.
func (g *Group) JobNames() []string {
	names := make([]string, len(g.Jobs))
	for i, j := range g.Jobs {
		names[i] = j.Name
	}
	return names
}
