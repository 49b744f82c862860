package explain

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/mask"
)

// Excerpt is a line of the input, or of a long line the part that matters. Secrets are taken out.
type Excerpt struct {
	Line  int    `json:"line"`
	Text  string `json:"text"`
	Count int    `json:"count"`

	from *snippet
}

// snippet is a copy of the text around a match.
type snippet struct {
	text       []byte
	start, end int
	masked     bool
}

func newSnippet(text []byte, start, end int) *snippet {
	const reach = 3 << 10
	from, to := max(start-reach, 0), min(end+reach, len(text))
	// Without the blanks, a colour code cannot hide a token from the patterns that find it.
	unblanked := func(part []byte) []byte { return bytes.ReplaceAll(part, []byte{blank}, nil) }
	before, match, after := unblanked(text[from:start]), unblanked(text[start:end]), unblanked(text[end:to])
	return &snippet{text: slices.Concat(before, match, after), start: len(before), end: len(before) + len(match)}
}

// line returns the line of the match. Of an export's line it keeps the message, and of any long one the part around the match.
// Secrets are masked before anything is cut out, so that no part of one can slip through.
func (s *snippet) line(secrets []string) string {
	const before, after = 160, 320
	if !s.masked {
		hideSecrets(s.text, secrets)
		s.masked = true
	}
	start, end := lineStart(s.text, s.start), lineEnd(s.text, s.end)
	for _, key := range []string{`Payload":"`, `Payload": "`, `"message":"`, `"message": "`} {
		if i := bytes.LastIndex(s.text[start:s.start], []byte(key)); i >= 0 {
			start += i + len(key)
			if length := bytes.Index(s.text[s.end:end], []byte(`","`)); length >= 0 {
				end = s.end + length
			}
			end = start + len(bytes.TrimRight(s.text[start:end], `",}`))
		}
	}
	text := readable(s.text[max(start, s.start-before):max(min(end, s.end+after), s.start)])
	if start < s.start-before {
		text = "..." + text
	}
	if end > s.end+after {
		text += "..."
	}
	return text
}

// record returns the match's line: alone, with the later lines of the same log record, and with the earlier ones.
func (s *snippet) record() (line, withLater, withEarlier string) {
	start, end := lineStart(s.text, s.start), lineEnd(s.text, s.end)
	from, to := start, end
	for from > 0 && !startsRecord(s.text[from:]) {
		from = lineStart(s.text, from-1)
	}
	for to < len(s.text) && !startsRecord(s.text[to+1:]) {
		to = lineEnd(s.text, to+1)
	}
	return readable(s.text[start:end]), readable(s.text[start:to]), readable(s.text[from:end])
}

var (
	pythonFrame = lazyregexp.New(`File "([^"]+)", line (\d+)`)
	javaFrame   = lazyregexp.New(`\(([\w$]+\.(?:java|scala|kt)):(\d+)\)`)
	inLibrary   = lazyregexp.New(`-packages/|/lib/python|<frozen|apache_beam/|(?:^| )(?:java|org\.apache|com\.google\.common|sun|jdk|scala)\.`)
)

// ownFrame returns the innermost frame of the traceback that is not in a library, as FILE:LINE.
// That is the last one above Python's message, and the first one below Java's.
func (s *snippet) ownFrame() string {
	firstOwn := func(frame *regexp.Regexp, lines [][]byte) string {
		for _, line := range lines {
			if found := frame.FindSubmatch(line); found != nil && !inLibrary().Match(unindent(line)) {
				return readable(slices.Concat(found[1], []byte(":"), found[2]))
			}
		}
		return ""
	}
	traceback := max(bytes.LastIndex(s.text[:s.start], []byte("Traceback")), 0)
	above := bytes.FieldsFunc(s.text[traceback:s.start], isBreakRune)
	slices.Reverse(above)
	return cmp.Or(firstOwn(pythonFrame(), above), firstOwn(javaFrame(), bytes.FieldsFunc(s.text[s.end:], isBreakRune)))
}

func isBreakRune(r rune) bool { return r < utf8.RuneSelf && isBreak(byte(r)) }

// readable makes one line of masked text.
func readable(text []byte) string {
	words := strings.Fields(strings.ToValidUTF8(mask.Marked(text), "?"))
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "│" || word == `\` || word == "\uFEFF" }), " ")
}

// hideSecrets looks for each line of each value as it stands in a cleaned text.
func hideSecrets(text []byte, values []string) {
	var lines [][]byte
	for _, value := range values {
		for line := range strings.Lines(value) {
			secret := []byte(strings.TrimSpace(line))
			clean(secret)
			lines = append(lines, bytes.ReplaceAll(secret, []byte{blank}, nil))
		}
	}
	mask.Hide(text, lines...)
}

// Redact returns a text as one line, without the given values and whatever is named or shaped like a token or a key.
func Redact(text string, values []string) string {
	copied := []byte(text)
	hideSecrets(copied, values)
	return readable(copied)
}

// lastLines returns the input's last lines that have words.
func lastLines(w *window) []Excerpt {
	const most = 3
	startsWord := func(b byte) bool { return isLetter(b) || isDigit(b) || b >= 0xC0 && b != 0xEF } // 0xEF starts a byte-order mark
	var lines []Excerpt
	for end := len(w.text); end > 0 && len(lines) < most; {
		start := lineStart(w.text, end)
		if i := slices.IndexFunc(w.text[start:end], startsWord); i >= 0 {
			lines = append(lines, Excerpt{Line: w.lineAt(start), Count: 1, from: newSnippet(w.text, start+i, start+i+1)})
		}
		end = start - 1
	}
	slices.Reverse(lines)
	return lines
}
