package gcpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"time"

	"google.golang.org/api/logging/v2"
)

// keptLogBytes bounds the memory of one stream. Of a longer one, the start is dropped.
const keptLogBytes = 32 << 20

// Stream is the entries of Cloud Logging that match a filter, as a text that grows. It is safe for concurrent use.
type Stream struct {
	entries         *logging.EntriesService
	project, filter string
	// every is the least time between two reads: a project has only 60 a minute.
	every time.Duration

	mu       sync.Mutex
	text     []byte
	dropped  int64
	readAt   time.Time
	newest   string          // the timestamp of the last entry
	atNewest map[string]bool // the entries with that timestamp
}

// Stream touches nothing yet.
func (c *Client) Stream(project, filter string, every time.Duration) *Stream {
	return &Stream{entries: Open(c, logging.NewService, "logging", "").Entries, project: project, filter: filter, every: every}
}

// From returns the text from an offset, and its whole size. fresh reads on however recent the last read was.
func (s *Stream) From(ctx context.Context, offset int64, fresh bool) (text io.ReadCloser, size int64, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if fresh || time.Since(s.readAt) >= s.every {
		s.readAt, err = time.Now(), s.read(ctx)
	}
	start := min(max(offset-s.dropped, 0), int64(len(s.text)))
	return io.NopCloser(bytes.NewReader(s.text[start:])), s.dropped + int64(len(s.text)), err
}

func (s *Stream) read(ctx context.Context) error {
	request := &logging.ListLogEntriesRequest{
		ResourceNames: []string{"projects/" + s.project}, Filter: s.filter, OrderBy: "timestamp asc", PageSize: 1000,
	}
	if s.newest != "" {
		request.Filter += fmt.Sprintf(" timestamp>=%q", s.newest)
	}
	return s.entries.List(request).Pages(Repeatable(ctx), func(page *logging.ListLogEntriesResponse) error {
		for _, entry := range page.Entries {
			if entry.Timestamp != s.newest {
				s.newest, s.atNewest = entry.Timestamp, map[string]bool{}
			}
			if !s.atNewest[entry.InsertId] {
				s.atNewest[entry.InsertId] = true
				s.text = append(append(s.text, bytes.TrimRight(message(entry), "\n")...), '\n')
			}
		}
		if extra := len(s.text) - keptLogBytes; extra > 0 {
			s.text, s.dropped = s.text[extra:], s.dropped+int64(extra)
		}
		return nil
	})
}

func message(entry *logging.LogEntry) []byte {
	var payload struct{ Message, Exception, Line string }
	if entry.TextPayload != "" || json.Unmarshal(entry.JsonPayload, &payload) != nil {
		return []byte(entry.TextPayload)
	}
	if text := payload.Message + payload.Line + "\n" + payload.Exception; text != "\n" {
		return []byte(text)
	}
	return entry.JsonPayload
}
