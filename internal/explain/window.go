package explain

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/transform"

	"github.com/gonogo-run/gonogo/internal/explain/phrase"
	"github.com/gonogo-run/gonogo/internal/source"
)

const (
	// A window's margins overlap its neighbours, so that every match has the text around it, an audit log entry included.
	windowBytes = 1 << 20
	marginBytes = 64 << 10
	// maxSearches bounds the windows that are searched side by side, and so the memory.
	maxSearches = 4
)

// window is a stretch of the input.
type window struct {
	raw, text []byte // before and after cleaning
	offset    int64  // of its start in the input
	from, to  int    // the part that is not margin
	end       error  // why no window follows: io.EOF, or a fault

	counted, line int // the number of the line at a place

	pasted   bool // the whole input is a few lines, which someone picked out as the error
	messages []hit
	searched chan struct{}
}

// eachWindow visits an input's windows in order, searched. Reading and searching run ahead, on other processors.
func eachWindow(r io.Reader, pasted bool, visit func(*window)) {
	ahead := min(runtime.GOMAXPROCS(0), maxSearches)
	ordered, spare := make(chan *window, ahead), make(chan *window, ahead+3)
	for range cap(spare) {
		spare <- &window{line: 1}
	}
	go func() {
		defer close(ordered)
		for w, more := <-spare, true; more; {
			w.fill(r)
			w.pasted = pasted && w.offset == 0 && len(w.raw) < nearBytes/2
			next := <-spare
			more = w.end == nil
			if more {
				next.follow(w)
			}
			w.searched = make(chan struct{})
			go w.search()
			ordered <- w
			w = next
		}
	}()
	for w := range ordered {
		<-w.searched
		visit(w)
		spare <- w
	}
}

// fill reads until the window is full. Its buffer grows as needed, because most inputs are a few lines.
func (w *window) fill(r io.Reader) {
	for w.end == nil && len(w.raw) < windowBytes {
		w.raw = slices.Grow(w.raw, min(len(w.raw)+4<<10, windowBytes-len(w.raw)))
		var n int
		n, w.end = r.Read(w.raw[len(w.raw):min(cap(w.raw), windowBytes)])
		w.raw = w.raw[:len(w.raw)+n]
	}
	w.to = len(w.raw)
	if w.end == nil {
		w.to = lineStart(w.raw, len(w.raw)-marginBytes)
	}
}

// follow starts a window with the end of the one before.
func (w *window) follow(before *window) {
	drop := before.to - marginBytes
	w.raw = append(w.raw[:0], before.raw[drop:]...)
	w.offset = before.offset + int64(drop)
	w.from, w.counted = marginBytes, 0
	w.line = before.line + bytes.Count(before.raw[:drop], []byte("\n"))
}

// lineAt is cheap while the places that are asked for lie close together.
func (w *window) lineAt(at int) int {
	if at >= w.counted {
		w.line += bytes.Count(w.raw[w.counted:at], []byte("\n"))
	} else {
		w.line -= bytes.Count(w.raw[at:w.counted], []byte("\n"))
	}
	w.counted = at
	return w.line
}

// ErrEmpty is the error for an input with nothing to read.
var ErrEmpty = errors.New("there is no text to explain")

// maxLayers is how many times an input may have been compressed. Cloud Storage sometimes adds a second.
const maxLayers = 3

var notText = []struct{ magic, what, remedy string }{
	{"PK\x03\x04", "a zip archive or a workbook", "pipe the log through `unzip -p`, or export it as CSV"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "pipe it through `zstd -dc`"},
	{"\xfd7zXZ\x00", "compressed with xz", "pipe it through `xz -dc`"},
	{"\x89PNG", "a picture", "paste the message as text"},
	{"\xff\xd8\xff", "a picture", "paste the message as text"},
	{"%PDF-", "a PDF", "paste the message as text"},
	{"\x7fELF", "a program or a core dump", "give the log instead"},
}

// plainText undoes compression and UTF-16. It lets stray bytes through, as any log may have some.
func plainText(r io.Reader) (io.Reader, error) {
	for range maxLayers + 1 {
		buffered := bufio.NewReaderSize(r, 32<<10)
		head, err := buffered.Peek(10)
		if len(head) == 0 && !errors.Is(err, io.EOF) {
			return nil, err
		}
		for _, kind := range notText {
			if bytes.HasPrefix(head, []byte(kind.magic)) {
				return nil, fmt.Errorf("this is %s, not text; %s", kind.what, kind.remedy)
			}
		}
		switch {
		case bytes.HasPrefix(head, []byte("\x1f\x8b")):
			if r, err = gzip.NewReader(buffered); err != nil {
				return nil, fmt.Errorf("the gzip header is damaged: %w", err)
			}
		case bytes.HasPrefix(head, []byte("BZh")) && bytes.HasSuffix(head, []byte("1AY&SY")):
			r = bzip2.NewReader(buffered)
		default:
			return transform.NewReader(buffered, source.Decoder()), nil
		}
	}
	return nil, fmt.Errorf("this is compressed more than %d times over", maxLayers)
}

// search finds what each line of the window is about.
func (w *window) search() {
	defer close(w.searched)
	w.messages = w.messages[:0]
	w.text = append(w.text[:0], w.raw...)
	clean(w.text)
	matchers := known().matchers
	serviceUntil := 0 // how far the last error of a service may reach
	if w.pasted && !bytes.Contains(w.text, []byte("Traceback")) {
		serviceUntil = len(w.text)
	}
	w.eachLine(func(matches []phrase.Occurrence, end int) {
		for _, m := range matches {
			if matchers[m.Pattern].marksService {
				serviceUntil = max(serviceUntil, m.End+lineReach)
			}
		}
		matches = slices.DeleteFunc(matches, func(m phrase.Occurrence) bool {
			return !matchers[m.Pattern].veto && isSetting(w.text, m, matchers[m.Pattern].code)
		})
		wentOn := slices.ContainsFunc(matches, func(m phrase.Occurrence) bool { return matchers[m.Pattern].ID == wentOnSignature })
		if s := strongest(matchers, matches, serviceUntil); s.matcher != nil && w.weigh(&s, wentOn) != ignored {
			s.first = w.offset + int64(s.match.Start)
			s.fingerprint = fingerprint(w.text[s.match.Start:max(end, s.match.End)])
			w.messages = append(w.messages, s)
		}
	})
}

// eachLine visits the matches of one line together, with the line's end.
func (w *window) eachLine(visit func(matches []phrase.Occurrence, end int)) {
	// The search starts early, for the matches that reach into the window.
	skip := max(w.from-phrase.MaxLength, 0)
	k := known()
	var line []phrase.Occurrence
	var end int
	k.patterns.Each(w.text[skip:w.to], func(m phrase.Occurrence) {
		m.Start, m.End = m.Start+skip, m.End+skip
		within := len(line) > 0 && m.Start >= line[0].Start && m.End <= end
		if m.End <= w.from || !within && !isOneMessage(w.text, m.Start, m.End) {
			return
		}
		if m.Start >= end && len(line) > 0 {
			visit(line, end)
			line = line[:0]
		}
		// Loose words that run over a line break do not make one message of two.
		if len(line) == 0 || m.End > end && k.matchers[m.Pattern].weight != hinted {
			end = lineEnd(w.text, m.End)
		}
		line = append(line, m)
	})
	if len(line) > 0 {
		visit(line, end)
	}
}

// strongest picks the match that says what a line is about. Without one, its matcher is nil.
func strongest(matchers []matcher, matches []phrase.Occurrence, serviceUntil int) (best hit) {
	hasVeto := slices.ContainsFunc(matches, func(m phrase.Occurrence) bool { return matchers[m.Pattern].veto })
	for _, m := range matches {
		c := &matchers[m.Pattern]
		vetoes := func(v phrase.Occurrence) bool {
			return matchers[v.Pattern].veto && matchers[v.Pattern].signature == c.signature
		}
		if c.weight == hinted && m.Start >= serviceUntil || hasVeto && slices.ContainsFunc(matches, vetoes) {
			continue
		}
		if best.matcher == nil || c.outweighs(best.matcher, m.Letters-best.match.Letters) {
			best.matcher, best.match = c, m
		}
	}
	return best
}

// isSetting reports whether a match is only part of a name in lower case, or the name of something that is off.
func isSetting(text []byte, m phrase.Occurrence, isCode bool) bool {
	lower := func(i int) bool { return i >= 0 && i < len(text) && 'a' <= text[i] && text[i] <= 'z' }
	joinsAt := func(i int) bool { return i > 0 && i < len(text) && text[i] == '_' && lower(i-1) && lower(i+1) }
	if !isCode && (joinsAt(m.Start-1) || joinsAt(m.End)) {
		return true
	}
	rest := text[m.End:min(m.End+24, len(text))]
	for len(rest) > 0 && isLetter(rest[0]) {
		rest = rest[1:]
	}
	rest = bytes.TrimPrefix(rest, []byte(`"`))
	if len(rest) == 0 || rest[0] != '=' && rest[0] != ':' && rest[0] != ' ' {
		return false
	}
	value := bytes.TrimLeft(rest[1:], " ")
	for _, off := range [...]string{"0", "false", "False"} {
		if hasShape(value, off) {
			after := value[len(off):]
			return len(after) == 0 || after[0] == ',' || isBreak(after[0]) || after[0] <= ' ' && rest[0] == '='
		}
	}
	return false
}

// weigh sets a message's weight by the kind of line that it stands in.
func (w *window) weigh(s *hit, wentOn bool) weight {
	start := lineStart(w.text, s.match.Start)
	s.weight = s.matcher.weight
	switch {
	case s.cause == Benign:
		s.weight = harmless
	case wentOn || isCode(w.text, start):
		s.weight = s.weight.quoted()
	case isQuiet(w.text[start:s.match.Start]):
		s.weight = s.weight.quiet()
	}
	return s.weight
}

// fingerprint is the same for messages that differ only in numbers and ids. It is FNV-1a over the words without digits.
func fingerprint(message []byte) uint64 {
	const basis, prime, enough = 14695981039346656037, 1099511628211, 200
	if end := bytes.Index(message, []byte(`","`)); end > 0 {
		message = message[:end] // the next field of an export
	}
	var sum, word uint64 = basis, basis
	numbered := false
	for _, b := range message[:min(len(message), enough)] {
		switch {
		case isLetter(b):
			word = (word ^ uint64(b)) * prime
		case isDigit(b):
			numbered = true
		case numbered:
			word, numbered = sum, false
		default:
			sum = word
		}
	}
	if numbered {
		return sum
	}
	return word
}
