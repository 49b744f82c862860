package explain

import (
	"bytes"
	"html"
	"strconv"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// lineReach is how far a line is followed from a match. A longer one holds many messages.
const lineReach = 600

func isBreak(b byte) bool { return b <= '\r' && (b == '\n' || b == softBreak || b == '\r') }

func lineStart(text []byte, at int) int {
	limit := max(at-lineReach, 0)
	for at > limit && !isBreak(text[at-1]) {
		at--
	}
	return at
}

func lineEnd(text []byte, at int) int {
	line := text[at:min(at+lineReach, len(text))]
	for _, b := range [...]byte{'\n', softBreak, '\r'} {
		if i := bytes.IndexByte(line, b); i >= 0 {
			line = line[:i]
		}
	}
	return at + len(line)
}

// unindent also passes over blanks, and the bars that Terraform and others draw.
func unindent(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' || line[0] == blank || line[0] == '|' || line[0] >= 0x80) {
		line = line[1:]
	}
	return line
}

// recordStarts are shapes in which 9 stands for any digit.
var recordStarts = []string{
	"9999-99-99", "9999/99/99", "99/99/99", "99:99:99", "[9", "[ ", "I9999 ", "W9999 ", "E9999 ", "F9999 ", `{"`, "---",
	"INFO", "DEBUG", "WARN", "ERROR", "FATAL", "CRITICAL", "[INFO", "[DEBUG", "[WARN", "[ERROR", "Normal ", "Warning ", "Traceback ", "$ ",
}

// startsRecord reports whether a line is certainly a new message, and not the rest of a wrapped one.
func startsRecord(line []byte) bool {
	line = unindent(line)
	for _, shape := range recordStarts {
		if hasShape(line, shape) {
			return true
		}
	}
	if name, _, ok := bytes.Cut(line[:min(len(line), 80)], []byte("Error: ")); ok && len(name) > 0 && !bytes.ContainsAny(name, " \n\v") {
		return true // the last line of a traceback
	}
	return len(line) > 3 && hasShape(line[3:], " 99 99:99:99") // syslog
}

func hasShape(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		if text[i] != shape[i] && (shape[i] != '9' || !isDigit(text[i])) {
			return false
		}
	}
	return true
}

// isOneMessage reports whether every line break in a span may be a wrap: it ends a long line or an open one, and no record follows.
func isOneMessage(text []byte, start, end int) bool {
	const narrowest = 24
	for at := lineEnd(text[:end], start); at < end; at = lineEnd(text[:end], at) {
		if !isBreak(text[at]) {
			continue
		}
		line := bytes.TrimRight(text[lineStart(text, at):at], " \x00")
		for at < end && isBreak(text[at]) {
			at++
		}
		isOpen := bytes.HasSuffix(line, []byte(":")) || bytes.HasSuffix(line, []byte("{"))
		startsError := bytes.HasSuffix(line, []byte(".")) && hasShape(text[at:], "Error ")
		if len(line) < narrowest && !isOpen || startsRecord(text[at:]) || startsError {
			return false
		}
	}
	return true
}

// isQuiet reports whether the last log level before a match is below error.
// The severity of an export is passed over: Cloud Logging files pip's errors under INFO, and all of standard error under ERROR.
func isQuiet(head []byte) (quiet bool) {
	head = unindent(head)
	quiet = hasShape(head, "I9999 ") || hasShape(head, "W9999 ") ||
		bytes.Contains(head, []byte(": W ")) || bytes.Contains(head, []byte(": I "))
	for i := 0; i < len(head); i++ {
		if !isLetter(head[i]) {
			continue
		}
		start := i
		for i < len(head) && isLetter(head[i]) {
			i++
		}
		word := head[start:i]
		if len(word) < len("INFO") || i < len(head) && (head[i] == ',' || head[i] == '"') {
			continue
		}
		labelled := i < len(head) && (head[i] == ':' || head[i] == ']') || start > 0 && head[start-1] == '='
		switch string(word) {
		case "INFO", "DEBUG", "WARN", "WARNING", "UserWarning", "FutureWarning", "DeprecationWarning", "RuntimeWarning", "Retrying":
			quiet = true
		case "info", "debug", "warn", "warning", "Warning":
			quiet = quiet || labelled
		case "ERROR", "FATAL", "CRITICAL", "SEVERE":
			quiet = false
		}
	}
	return quiet
}

// isCode reports whether the line that starts at a place is a frame of a traceback, or the source that one quotes.
func isCode(text []byte, start int) bool {
	line := unindent(text[start:lineEnd(text, start)])
	if len(line) == 0 || isDigit(line[0]) && isDigit(text[start]) || line[0] == '{' {
		return false
	}
	for _, prefix := range [...]string{"raise ", "except ", "throw new ", `echo "`, "echo '", "--> ", "---> ", "----> ", "-> 9"} {
		if hasShape(line, prefix) {
			return true
		}
	}
	frame := bytes.TrimRight(bytes.TrimPrefix(line, []byte("at ")), " ")
	isJavaFrame := bytes.Contains(frame, []byte(".java:")) && !bytes.Contains(frame, []byte(" "))
	isPythonFrame := hasShape(line, `File "`) && bytes.Count(line, []byte(" ")) <= 5
	isNumberedByIPython := isDigit(line[0]) && hasShape(text[start:], "  ") && hasShape(bytes.TrimLeft(line, "0123456789"), "     ")
	if isJavaFrame || isPythonFrame || isNumberedByIPython {
		return true
	}
	if start < 2 || !hasShape(text[start:], "    ") {
		return false
	}
	above := text[lineStart(text, start-2) : start-1]
	return hasShape(unindent(above), `File "`) && indent(text[start:]) > indent(above)
}

func indent(line []byte) int { return len(line) - len(bytes.TrimLeft(line, " ")) }

var failureWords = lazyregexp.New(`(?i)fail|error|exception|non-zero|limit`)

// onlyWarns reports whether a text starts with a warning or a note, has no record of any other kind, and speaks of no failure.
func onlyWarns(text []byte) bool {
	if failureWords().Match(text) {
		return false
	}
	for i, line := range bytes.FieldsFunc(text, isBreakRune) {
		if (i == 0 || startsRecord(line)) && !isQuiet(line) && !hasShape(unindent(line), "Normal ") {
			return false
		}
	}
	return true
}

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
