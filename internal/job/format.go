package job

import "cmp"

// FormatTraits are what the rules that hold everywhere have to know of a format.
type FormatTraits struct {
	// Title is the name of the service or tool that takes it, in a sentence.
	Title string
	// Own means that gonogo defines the format. Only gonogo launches it, on whichever engine the job names.
	Own bool
	// Runnable means that gonogo knows all that the tasks do, and so can run them on this machine.
	Runnable bool
	// Portable means that the file describes a need, for which its launcher chooses the region and the network.
	Portable bool
	// OtherClouds is the engine of a job that the format's own tool takes to a cloud where gonogo has none.
	OtherClouds Engine
	// NoCustomTypes names the command that launches such a file, if it refuses custom machine types.
	NoCustomTypes string

	Paths Paths
}

// Paths are where a job's Native document has what the rules of engines and clouds look at.
// Each is some paths for source.Node.Find, separated by spaces.
type Paths struct {
	Images      string // "" if the job's Image is its only one
	Labels      string // maps of them
	Timeouts    string // in seconds, as in 3600s, beside the job's Timeout
	Subnetworks string
	Buckets     string // that must be URLs in a bucket
	URLs        string // that may be
}

// IsIn reports whether a group is in a format, or is sent by the program of that name.
func (g *Group) IsIn(format Format) bool { return g.Format == format || g.Via == string(format) }

// FromProgram reports whether a program makes the request from its flags, which a shell has expanded or will.
func (g *Group) FromProgram() bool { return g.Via != "" }

// WrittenAs returns what results call the group's format: the program, if there is one.
func (g *Group) WrittenAs() Format { return cmp.Or(Format(g.Via), g.Format) }
