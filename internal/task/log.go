package task

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/mask"
)

// logPipe carries what a task prints to its log, without its secrets.
// It also keeps a task that opens /dev/stderr from emptying that file.
type logPipe struct {
	*os.File // the end to write to
	reader   *os.File
	copied   chan struct{}
}

func openLogPipe(log io.Writer, secrets []string) (*logPipe, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p := &logPipe{writer, reader, make(chan struct{})}
	go func() {
		defer close(p.copied)
		masked := mask.NewWriter(lossy{log}, secrets)
		_, _ = io.Copy(masked, reader) // its only error is the deadline of drain
		_ = masked.Close()
	}()
	return p, nil
}

// drain returns when all has been copied, or after a while if a process that could not be ended has the pipe open.
func (p *logPipe) drain() {
	_ = p.Close()
	_ = p.reader.SetReadDeadline(time.Now().Add(daemonPatience))
	<-p.copied
}

// relayed returns a pipe that leads to a log through the relay, and one that ends when all that was written to the first is there.
func (e *Executor) relayed(log *os.File) (pipe, copied *os.File, err error) {
	reader, pipe, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	defer reader.Close()
	copied, copying, err := os.Pipe()
	if err != nil {
		return nil, nil, errors.Join(err, pipe.Close())
	}
	defer copying.Close()
	if err := e.relay.send(reader, log, copying); err != nil {
		return nil, nil, errors.Join(err, pipe.Close(), copied.Close())
	}
	return pipe, copied, nil
}

// awaitCopy is drain for the relay. It does nothing with nil.
func awaitCopy(copied *os.File) {
	_ = copied.SetReadDeadline(time.Now().Add(daemonPatience))
	_, _ = copied.Read(make([]byte, 1))
	_ = copied.Close()
}

// lossy drops what cannot be written, so that a full disk does not stop a task that prints.
type lossy struct{ io.Writer }

func (l lossy) Write(p []byte) (int, error) {
	_, _ = l.Writer.Write(p)
	return len(p), nil
}

// secrets returns the values of the job's secrets, which the runner has under the task's names for them.
func (t *spec) secrets() (values []string) {
	for name := range t.Job.Secrets {
		values = append(values, os.Getenv(name))
	}
	return values
}

// joined reads several files in turn.
type joined struct {
	io.Reader
	open []*os.File
}

func (j joined) Close() (err error) {
	for _, file := range j.open {
		err = errors.Join(err, file.Close())
	}
	return err
}

// ReadLog returns files as one log, from an offset on. A file that does not exist is empty.
func ReadLog(offset int64, paths ...string) (engine.Log, error) {
	var all joined
	var parts []io.Reader
	var size int64
	for _, path := range paths {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return engine.Log{}, errors.Join(err, all.Close())
		}
		all.open = append(all.open, file)
		length, err := file.Seek(0, io.SeekEnd)
		if err != nil {
			return engine.Log{}, errors.Join(err, all.Close())
		}
		from := min(max(offset-size, 0), length)
		parts = append(parts, io.NewSectionReader(file, from, length-from))
		size += length
	}
	all.Reader = io.MultiReader(parts...)
	return engine.Log{ReadCloser: all, Size: size}, nil
}
