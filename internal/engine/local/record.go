package local

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

const recordExtension = ".record"

// record is an attempt's history, which the wrapper and Cancel append lines to:
//
//	pid PID             the wrapper has started
//	exit STATUS         the task's shell has ended
//	cancel NANOSECONDS  SIGTERM was sent
//	member PID START    a process that belonged to the attempt when it was cancelled
//
// The wrapper holds a lock on the file for as long as it lives, so its pid is never mistaken for a reused one.
type record struct {
	held      bool
	pid       int
	exitCode  *int
	finished  bool // it exited before any cancellation
	cancelled time.Time
	members   []identity
	changed   time.Time
}

func (r record) started() bool { return r.held || r.pid != 0 }

func createRecord(path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	if err := lock(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func readRecord(path string) (r record, err error) {
	file, err := os.Open(path)
	if err != nil {
		return r, err
	}
	defer file.Close()
	// The lock comes first: once it is free, the wrapper has written all that it ever will.
	if r.held, err = isLocked(file); err != nil {
		return r, err
	}
	text, err := io.ReadAll(file)
	if err != nil {
		return r, err
	}
	info, err := file.Stat()
	if err != nil {
		return r, err
	}
	r.changed = info.ModTime()
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) >= 2 && strings.HasSuffix(line, "\n") {
			r.read(words)
		}
	}
	return r, nil
}

func (r *record) read(words []string) {
	n, err := strconv.ParseInt(words[1], 10, 64)
	if err != nil {
		return
	}
	switch words[0] {
	case "pid":
		r.pid = int(n)
	case "exit":
		r.exitCode, r.finished = new(int(n)), r.cancelled.IsZero()
	case "cancel":
		r.cancelled = time.Unix(0, n)
	case "member":
		r.members = append(r.members, identity{int(n), words[len(words)-1]})
	}
}

// noteCancel appends the time of the first cancellation, and the members that the record lacks.
func (r record) noteCancel(path string, tree []process) error {
	var lines strings.Builder
	if r.cancelled.IsZero() {
		fmt.Fprintf(&lines, "cancel %d\n", time.Now().UnixNano())
	}
	for _, p := range tree {
		if !slices.Contains(r.members, p.identity) {
			fmt.Fprintf(&lines, "member %d %s\n", p.pid, p.start)
		}
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(lines.String())
	return errors.Join(err, file.Close())
}
