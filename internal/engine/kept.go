package engine

// Kept is a folder of files that would otherwise have been lost. It stays until the user removes it, and is never empty.
//
// Each file keeps its name, and its path within a folder output, so that it can be found by that. The usual layout is
// LOCATION/VARIABLE/NAME, where outputs that go to one folder may lie together under the variable of the first.
type Kept struct {
	Kind KeptKind `json:"kind"`
	// Location is an absolute path on the supervisor's machine, or a URL. It holds the files of one attempt only.
	Location string `json:"location"`
}

// KeptKind is why files were kept.
type KeptKind string

// The kinds.
const (
	// Unpublished files are what an attempt that failed or was stopped had written to its outputs.
	Unpublished KeptKind = "unpublished"
	// Replaced files are the last versions of those that an attempt's outputs took the place of.
	Replaced KeptKind = "replaced"
)

// Locator is an engine whose runs may have their shared and checkpoint folders elsewhere than in the folder that it was opened on.
type Locator interface {
	// RunFolder returns the path or the URL that holds shared and POSITION/checkpoints, or "" for a run that has neither.
	// It returns an error where only Fetch can reach them.
	RunFolder(job *TaskSpec) (string, error)
}
