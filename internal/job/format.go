package job

// FormatTraits are what the rules that hold everywhere have to know of a format.
type FormatTraits struct {
	// Title is the name of the service or tool that takes it, in a sentence.
	Title string
	// Own means that gonogo defines the format. Only gonogo launches it, on whichever engine the job names.
	Own bool
	// Portable means that the file describes a need, for which its launcher chooses the region and the network.
	Portable bool
	// NoCustomTypes names the command that launches such a file, if it refuses custom machine types.
	NoCustomTypes string
}
