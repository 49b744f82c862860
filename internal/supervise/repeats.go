package supervise

import (
	"bytes"
	"hash/fnv"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// remembered bounds the lines that seenLines keeps.
const remembered = 4096

var (
	// A measure is a count or a rate of faults, as in "error=0.21" or "0 failed", and no fault itself.
	measure = lazyregexp.New(`(?i)\d (failed|failures|errors|warnings|retries)\b($|[,;)]| *[^ a-z])|` +
		`(errors?|failed|failures|retries)(_\w+)?"?(=|: ?)\d[\d.]*($|[,%}]| \S*[=:])|error.rate`)
	complaint = lazyregexp.New(`(?i)error|exception|warn|fail|retry|refused|timed out|unable|cannot|can't|back-?off|` +
		`unreachable|unavailable|waiting`)
	timestamp = lazyregexp.New(`\d\d:\d\d:\d\d[.,\d]*`)
)

// seenLines tells new output from repeats. An ordinary line is new if anything but its timestamp is;
// a complaint only if its words are, whatever its counters and ids.
type seenLines struct{ lines map[uint64]bool }

func (n *seenLines) isNew(line []byte) bool {
	const enough = 300
	line = line[:min(len(line), enough)]
	sum := fnv.New64a()
	if complaint().Match(line) && complaint().Match(measure().ReplaceAll(line, nil)) {
		for word := range bytes.FieldsSeq(line) {
			if !bytes.ContainsAny(word, "0123456789") {
				_, _ = sum.Write(word) // it never fails
			}
		}
	} else {
		_, _ = sum.Write(timestamp().ReplaceAll(line, nil))
	}
	if n.lines[sum.Sum64()] {
		return false
	}
	if n.lines == nil || len(n.lines) == remembered {
		n.lines = map[uint64]bool{}
	}
	n.lines[sum.Sum64()] = true
	return true
}
