//go:build !unix

package gcptest

import (
	"os"
	"syscall"
)

func ownGroup() *syscall.SysProcAttr        { return nil }
func terminate(p *os.Process) error         { return p.Kill() }
func killGroup(leader *os.Process) error    { return leader.Kill() }
func killMarked(string)                     {}
func exitStatus(state *os.ProcessState) int { return state.ExitCode() }
