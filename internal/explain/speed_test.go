package explain

import (
	"bytes"
	"fmt"
	"testing"
)

// BenchmarkAnErrorOnEveryLine is for profiles of the slowest kind of log. The figures of record come from ./bench.
func BenchmarkAnErrorOnEveryLine(b *testing.B) {
	const line = "2026-03-01 10:00:00,%03d ERROR worker-%d fetch.py:40 ConnectionError: could not connect to host-%d.example.org: Connection refused\n"
	var log []byte
	for i := range 200_000 {
		log = fmt.Appendf(log, line, i%1000, i%450, i)
	}
	b.SetBytes(int64(len(log)))
	for e := newExplainer(); b.Loop(); {
		if _, err := e.Explain(bytes.NewReader(log)); err != nil {
			b.Fatal(err)
		}
	}
}
