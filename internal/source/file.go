// Package source reads text files into documents whose values remember where they were written.
package source

import (
	"cmp"
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
)

// File is a named text, decoded to UTF-8. All offsets are into Text.
type File struct {
	Name string
	Text string
	// Derived marks text that was worked out from the named file, and so cannot be edited in it.
	Derived bool
	// Origins has, for each line of a text that was put together from others, the start of the line that it was made from.
	Origins []Span

	// encoding is what the byte-order mark said, if there was one, so that an edited copy can be saved alike.
	encoding   encoding.Encoding
	lineStarts []int // built on first use: most files never need a position
}

// Span is a range of bytes in a file. The zero Span is nowhere.
type Span struct {
	File       *File
	Start, End int
}

// Position is a place as people count it: from 1, in characters.
type Position struct {
	File         string
	Line, Column int
}

func (p Position) String() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column)
}

// Span returns the bytes from start up to end.
func (f *File) Span(start, end int) Span {
	start = min(start, len(f.Text))
	return Span{File: f, Start: start, End: min(max(start, end), len(f.Text))}
}

// At returns the empty span at a line and a column in bytes, both from 1.
func (f *File) At(line, byteColumn int) Span {
	starts := f.lines()
	offset := starts[min(max(line, 1), len(starts))-1] + max(byteColumn, 1) - 1
	return f.Span(offset, offset)
}

func (f *File) lines() []int {
	if f.lineStarts == nil {
		f.lineStarts = []int{0}
		for i := range len(f.Text) {
			if f.Text[i] == '\n' || f.Text[i] == '\r' && !strings.HasPrefix(f.Text[i+1:], "\n") {
				f.lineStarts = append(f.lineStarts, i+1)
			}
		}
	}
	return f.lineStarts
}

// IsZero reports whether the span is nowhere.
func (s Span) IsZero() bool { return s.File == nil }

// Or returns the first of s and others that is somewhere.
func (s Span) Or(others ...Span) Span { return cmp.Or(s, cmp.Or(others...)) }

// Position returns where the span starts.
func (s Span) Position() Position {
	if s.IsZero() {
		return Position{}
	}
	s = s.Origin()
	starts := s.File.lines()
	line := sort.SearchInts(starts, s.Start+1)
	return Position{s.File.Name, line, utf8.RuneCountInString(s.File.Text[starts[line-1]:s.Start]) + 1}
}

// Origin returns where a span of a text that was put together was written: its own letters if they stand there, and else their line.
// That is the place to show, as the text itself may hold the values of variables.
func (s Span) Origin() Span {
	if s.IsZero() || len(s.File.Origins) == 0 {
		return s
	}
	line := sort.SearchInts(s.File.lines(), s.Start+1)
	from := s.File.Origins[min(line, len(s.File.Origins))-1]
	_, _, written := from.Line()
	if i := strings.Index(written, s.Text()); i >= 0 {
		return from.File.Span(from.Start+i, from.Start+i+len(s.Text()))
	}
	return from.File.Span(from.Start, from.Start+len(written))
}

// Concat returns the texts of some files as one, whose lines keep their places.
func Concat(name string, files ...*File) *File {
	whole := &File{Name: name, Derived: true}
	var text strings.Builder
	for _, file := range files {
		for i, line := range slices.Collect(strings.Lines(file.Text)) {
			if text.Len() == 0 || strings.HasSuffix(text.String(), "\n") {
				whole.Origins = append(whole.Origins, file.At(i+1, 1).Origin())
			}
			text.WriteString(line)
		}
	}
	whole.Text = text.String()
	return whole
}

// Line splits the line on which the span starts into the text before, in and after the span.
func (s Span) Line() (before, within, after string) {
	text := s.File.Text
	start := strings.LastIndexAny(text[:s.Start], "\r\n") + 1
	end := len(text)
	if n := strings.IndexAny(text[s.Start:], "\r\n"); n >= 0 {
		end = s.Start + n
	}
	split := min(s.End, end)
	return text[start:s.Start], text[s.Start:split], text[split:end]
}

// Error is a fault in the input, with its place.
type Error struct {
	At      Span
	Message string
	Remedy  string
	Kind    error // what errors.Is finds, if anything
}

// Errorf returns an error at a place.
func Errorf(at Span, format string, args ...any) *Error {
	return &Error{At: at, Message: fmt.Sprintf(format, args...)}
}

// WithRemedy adds what the user can do about the error.
func (e *Error) WithRemedy(remedy string) *Error {
	e.Remedy = remedy
	return e
}

func (e *Error) Unwrap() error { return e.Kind }

func (e *Error) Error() string {
	text := e.Message
	if !e.At.IsZero() {
		text = e.At.Position().String() + ": " + text
	}
	if e.Remedy != "" {
		text += "; " + e.Remedy
	}
	return text
}

// Masked returns the same place in a copy of the file that ends there, so that showing it gives no secret away.
func (s Span) Masked() Span {
	const mask = "***"
	s = s.Origin()
	masked := &File{Name: s.File.Name, Text: s.File.Text[:s.Start] + mask}
	return masked.Span(s.Start, s.Start+len(mask))
}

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
