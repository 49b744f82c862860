package job

// FormatTraits are what the rules that hold everywhere have to know of a format.
type FormatTraits struct {
	// Title is the name of the service or tool that takes it, in a sentence.
	Title string
	// Own means that gonogo defines the format. Only gonogo launches it, on whichever engine the job names.
	Own   bool
	Paths Paths
	// Portable means that the file describes a need, for which its launcher chooses the region and the network.
	Portable bool
	// OtherClouds is the engine of a job that the format's own tool takes to a cloud where gonogo has none.
	OtherClouds Engine
	// NoCustomTypes names the command that launches such a file, if it refuses custom machine types.
	NoCustomTypes string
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
