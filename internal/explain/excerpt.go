package explain

import (
	"bytes"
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

	from *surroundings
}

// surroundings is a copy of the text around a match.
type surroundings struct {
	text       []byte
	start, end int
	masked     bool
}

func surround(text []byte, start, end int) *surroundings {
	const reach = 3 << 10
	from, to := max(start-reach, 0), min(end+reach, len(text))
	// Without the blanks, a colour code cannot hide a token from the patterns that find it.
	s := &surroundings{}
	for i, part := range [][]byte{text[from:start], text[start:end], text[end:to]} {
		if s.text = append(s.text, bytes.ReplaceAll(part, []byte{blank}, nil)...); i == 0 {
			s.start = len(s.text)
		} else if i == 1 {
			s.end = len(s.text)
		}
	}
	return s
}

// hide masks secrets before anything is cut out, so that no part of one can slip through.
func (s *surroundings) hide(secrets []string) *surroundings {
	if !s.masked {
		hideSecrets(s.text, secrets)
		s.masked = true
	}
	return s
}

// line returns the line of the match. Of an export's line it keeps the message, and of any long one the part around the match.
func (s *surroundings) line() string {
	const before, after = 160, 320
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

// message returns the match's line, and then the lines after and before it that belong to the same record.
func (s *surroundings) message() [3]string {
	start, end := lineStart(s.text, s.start), lineEnd(s.text, s.end)
	from, to := start, end
	for from > 0 && !startsRecord(s.text[from:]) {
		from = lineStart(s.text, from-1)
	}
	for to < len(s.text) && !startsRecord(s.text[to+1:]) {
		to = lineEnd(s.text, to+1)
	}
	return [3]string{readable(s.text[start:end]), readable(s.text[start:to]), readable(s.text[from:end])}
}

var frames = lazyregexp.New(`File "([^"]+)", line (\d+)|\(([\w$]+\.(?:java|scala|kt)):(\d+)\)`)

// ownFrame returns the innermost frame of the traceback that is not in a library, as FILE:LINE.
func (s *surroundings) ownFrame() string {
	libraries := []string{"-packages/", "/lib/python", "<frozen", "apache_beam/", " java.", " org.apache.", " com.google.common.", " sun.", " jdk.", " scala."}
	above := s.text[max(bytes.LastIndex(s.text[:s.start], []byte("Traceback")), 0):s.start]
	python, java := bytes.FieldsFunc(above, isBreakRune), bytes.FieldsFunc(s.text[s.end:], isBreakRune)
	slices.Reverse(python)
	for i, line := range slices.Concat(python, java) {
		line = append([]byte(" "), unindent(line)...)
		found := frames().FindSubmatch(line)
		if found == nil || (len(found[1]) > 0) != (i < len(python)) || slices.ContainsFunc(libraries, func(l string) bool { return bytes.Contains(line, []byte(l)) }) {
			continue
		}
		return readable(slices.Concat(found[1], found[3], []byte(":"), found[2], found[4]))
	}
	return ""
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
	var lines []Excerpt
	for end := len(w.text); end > 0 && len(lines) < most; {
		start := lineStart(w.text, end)
		if i := slices.IndexFunc(w.text[start:end], func(b byte) bool { return isLetter(b) || isDigit(b) || b >= 0xC0 && b != 0xEF }); i >= 0 {
			lines = append(lines, Excerpt{Line: w.lineAt(start), Count: 1, from: surround(w.text, start+i, start+i+1)})
		}
		end = start - 1
	}
	slices.Reverse(lines)
	return lines
}
