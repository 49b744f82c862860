package local

import (
	"os"
	"strconv"
	"strings"
	"syscall"
)

func listProcesses() ([]process, error) {
	entries, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var all []process
	for _, entry := range entries {
		if p, ok := readProcess(entry.Name()); ok {
			all = append(all, p)
		}
	}
	return all, nil
}

// readProcess returns false for what is not a process, has just ended or is a zombie. See proc_pid_stat(5).
func readProcess(name string) (p process, ok bool) {
	const state, parent, session, startTime = 0, 1, 3, 19
	pid, err := strconv.Atoi(name)
	if err != nil {
		return p, false
	}
	stat, _ := os.ReadFile("/proc/" + name + "/stat")
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	if len(fields) <= startTime || fields[state] == "Z" {
		return p, false
	}
	p.identity = identity{pid, fields[startTime]}
	p.parent, _ = strconv.Atoi(fields[parent])
	p.session, _ = strconv.Atoi(fields[session])
	environ, _ := os.ReadFile("/proc/" + name + "/environ") // another user's is closed to us
	if _, rest, found := strings.Cut("\x00"+string(environ), "\x00"+markVariable+"="); found {
		p.mark, _, _ = strings.Cut(rest, "\x00")
	}
	return p, true
}

func memoryBytes() float64 {
	var info syscall.Sysinfo_t
	if syscall.Sysinfo(&info) != nil {
		return 0
	}
	return float64(info.Totalram) * float64(info.Unit)
}
