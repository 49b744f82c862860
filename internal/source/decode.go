package source

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The largest inputs that are read, in bytes.
const (
	MaxJSONBytes  = 256 << 20
	MaxTableBytes = 1 << 30
	MaxOtherBytes = 16 << 20
)

// Read decodes at most limit bytes, and refuses more. A file is measured before it is read.
func Read(name string, r io.Reader, limit int64) (*File, error) {
	var data bytes.Buffer
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
			if info.Size() > limit {
				return nil, tooLarge(name, limit)
			}
			data.Grow(int(info.Size()) + bytes.MinRead)
		}
	}
	if _, err := data.ReadFrom(io.LimitReader(r, limit+1)); err != nil {
		return nil, fmt.Errorf("read %s: %w", name, err)
	}
	if int64(data.Len()) > limit {
		return nil, tooLarge(name, limit)
	}
	return Decode(name, data.Bytes())
}

func tooLarge(name string, limit int64) error {
	return Errorf((&File{Name: name}).Span(0, 0), "the file is over the limit of %d MiB for its kind", limit>>20)
}

// ErrNotUTF8 marks a file that cannot be decoded. The error's place is in a copy of the file with "?" for each such byte.
var ErrNotUTF8 = errors.New("the file is not UTF-8")

// byteOrderMarks has the encoding that writes each mark again.
var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// Decoder turns UTF-16 with a byte-order mark into UTF-8. It drops the mark of UTF-8, and leaves any other bytes as they are.
func Decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode reads UTF-8, or what a byte-order mark says.
func Decode(name string, data []byte) (*File, error) {
	text, _, err := transform.String(Decoder(), string(data))
	if err != nil {
		return nil, fmt.Errorf("decode %s: %w", name, err)
	}
	file := &File{Name: name, Text: text}
	for mark, marked := range byteOrderMarks {
		if bytes.HasPrefix(data, []byte(mark)) {
			file.encoding = marked
		}
	}
	fromUTF16 := file.encoding != nil && file.encoding != unicode.UTF8BOM // whose decoder writes U+FFFD for what it cannot read
	for offset, r := range text {
		if r == 0 || r == utf8.RuneError && (fromUTF16 || !strings.HasPrefix(text[offset:], "\uFFFD")) {
			return nil, notUTF8(file, offset)
		}
	}
	return file, nil
}

func notUTF8(file *File, offset int) error {
	legible := &File{Name: file.Name, Text: strings.ToValidUTF8(strings.ReplaceAll(file.Text, "\x00", ""), "?")}
	err := Errorf(legible.Span(offset, offset+1), "this line has bytes that are not UTF-8").WithRemedy("save it as UTF-8")
	err.Kind = ErrNotUTF8
	switch {
	case strings.HasPrefix(file.Text, "PK\x03\x04"):
		err.At, err.Message = (&File{Name: file.Name}).Span(0, 0), "the file is a workbook or a zip archive, not text"
		err.Remedy = "save it as UTF-8 text, or a table as TSV or CSV"
	case file.Text[offset] == 0:
		err.Message = "this line has a zero byte, so the file is binary or in another encoding"
	}
	return err
}

// HasByteOrderMark reports whether the file was saved with one.
func (f *File) HasByteOrderMark() bool { return f.encoding != nil }

// Bytes returns the text in the encoding that it was read from.
func (f *File) Bytes() ([]byte, error) {
	if f.encoding == nil {
		return []byte(f.Text), nil
	}
	return f.encoding.NewEncoder().Bytes([]byte(f.Text))
}
