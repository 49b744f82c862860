package task

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func listProcesses() ([]process, error) { return listWhere(func(int) bool { return true }) }

// listSession returns at least the processes of this one's session, in a fraction of the time that listing them all takes.
func listSession() ([]process, error) {
	own, err := unix.Getsid(0)
	if err != nil {
		return nil, err
	}
	return listWhere(func(pid int) bool {
		session, _ := unix.Getsid(pid) // one that has ended is in none
		return session == own
	})
}

func listWhere(wanted func(pid int) bool) ([]process, error) {
	last := lastPID()
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && wanted(pid) {
			all = appendProcess(all, pid)
		}
	}
	// A daemon may have forked and left while the list was being read.
	return append(all, processesAfter(last)...), nil
}

// listProcessesSince returns at least those that were started after one. Soon after that, their ids are the next few.
func listProcessesSince(pid int, started time.Time) ([]process, error) {
	if last := lastPID(); last >= pid && time.Since(started) < time.Second {
		return processesAfter(pid), nil
	}
	return listProcesses()
}

// processesAfter reads up to the newest id, and then a few times more those that were given out meanwhile.
func processesAfter(pid int) (all []process) {
	for range 4 {
		last := lastPID()
		if last <= pid {
			break
		}
		for pid < last {
			pid++
			all = appendProcess(all, pid)
		}
	}
	return all
}

// lastPID returns the id that was given out last, or 0.
func lastPID() int {
	text, _ := os.ReadFile("/proc/sys/kernel/ns_last_pid")
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
	return pid
}

// appendProcess passes over a process that has just ended, a zombie and a thread. See proc_pid_stat(5).
func appendProcess(all []process, pid int) []process {
	const state, parent, session, firstTime, lastTime, startTime, exitSignal = 0, 1, 3, 11, 14, 19, 35
	dir := "/proc/" + strconv.Itoa(pid)
	text, _ := os.ReadFile(dir + "/stat")
	stat := string(text)
	nameEnd := strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[nameEnd+1:])
	if len(fields) <= exitSignal || fields[state] == "Z" || fields[exitSignal] == "-1" {
		return all
	}
	p := process{identity: identity{pid, fields[startTime]}, runnable: fields[state] == "R" || fields[state] == "D"}
	_, p.name, _ = strings.Cut(stat[:nameEnd], "(")
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, _ := strconv.Atoi(field)
		p.cpuTicks += ticks
	}
	// Another user's are closed to us.
	environ, _ := os.ReadFile(dir + "/environ")
	if _, rest, found := strings.Cut("\x00"+string(environ), "\x00"+markVariable+"="); found {
		p.mark, _, _ = strings.Cut(rest, "\x00")
	}
	var limit unix.Rlimit
	if unix.Prlimit(pid, unix.RLIMIT_RSS, nil, &limit) == nil {
		p.tag = limit.Cur >> 10
	}
	if p.mark != "" || p.tag/leastTag == 1 {
		command, _ := os.ReadFile(dir + "/cmdline")
		p.isShared = isSharedServer(p.name, string(command))
	}
	return append(all, p)
}

// isSharedServer holds for what the first of its users starts for all: a terminal multiplexer, an ssh ControlMaster, GnuPG's agent
// and the process that keeps Podman's namespace. It also holds for the supervisor of another run that was detached.
func isSharedServer(name, commandLine string) bool {
	return slices.Contains([]string{"tmux: server", "screen", "gpg-agent", "catatonit", "podman pause"}, name) ||
		name == "ssh" && strings.Contains(commandLine, " [mux]") ||
		strings.HasPrefix(commandLine, "gonogo\x00"+SuperviseCommand+"\x00")
}

// openFilesOf reads the links in proc_pid_fd(5), whose modes say how each file was opened.
func openFilesOf(pid int) (open openFiles) {
	dir := "/proc/" + strconv.Itoa(pid) + "/fd/"
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		target, _ := os.Readlink(dir + entry.Name())
		if info, err := entry.Info(); err == nil && info.Mode()&0o200 != 0 {
			open.writes = append(open.writes, target)
		} else if entry.Name() == "0" && strings.HasPrefix(target, "pipe:") {
			open.inputPipe = target
		}
	}
	return open
}

func memoryBytes() float64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	return float64(info.Totalram) * float64(info.Unit)
}
