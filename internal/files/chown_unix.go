//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"
)

// chownAs gives a file the group and the owner of another, each where this user may.
func chownAs(path string, other fs.FileInfo) {
	const unchanged = -1
	owner := other.Sys().(*syscall.Stat_t)
	_ = os.Lchown(path, unchanged, int(owner.Gid))
	_ = os.Lchown(path, int(owner.Uid), unchanged)
}
