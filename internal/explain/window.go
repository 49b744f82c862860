package explain

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"
	"iter"
	"runtime"
	"slices"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/transform"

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

// windows yields an input's windows in order, searched. Reading and searching run ahead, on other processors.
func windows(r io.Reader, pasted bool) iter.Seq[*window] {
	return func(yield func(*window) bool) {
		ahead := min(runtime.GOMAXPROCS(0), maxSearches)
		ordered, spare := make(chan *window, ahead), make(chan *window, ahead+3)
		for range cap(spare) {
			spare <- &window{}
		}
		go func() {
			defer close(ordered)
			w := <-spare
			w.line = 1
			for more := true; more; {
				w.Fill(r)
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
		// The input is read to its end whatever the caller does, so that no goroutine is left behind.
		wanted := true
		for w := range ordered {
			<-w.searched
			wanted = wanted && yield(w)
			spare <- w
		}
	}
}

// Fill reads until the window is full. Its buffer grows as needed, because most inputs are a few lines.
func (w *window) Fill(r io.Reader) {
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
