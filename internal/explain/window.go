package explain

import (
	"bytes"
	"io"
	"iter"
	"runtime"
	"slices"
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
