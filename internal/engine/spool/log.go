package spool

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/gonogo-run/gonogo/internal/engine"
)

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

// Log returns files as one log, from an offset on. A file that does not exist is empty.
func Log(offset int64, paths ...string) (engine.Log, error) {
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
		parts, size = append(parts, io.NewSectionReader(file, from, length-from)), size+length
	}
	all.Reader = io.MultiReader(parts...)
	return engine.Log{ReadCloser: all, Size: size}, nil
}
