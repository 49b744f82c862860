package slurm

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcmd"
	"github.com/gonogo-run/gonogo/internal/engine/spool"
)

// queue is what Slurm last said of a unit.
type queue struct {
	asked   time.Time
	entries map[int]entry // by index
	// silent is since when each attempt has been over for Slurm without its agent having said so.
	silent map[int]time.Time
}

// entry is one of Slurm's jobs, or one task of an array. The zero entry is one that Slurm has forgotten.
type entry struct{ id, state, reason string }

var endStates = strings.Fields("COMPLETED FAILED CANCELLED TIMEOUT OUT_OF_MEMORY NODE_FAIL BOOT_FAIL DEADLINE PREEMPTED")

func (e entry) isLive() bool { return e.state != "" && !slices.Contains(endStates, e.state) }

// askQueue finds units by their names, as squeue fails on an id that it has forgotten.
func askQueue(ctx context.Context, units ...*spool.Unit) (map[string]*queue, error) {
	queues, byName := map[string]*queue{}, map[string]*spool.Unit{}
	var names []string
	for _, u := range units {
		queues[u.ID] = &queue{asked: time.Now(), entries: map[int]entry{}, silent: map[int]time.Time{}}
		byName[u.ID] = u
		names = append(names, u.ID)
	}
	out, err := slurmcmd.Run(ctx, "squeue", "--noheader", "--all", "--array", "--states=all", "--user="+strconv.Itoa(os.Getuid()),
		"--name="+strings.Join(names, ","), "--format=%j|%i|%T|%r")
	for line := range strings.Lines(out) {
		if fields := strings.SplitN(strings.TrimSpace(line), "|", 4); len(fields) == 4 && byName[fields[0]] != nil {
			queues[fields[0]].add(byName[fields[0]], entry{fields[1], fields[2], fields[3]})
		}
	}
	return queues, err
}

func (q *queue) add(u *spool.Unit, e entry) {
	index := u.Attempts[0].Index
	if _, task, inArray := strings.Cut(e.id, "_"); inArray {
		var err error
		if index, err = strconv.Atoi(task); err != nil {
			return // the tasks that were cancelled before they were split off
		}
	}
	if !q.entries[index].isLive() {
		q.entries[index] = e
	}
}

// askAccounting asks the accounting for a job that squeue has forgotten. A cluster may have none.
func askAccounting(ctx context.Context, u *spool.Unit, index int) entry {
	id, _ := spool.Read[string](filepath.Join(u.Dir, idFile))
	if id == "" {
		return entry{}
	}
	if isArray(u) {
		id += "_" + strconv.Itoa(index)
	}
	out, _ := slurmcmd.Run(ctx, "sacct", "--noheader", "--parsable2", "--allocations", "--format=State", "--jobs="+id)
	state, _, _ := strings.Cut(strings.TrimSpace(out), " ") // as in CANCELLED by 1000
	if !slices.Contains(endStates, state) {
		return entry{}
	}
	return entry{id: id, state: state}
}
