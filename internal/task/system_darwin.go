package task

import (
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func listProcesses() ([]process, error) {
	const zombie = 5
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for _, info := range infos {
		if pid := int(info.Proc.P_pid); info.Proc.P_stat != zombie && pid > 0 {
			session, _ := unix.Getsid(pid)
			start := strconv.FormatInt(info.Proc.P_starttime.Nano(), 10)
			name := unix.ByteSliceToString(info.Proc.P_comm[:])
			all = append(all, process{identity: identity{pid, start}, parent: int(info.Eproc.Ppid), session: session, name: name})
		}
	}
	return all, err
}

func listProcessesSince(int, time.Time) ([]process, error) { return listProcesses() }

func openFilesOf(int) openFiles { return openFiles{unknown: true} }

func listSession() ([]process, error) { return listProcesses() }

func memoryBytes() float64 {
	bytes, _ := unix.SysctlUint64("hw.memsize")
	return float64(bytes)
}
