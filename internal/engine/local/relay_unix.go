//go:build linux || darwin

package local

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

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
	cmd := &exec.Cmd{Path: self, Args: []string{self, RunnerCommand, relayArgument}, Dir: "/", Env: []string{}, Stdin: theirs}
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
