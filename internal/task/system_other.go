//go:build !linux && !darwin

package task

import (
	"errors"
	"io/fs"
	"os"
	"syscall"
	"time"
)

// Supported reports whether tasks can run on this system.
const Supported = false

// NewSession has no meaning on this system.
func NewSession() *syscall.SysProcAttr { return nil }

// WithholdDescriptors has nothing to do where a child gets only the handles that it is given.
func WithholdDescriptors() {}

// Wake has no meaning on this system.
func Wake(int) {}

type relay struct{}

func (*relay) send(_, _, _ *os.File) error                 { return errors.ErrUnsupported }
func lock(*os.File) error                                  { return errors.ErrUnsupported }
func isLocked(*os.File) (bool, error)                      { return false, errors.ErrUnsupported }
func listProcesses() ([]process, error)                    { return nil, errors.ErrUnsupported }
func terminate([]process)                                  {}
func suspendGroup(int)                                     {}
func listSession() ([]process, error)                      { return listProcesses() }
func kill([]process)                                       {}
func sameDevice(_, _ fs.FileInfo) bool                     { return false }
func exitStatus(state *os.ProcessState) int                { return state.ExitCode() }
func memoryBytes() float64                                 { return 0 }
func unlock(*os.File) error                                { return errors.ErrUnsupported }
func listProcessesSince(int, time.Time) ([]process, error) { return nil, errors.ErrUnsupported }
func openFilesOf(int) openFiles                            { return openFiles{} }
func isWritable(string) bool                               { return false }
func changedAt(string) time.Time                           { return time.Now() }
func runRelay() error                                      { return errors.ErrUnsupported }
