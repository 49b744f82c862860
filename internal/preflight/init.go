package preflight

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
)

// JobFileName is the file that init writes, and that the other commands read unless told another.
const JobFileName = "gonogo.yaml"

//go:embed starter.yaml
var starter string

// Init writes a job file that runs locally as it is, and returns its path. It never overwrites one.
func Init(dir string) (string, error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(dir, JobFileName)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("%s exists already, and was left as it is", path)
	} else if err != nil {
		return "", err
	}
	_, err = file.WriteString(strings.Replace(starter, "NAME", fmt.Sprintf("%q", prose.Slug(filepath.Base(absolute))), 1))
	return path, errors.Join(err, file.Close())
}
