//go:build !unix

package run

// withholdDescriptors has nothing to do where a child gets only the handles that it is given.
func withholdDescriptors() {}
