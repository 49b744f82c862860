package task

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/files"
)

// How long the processes that a task has left may be idle before they are ended.
const (
	daemonPatience = 3 * time.Second
	// writerPatience is for one that has an output open, or reads a pipe that another of them can write to.
	writerPatience = 10 * time.Second
	// filterPatience is for one that reads a pipe whose writers have ended, or while an output has yet to appear.
	filterPatience = 30 * time.Second
	// leastWork is how long they may be busy with outputs, unless the task itself has run for longer.
	leastWork = time.Minute
)

const settleTick = 100 * time.Millisecond

// settler ends an attempt's processes after its script has ended. It lets those that write its outputs finish.
type settler struct {
	executor *Executor
	handle   engine.Handle
	log      io.Writer
	drafts   []*Draft
	// lacksOutput reports whether the task has yet to write a file, and isStopped whether the attempt is being stopped.
	lacksOutput, isStopped func() bool

	workLeft time.Duration
	known    []identity // so that one is not lost with its parent
	// interrupted are the files that processes had open for writing when they were ended.
	interrupted []string
}

// straggler is a process that has outlasted its task's script.
type straggler struct {
	process
	openFiles
}

// openFiles is what a process has open, by the names that the system gives.
type openFiles struct {
	inputPipe string // its standard input, if that is a pipe
	writes    []string
	unknown   bool // the system does not say
}

func (s *settler) settle(ran time.Duration) {
	s.workLeft = max(leastWork, ran)
	left := s.await()
	// Those that feed a pipe go first, so that its reader comes to the end of its input and finishes its file.
	if sources := slices.DeleteFunc(slices.Clone(left), func(p straggler) bool { return p.isFedBy(left) }); len(sources) < len(left) {
		s.end(sources)
		left = s.await()
	}
	if len(left) > 0 || s.isStopped() {
		s.end(left)
		s.killTheRest()
	}
}

func (s *settler) find() (left []straggler) {
	r, _ := s.executor.readRecord(s.handle) // without it, marks and parents are left to go by
	r.members = append(r.members, s.known...)
	all, _ := listProcessesSince(r.pid, r.started)
	s.known = nil
	for _, p := range r.tree(all) {
		if p.pid != r.pid {
			left = append(left, straggler{p, openFilesOf(p.pid)})
			s.known = append(s.known, p.identity)
		}
	}
	return left
}

func (p straggler) isFedBy(others []straggler) bool {
	return p.inputPipe != "" && slices.ContainsFunc(others, func(o straggler) bool { return slices.Contains(o.writes, p.inputPipe) })
}

// await returns the processes that have not ended in their time. That does not run while one of them is busy with an output.
// Those of an attempt that is being stopped have had their signal, and get the grace period.
func (s *settler) await() []straggler {
	var idle, stopping time.Duration
	var before []straggler
	for watch, pause := newStopwatch(settleTick), time.Millisecond; ; pause = min(2*pause, settleTick) {
		left := s.find()
		lap := watch.lap()
		patience, isBusy := s.patience(left, before)
		switch {
		case s.isStopped():
			stopping += lap
		case isBusy && s.workLeft > 0:
			s.workLeft -= lap
		default:
			idle += lap
		}
		if len(left) == 0 || idle > patience || stopping > s.executor.grace {
			return left
		}
		before = left
		time.Sleep(pause)
	}
}

// patience returns how long some processes may be idle, and whether one that may be writing an output is at work.
func (s *settler) patience(left, before []straggler) (patience time.Duration, isBusy bool) {
	lacksOutput := len(left) > 0 && s.lacksOutput()
	for _, p := range left {
		own := daemonPatience
		switch {
		case lacksOutput || p.inputPipe != "" && !p.isFedBy(left):
			own = filterPatience
		case p.inputPipe != "" || p.unknown || p.writesTo(s.drafts):
			own = writerPatience
		}
		hasWorked := slices.ContainsFunc(before, func(b straggler) bool { return b.identity == p.identity && b.cpuTicks < p.cpuTicks })
		patience = max(patience, own)
		isBusy = isBusy || own > daemonPatience && (p.runnable || hasWorked)
	}
	return patience, isBusy
}

func (o openFiles) writesTo(drafts []*Draft) bool {
	for _, d := range drafts {
		dir := files.FollowLinks(d.Dir) + "/"
		if slices.ContainsFunc(o.writes, func(path string) bool { return strings.HasPrefix(path, dir) }) {
			return true
		}
	}
	return false
}

// withoutFilters leaves out those that write an output from a pipe. They end when their input does, and a signal would cut the file short.
func withoutFilters(tree []process, drafts []*Draft) []process {
	return slices.DeleteFunc(tree, func(p process) bool {
		open := openFilesOf(p.pid)
		return open.inputPipe != "" && open.writesTo(drafts)
	})
}

// end sends SIGTERM, and SIGKILL after the grace period.
func (s *settler) end(stragglers []straggler) {
	if len(stragglers) == 0 || s.isStopped() {
		return
	}
	var ending []process
	var names []string
	for _, p := range stragglers {
		ending = append(ending, p.process)
		names = append(names, p.name)
		s.interrupted = append(s.interrupted, p.writes...)
	}
	slices.Sort(names)
	fmt.Fprintln(s.log, "gonogo: ended what the task had left running:", strings.Join(slices.Compact(names), ", "))
	terminate(ending)
	for watch := newStopwatch(settleTick); len(ending) > 0 && watch.elapsed() < s.executor.grace; time.Sleep(runnerTick) {
		left := s.find()
		ending = slices.DeleteFunc(ending, func(p process) bool {
			return !slices.ContainsFunc(left, func(alive straggler) bool { return alive.identity == p.identity })
		})
	}
	kill(ending)
}

// killTheRest goes on while they fork, and gives up on any that is beyond this user's reach.
func (s *settler) killTheRest() {
	for watch := newStopwatch(settleTick); watch.elapsed() < daemonPatience; time.Sleep(runnerTick) {
		left := s.find()
		if len(left) == 0 {
			return
		}
		for _, p := range left {
			kill([]process{p.process})
		}
	}
}

// settleAlone settles an attempt that has no runner. This process holds the record's lock in the wrapper's place.
func (e *Executor) settleAlone(handle engine.Handle) error {
	r, err := e.readRecord(handle)
	if err != nil || !r.finished {
		return err
	}
	log, err := os.OpenFile(e.path(handle, logExtension), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer log.Close()
	signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, os.Interrupt)
	s := settler{
		executor: e, handle: handle, log: log,
		lacksOutput: func() bool { return false },
		isStopped:   func() bool { return e.isCancelled(handle) },
	}
	if len(s.find()) == 0 {
		return nil
	}
	if *r.exitCode == killedStatus {
		s.killTheRest() // what was killed has no work to finish
		return nil
	}
	_ = e.addToRecord(handle, "settling now") // without it, the attempt only cannot be cancelled for the moment
	s.settle(time.Since(r.started))
	return e.addToRecord(handle, fmt.Sprint("exit ", *r.exitCode))
}
