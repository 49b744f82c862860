//go:build linux || darwin

package task

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Supported reports whether tasks can run on this system.
const Supported = true

// NewSession keeps a child clear of its parent's terminal and signals.
func NewSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// WithholdDescriptors keeps what this process was left open from its children, which would hold a script's lock or pipe until they end.
func WithholdDescriptors() {
	open, _ := os.ReadDir("/dev/fd") // where they cannot be listed, they are passed on
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}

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

// relay is a process that copies what tasks without a runner print from their pipes to their logs.
// They need a pipe, as a program that opened /dev/stderr would empty a file. One relay serves them all, which costs less than
// a cat for each. It outlives this process for as long as any of them does.
type relay struct {
	mu     sync.Mutex
	socket *os.File
}

// send hands the relay a pipe, its log, and a file to close when all is copied. It starts one if there is none, or that has died.
func (r *relay) send(pipe, log, copied *os.File) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	rights := syscall.UnixRights(int(pipe.Fd()), int(log.Fd()), int(copied.Fd()))
	send := func() error { return syscall.Sendmsg(int(r.socket.Fd()), []byte{0}, rights, nil, 0) }
	if r.socket != nil && send() == nil {
		return nil
	}
	if err := r.start(); err != nil {
		return err
	}
	return send()
}

func (r *relay) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	syscall.ForkLock.RLock()
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(ends[0])
		syscall.CloseOnExec(ends[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return err
	}
	ours, theirs := os.NewFile(uintptr(ends[0]), "relay"), os.NewFile(uintptr(ends[1]), "relay")
	defer theirs.Close()
	cmd := &exec.Cmd{Path: self, Args: []string{self, Command, relayArgument}, Dir: "/", Env: []string{}, Stdin: theirs}
	cmd.SysProcAttr = NewSession()
	if err := cmd.Start(); err != nil {
		return errors.Join(err, ours.Close())
	}
	go func() { _ = cmd.Wait() }() // send notices its end
	_ = r.socket.Close()           // that of an earlier relay, if any
	r.socket = ours
	return nil
}

// runRelay takes what send sends on its standard input. It returns when that and all the pipes have ended.
func runRelay() error {
	signal.Ignore(syscall.SIGTERM, syscall.SIGHUP, os.Interrupt)
	var copies sync.WaitGroup
	defer copies.Wait()
	for control := make([]byte, len(syscall.UnixRights(0, 0, 0))); ; {
		n, controlSize, _, _, err := syscall.Recvmsg(syscall.Stdin, make([]byte, 1), control, 0)
		if errors.Is(err, syscall.EINTR) {
			continue
		} else if err != nil || n == 0 {
			return err
		}
		received := receivedFiles(control[:controlSize])
		copies.Go(func() {
			if len(received) == 3 { // else this process may open no more
				_, _ = io.Copy(lossy{received[1]}, received[0])
			}
			for _, file := range received {
				_ = file.Close()
			}
		})
	}
}

func receivedFiles(control []byte) (received []*os.File) {
	messages, _ := syscall.ParseSocketControlMessage(control) // the kernel has written it
	for _, message := range messages {
		descriptors, _ := syscall.ParseUnixRights(&message)
		for _, descriptor := range descriptors {
			received = append(received, os.NewFile(uintptr(descriptor), "received"))
		}
	}
	return received
}
