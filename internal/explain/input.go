package explain

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/transform"

	"github.com/gonogo-run/gonogo/internal/source"
)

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
