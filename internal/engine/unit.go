package engine

import (
	"fmt"
	"strings"
	"time"
)

// UnitID names one of a run's jobs in a service or a cluster, in at most 63 lower-case letters, digits and dashes, with a letter first.
// A run's id ends in its random part, which is kept.
func UnitID(run string, numbers ...int) string {
	const most = 40
	id := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(run))
	if len(id) > most {
		id = id[:most/2] + id[len(id)-most/2:]
	}
	if id == "" || id[0] < 'a' {
		id = "r" + id
	}
	for _, n := range numbers {
		id += fmt.Sprint("-", n)
	}
	return id
}

// Limit returns how long a service may let an attempt run, or zero, and what it means if that stops it. slack is added to a timeout.
func (a Attempt) Limit(slack time.Duration) (time.Duration, Expiry) {
	switch {
	case a.Timeout > 0 && (a.Deadline == 0 || a.Timeout+slack < a.Deadline):
		return a.Timeout + slack, TimedOut
	case a.Leased && a.Deadline > 0:
		return a.Deadline, LeaseEnded
	}
	return a.Deadline, ""
}

// ArraySize returns the most of a job's tasks that go into one array, or 0 where each is sent alone.
func (j *TaskSpec) ArraySize(traits Traits) int {
	switch {
	case j.Array != nil:
		return *j.Array
	case j.Cloud != nil && j.Cloud.Placement.Nodes > 1:
		return 0
	}
	return traits.Array
}
