//go:build linux || darwin

package local

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Supported reports whether tasks can run on this system.
const Supported = true

// NewSession keeps a child clear of its parent's terminal and signals.
func NewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

func unlock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_UN) }

func isLocked(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, unlock(file)
}

func terminate(tree []process) { send(tree, syscall.SIGTERM) }

func kill(tree []process) { send(tree, syscall.SIGKILL) }

func suspendGroup(leader int) { _ = syscall.Kill(-leader, syscall.SIGSTOP) }

func send(tree []process, s syscall.Signal) {
	for _, p := range tree {
		_ = syscall.Kill(p.pid, s) // one that survives is found again
	}
}

// Wake lets a suspended process go on, and does nothing to any other.
func Wake(pid int) { _ = syscall.Kill(pid, syscall.SIGCONT) }

func sameDevice(a, b fs.FileInfo) bool {
	return a.Sys().(*syscall.Stat_t).Dev == b.Sys().(*syscall.Stat_t).Dev
}

func isWritable(dir string) bool { return unix.Access(dir, unix.W_OK) == nil }

// changedAt returns when a file was last written or moved. One that cannot be looked at counts as new.
func changedAt(path string) time.Time {
	var stat unix.Stat_t
	if unix.Lstat(path, &stat) != nil {
		return time.Now()
	}
	return time.Unix(stat.Ctim.Unix())
}

// exitStatus returns a process's status as a shell gives it.
func exitStatus(state *os.ProcessState) int {
	if status := state.Sys().(syscall.WaitStatus); status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
