package explain

import (
	"bytes"
	"html"
	"strconv"
	"unicode/utf8"
)

// Cleaning keeps every byte in its place, so that an offset means the same in the text as in the input.
const (
	blank     = 0    // stands where markup was
	softBreak = '\v' // a line break that was written as \n, which starts no new line of the input
)

// clean removes colour codes, and decodes the escapes of JSON, Go, Python and HTML.
func clean(text []byte) {
	for _, markup := range []struct {
		opens byte
		undo  func(text []byte, at int) int
	}{{'\\', undoEscape}, {'\x1b', undoControl}, {'&', undoEntity}} {
		for at := 0; at < len(text); {
			i := bytes.IndexByte(text[at:], markup.opens)
			if i < 0 {
				break
			}
			at = markup.undo(text, at+i)
		}
	}
}

// overwrite puts a rune at the end of a span, blanks the rest, and returns the span's end.
func overwrite(text []byte, start, end int, r rune) int {
	clear(text[start:end])
	if size := utf8.RuneLen(r); size > 0 && size <= end-start {
		utf8.EncodeRune(text[end-size:], r)
	}
	return end
}

// undoEscape takes a run of backslashes as one, because messages are often quoted several times over.
func undoEscape(text []byte, start int) int {
	at := start
	for at < len(text) && text[at] == '\\' {
		at++
	}
	if at == len(text) {
		return at
	}
	if end := endOfWindowsPath(text, start); end > 0 {
		return end
	}
	switch c := text[at]; c {
	case 'n':
		return overwrite(text, start, at+1, softBreak)
	case 't', 'r':
		return overwrite(text, start, at+1, ' ')
	case '"', '\'', '/', ' ':
		return overwrite(text, start, at+1, rune(c))
	case 'u':
		return undoNumber(text, start, at+1, 4, 16)
	case 'x':
		return undoNumber(text, start, at+1, 2, 16)
	case '0':
		return undoNumber(text, start, at, 3, 8)
	}
	return at
}

func undoNumber(text []byte, start, at, digits, base int) int {
	end := min(at+digits, len(text))
	n, err := strconv.ParseUint(string(text[at:end]), base, 16)
	if err != nil {
		return at
	}
	if n == '\n' {
		n = softBreak
	}
	return overwrite(text, start, end, rune(n))
}

// endOfWindowsPath returns 0 unless the backslash follows a drive's letter.
func endOfWindowsPath(text []byte, at int) int {
	if at < 2 || text[at-1] != ':' || !isLetter(text[at-2]) || at > 2 && (isLetter(text[at-3]) || isDigit(text[at-3])) {
		return 0
	}
	for at < len(text) && text[at] > ' ' && text[at] != '"' && text[at] != '\'' {
		at++
	}
	return at
}

// undoControl blanks a terminal's control sequence: a colour, a cursor movement, or the wrapping of a link.
func undoControl(text []byte, start int) int {
	const longest = 256
	rest := text[start+1 : min(start+longest, len(text))]
	length := 0
	switch {
	case bytes.HasPrefix(rest, []byte("[")):
		length = 2 + bytes.IndexFunc(rest[1:], func(r rune) bool { return r < ' ' || r > '?' })
		if length < 2 || rest[length-1] < '@' {
			length = 0
		}
	case bytes.HasPrefix(rest, []byte("]")):
		length = max(bytes.IndexAny(rest, "\a\x1b\n"), 0)
	case bytes.HasPrefix(rest, []byte("(B")):
		length = 2
	case bytes.HasPrefix(rest, []byte(`\`)):
		length = 1
	}
	return overwrite(text, start, start+1+length, blank)
}

func undoEntity(text []byte, start int) int {
	const longest = len("&#x0000;")
	length := bytes.IndexByte(text[start:min(start+longest, len(text))], ';') + 1
	if length == 0 {
		return start + 1
	}
	decoded := html.UnescapeString(string(text[start : start+length]))
	if r, size := utf8.DecodeRuneInString(decoded); size == len(decoded) && r != '\n' {
		return overwrite(text, start, start+length, r)
	}
	return start + 1
}

func isLetter(b byte) bool { return (b|0x20)-'a' < 26 }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
