package job

import (
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// RemarkKind is a fault that only a reader can see. Its value is the id of the rule that reports it.
type RemarkKind string

// The kinds of remark.
const (
	UnknownKey    RemarkKind = "spec/unknown-key"
	RepeatedKey   RemarkKind = "spec/repeated-key"
	BadValue      RemarkKind = "spec/bad-value"
	MissingField  RemarkKind = "spec/missing-field"
	Contradiction RemarkKind = "spec/contradiction"
	Placeholder   RemarkKind = "spec/placeholder"
	RequestSize   RemarkKind = "limit/request-size"
	BadPath       RemarkKind = "input/path"
	TableRow      RemarkKind = "input/table-row"
	MissingInput  RemarkKind = "input/missing"
)

// Remark is what a reader noticed about the document.
type Remark struct {
	Kind            RemarkKind
	Certain         bool // the request will be refused or will fail
	CertainFromHere bool // it will if it is launched from this machine and folder, which a check cannot assume
	Job             string
	At              source.Span
	Message, Remedy string
	Edit            source.Edit // that may resolve it
	Risk            string      // of that edit, if it is unsafe for a reason that only the reader knows
}

// SkippedLaunch is a launch that a reader saw and did not read.
type SkippedLaunch struct {
	At           source.Span
	What, Reason string
}

// SkipList collects the skipped launches of one file.
type SkipList []SkippedLaunch

// Add notes each launch once, though a loop or a function may reach it again. A nil list is one that nobody asked for.
func (l *SkipList) Add(launches ...SkippedLaunch) {
	if l != nil {
		*l = prose.Add(*l, launches...)
	}
}
