//go:build !unix

package files

import "io/fs"

func chownAs(string, fs.FileInfo) {}

func canStandFor(string, string) bool { return true }
