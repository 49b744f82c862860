//go:build unix

package files

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// chownAs gives a file the group and the owner of another, each where this user may.
func chownAs(path string, other fs.FileInfo) {
	const unchanged = -1
	owner := other.Sys().(*syscall.Stat_t)
	_ = os.Lchown(path, unchanged, int(owner.Gid))
	_ = os.Lchown(path, int(owner.Uid), unchanged)
}

// canStandFor reports whether renaming a draft over a file loses nothing: no hard link, no owner, and no attribute such as an ACL.
func canStandFor(draft, path string) bool {
	var made, old unix.Stat_t
	if unix.Stat(draft, &made) != nil || unix.Stat(path, &old) != nil {
		return false
	}
	return old.Nlink == 1 && made.Uid == old.Uid && made.Gid == old.Gid && attributesSize(draft) == attributesSize(path)
}

func attributesSize(path string) int {
	size, _ := unix.Listxattr(path, nil) // a disk without attributes fails alike for every file
	return size
}
