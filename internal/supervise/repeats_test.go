package supervise

import (
	"fmt"
	"testing"
)

func TestWhichLinesAreNew(t *testing.T) {
	for format, want := range map[string]bool{
		"step %d": true, "processed %d documents, 0 failed": true, "epoch 1 error=0.%d": true, "done %d, errors: 0, left: 9": true,
		"10:00:%d still here": false, `{"time":"2026-03-01T10:00:%dZ","message":"idle"}`: false,
		"HTTP Error 503: Service Unavailable (attempt %d)": false, "ERROR: request %d was rejected": false, "Retrying in %ds": false,
	} {
		var n seenLines
		if n.isNew(fmt.Appendf(nil, format, 10)); n.isNew(fmt.Appendf(nil, format, 11)) != want {
			t.Errorf("%q again: new is not %v", format, want)
		}
	}
}
