// Package mask takes secrets out of text: known values as the text is written, and others by their names and shapes.
package mask

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// Shortest is the least length, in bytes, of a text that is masked. A shorter one would blot out ordinary output.
const Shortest = 4

// Texts returns what is masked for some values: each line of each, as it is and as a shell's trace, JSON and a URL escape it.
func Texts(values []string) []string {
	var texts []string
	for _, value := range values {
		for _, line := range strings.FieldsFunc(value, func(r rune) bool { return r == '\n' || r == '\r' }) {
			if line = strings.TrimSpace(line); len(line) >= Shortest {
				texts = append(texts, line, strings.ReplaceAll(line, "'", `'\''`), jsonEscape(line), url.QueryEscape(line))
			}
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}

func jsonEscape(text string) string {
	var quoted bytes.Buffer
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // every string has an encoding
	return strings.TrimSuffix(quoted.String()[1:], "\"\n")
}

// String masks a whole text.
func String(text string, values []string) string {
	var masked strings.Builder
	w := NewWriter(&masked, values)
	w.pending = []byte(text)
	_ = w.Close() // a builder cannot fail
	return masked.String()
}

// Writer masks a stream, however its writes divide a value. It holds back only what may be the start of one.
// It is not safe for concurrent use.
type Writer struct {
	out     io.Writer
	texts   [][]byte
	pending []byte
	covered int // bytes at the start of pending that belong to the last mark
}

// NewWriter returns a writer that must be closed.
func NewWriter(out io.Writer, values []string) *Writer {
	w := &Writer{out: out}
	for _, text := range Texts(values) {
		w.texts = append(w.texts, []byte(text))
	}
	return w
}

func (w *Writer) Write(p []byte) (int, error) {
	w.pending = append(w.pending, p...)
	return len(p), w.release(w.undecided())
}

// Close writes what was held back, and leaves the underlying writer open.
func (w *Writer) Close() error { return w.release(len(w.pending)) }

// undecided returns where the earliest text starts that later writes could complete.
func (w *Writer) undecided() int {
	earliest := len(w.pending)
	for _, text := range w.texts {
		for start := max(len(w.pending)-len(text)+1, 0); start < earliest; start++ {
			if bytes.HasPrefix(text, w.pending[start:]) {
				earliest = start
			}
		}
	}
	return earliest
}

type span struct{ start, end int }

// matches returns, in order, every occurrence that starts before a limit. They may overlap.
func (w *Writer) matches(limit int) []span {
	var spans []span
	for _, text := range w.texts {
		for start := 0; ; start++ {
			skipped := bytes.Index(w.pending[start:], text)
			start += skipped
			if skipped < 0 || start >= limit {
				break
			}
			spans = append(spans, span{start, start + len(text)})
		}
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
	return spans
}

// release writes the pending bytes up to a limit. Occurrences that overlap share one mark.
func (w *Writer) release(limit int) error {
	masked, done := make([]byte, 0, limit), w.covered
	for _, match := range w.matches(limit) {
		if match.start >= done {
			masked = append(append(masked, w.pending[done:match.start]...), Mark...)
		}
		done = max(done, match.end)
	}
	masked = append(masked, w.pending[min(done, limit):limit]...)
	w.pending = slices.Delete(w.pending, 0, limit)
	w.covered = max(done-limit, 0)
	if len(masked) == 0 {
		return nil
	}
	_, err := w.out.Write(masked)
	return err
}
