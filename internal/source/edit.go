package source

import (
	"cmp"
	"slices"
	"strings"
)

// Edit replaces the text of a span. The zero Edit is one that could not be made.
type Edit struct {
	At  Span
	New string
}

// Text returns what is written in the span.
func (s Span) Text() string {
	if s.IsZero() {
		return ""
	}
	return s.File.Text[s.Start:s.End]
}

// Replace changes the last old within the span, in any letter case, and leaves quotes and the rest as they are.
func (s Span) Replace(old, replacement string) Edit {
	text := s.Text()
	for i := len(text) - len(old); i >= 0 && old != ""; i-- {
		if strings.EqualFold(text[i:i+len(old)], old) {
			return Edit{s.File.Span(s.Start+i, s.Start+i+len(old)), replacement}
		}
	}
	return Edit{}
}

// Append inserts text after the span.
func (s Span) Append(text string) Edit {
	if s.IsZero() {
		return Edit{}
	}
	return Edit{s.File.Span(s.End, s.End), text}
}

// AddBefore inserts a field ahead of a map's key, in the style of that key: JSON, flow or block. value is a literal.
func AddBefore(key *Node, name, value string) Edit {
	written := key.Span().Text()
	if key == nil || strings.Trim(written, `"'`) != key.Text {
		return Edit{} // the key was made from a flag
	}
	quote := written[:(len(written)-len(key.Text))/2]
	before, _, _ := key.At.Line()
	text := key.At.File.Text
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	after := newline + strings.ReplaceAll(before, "-", " ")
	lead := strings.TrimRight(text[:key.At.Start], " \t\r\n")
	inBraces := strings.HasSuffix(lead, "{") || strings.HasSuffix(lead, ",") && (quote != "" || strings.Contains(before, "{"))
	if startsLine := strings.TrimSpace(before) == ""; inBraces && startsLine {
		after = "," + after
	} else if inBraces {
		after = ", "
	}
	if quote == "" {
		value = strings.Trim(value, `"`)
	}
	return Edit{key.At.File.Span(key.At.Start, key.At.Start), quote + name + quote + ": " + value + after}
}

// Apply returns a copy of the file with those of the edits that are in it, or false if two overlap.
func (f *File) Apply(edits []Edit) (*File, bool) {
	edits = slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return e.At.File != f })
	slices.SortStableFunc(edits, func(a, b Edit) int { return cmp.Compare(a.At.Start, b.At.Start) })
	var text strings.Builder
	done := 0
	for _, e := range slices.Compact(edits) {
		if e.At.Start < done {
			return nil, false
		}
		text.WriteString(f.Text[done:e.At.Start] + e.New)
		done = e.At.End
	}
	return &File{Name: f.Name, Text: text.String() + f.Text[done:], encoding: f.encoding}, true
}

// Contains reports whether all of another span is in this one.
func (s Span) Contains(other Span) bool {
	return !s.IsZero() && s.File == other.File && s.Start <= other.Start && other.End <= s.End
}

// Within reports whether one of the spans contains this one.
func (s Span) Within(spans ...Span) bool {
	return slices.ContainsFunc(spans, func(outer Span) bool { return outer.Contains(s) })
}

// Overlaps reports whether two spans share any text.
func (s Span) Overlaps(other Span) bool {
	return s.File == other.File && s.Start < other.End && other.Start < s.End
}
