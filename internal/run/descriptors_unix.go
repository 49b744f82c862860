//go:build unix

package run

import (
	"os"
	"strconv"
	"syscall"
)

// withholdDescriptors keeps what the caller left open from a supervisor, which would hold a script's lock or pipe until the job ends.
func withholdDescriptors() {
	open, _ := os.ReadDir("/dev/fd") // where they cannot be listed, they are passed on
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > syscall.Stderr {
			syscall.CloseOnExec(fd)
		}
	}
}
