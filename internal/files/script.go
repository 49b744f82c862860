package files

import "os"

// ReadScript returns the text of a script or a program's source. It fails for all but a regular file of up to 1 MiB.
func ReadScript(path string) (text string, ok bool) {
	const largest = 1 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return "", false
	}
	data, err := os.ReadFile(path)
	return string(data), err == nil
}

// ReadScript is the function of that name, for those who see the machine only through a Resolver.
func (*Resolver) ReadScript(path string) (text string, ok bool) { return ReadScript(path) }
