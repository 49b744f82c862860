//go:build linux || darwin

package local

import (
	"errors"
	"os"
	"syscall"
)

// Supported reports whether tasks can run on this system.
const Supported = true

// NewSession keeps a child clear of its parent's terminal and signals.
func NewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

func lock(file *os.File) error { return syscall.Flock(int(file.Fd()), syscall.LOCK_EX) }

func isLocked(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	return false, syscall.Flock(int(file.Fd()), syscall.LOCK_UN)
}

func terminate(tree []process) { signal(tree, syscall.SIGTERM) }

func kill(tree []process) { signal(tree, syscall.SIGKILL) }

func signal(tree []process, s syscall.Signal) {
	for _, p := range tree {
		_ = syscall.Kill(p.pid, s) // one that survives is found again
	}
}

// Wake lets a suspended process go on, and does nothing to any other.
func Wake(pid int) { _ = syscall.Kill(pid, syscall.SIGCONT) }
