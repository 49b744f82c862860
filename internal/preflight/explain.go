package preflight

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/explain"
)

// Explanation is why something failed, root cause first.
type Explanation struct {
	File      string      `json:"file,omitempty"`
	Run       string      `json:"run,omitempty"`
	Diagnoses []Diagnosis `json:"diagnoses"`
	Notes     []string    `json:"notes,omitempty"`
}

// Diagnosis is one failure. In a run, it has the attempt whose log it is about.
type Diagnosis struct {
	explain.Diagnosis
	*FailedAttempt
}

// FailedAttempt is an attempt that failed, and how many tasks failed like it.
type FailedAttempt struct {
	Job     string `json:"job"`
	Task    int    `json:"task"`
	Attempt int    `json:"attempt"`
	Tasks   int    `json:"tasks"`
}

// ErrFolder is the error for a folder where a log is wanted.
var ErrFolder = errors.New("is a folder; name a log in it")

// Explainer returns one that knows what the checker does.
func (c Checker) Explainer() explain.Explainer {
	c.Paths = nil // the files that a pasted request names were on another machine
	return explain.Explainer{Facts: c.facts(), Advisers: c.Adapters.Advisers(), Read: c.Adapters.Read, Project: c.Options.Project}
}

// Explain diagnoses a file or standard input. For a path that does not exist, the error is fs.ErrNotExist.
func (c Checker) Explain(path string) (Explanation, error) {
	text, name := c.Stdin, "stdin"
	if path != config.Stdin {
		file, err := c.files().Open(path)
		if err != nil {
			return Explanation{}, err
		}
		defer file.Close()
		if info, err := file.Stat(); err == nil && info.IsDir() {
			return Explanation{}, fmt.Errorf("%s %w", path, ErrFolder)
		}
		text, name = file, path
	}
	return c.ExplainText(name, text)
}

// ExplainText diagnoses a text, which the result calls by a name.
func (c Checker) ExplainText(name string, text io.Reader) (Explanation, error) {
	e := c.Explainer()
	found, err := e.Explain(text)
	if _, named := errors.AsType[*fs.PathError](err); err != nil && !named {
		err = fmt.Errorf("%s: %w", name, err)
	}
	x := Explanation{File: name, Notes: found.Notes}
	for _, d := range found.Diagnoses {
		x.Diagnoses = append(x.Diagnoses, Diagnosis{Diagnosis: d})
	}
	return x, err
}
