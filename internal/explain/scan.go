package explain

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
)

// survey is all that is kept of an input, whatever its size.
type survey struct {
	sightings   []*sighting
	ending      []Excerpt
	closing     closing
	exited      bool // it is the log of one process, which has ended with a status other than 0
	newestFirst bool
	onlyWarns   bool   // it is a few lines, all logged below the level of an error
	whole       []byte // the input, if it is small
	lines       int
	bytes       int64
	cutShort    error
}

// scan reads an input to its end. One that breaks off is surveyed as far as it goes.
func scan(r io.Reader, pasted bool) (s survey, err error) {
	t := newTally()
	var first []byte
	for w := range windows(r, pasted) {
		if w.offset == 0 && (bytes.Contains(w.text, []byte("insertId")) || bytes.Contains(w.text, []byte("textPayload"))) {
			first, _ = timestamps(w.text[:min(len(w.text), 2*nearBytes)])
		}
		if t.read(w); w.end == nil {
			continue
		}
		s = survey{sightings: t.sightings, bytes: w.offset + int64(len(w.raw)), ending: lastLines(w), lines: w.lineAt(max(len(w.raw)-1, 0))}
		s.closing = readClosing(w)
		if !errors.Is(w.end, io.EOF) {
			s.cutShort = w.end
		}
		if w.offset == 0 && len(s.ending) == 0 {
			err = cmp.Or(s.cutShort, ErrEmpty)
		}
		if s.bytes <= 4*marginBytes {
			s.whole = w.raw
		}
		// Cloud Logging's exports put the newest entry first.
		_, last := timestamps(w.text[max(len(w.text)-2*nearBytes, 0):])
		s.newestFirst, s.onlyWarns = last != nil && bytes.Compare(last, first) < 0, w.pasted && onlyWarns(w.text)
	}
	return s, err
}

func timestamps(text []byte) (first, last []byte) {
	const shape = "9999-99-99T99:99:99"
	for i := range text {
		if hasShape(text[i:], shape) {
			if last = text[i : i+len(shape)]; first == nil {
				first = slices.Clone(last)
			}
		}
	}
	return first, last
}
