package explain

import (
	"bytes"
	"slices"

	"github.com/gonogo-run/gonogo/internal/explain/phrase"
)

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
