package preflight

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Conversion is a request as a gonogo job file.
type Conversion struct {
	JobFile    string       `json:"job_file"`
	NotCarried []NotCarried `json:"not_carried"`
	// Fixes were made to the job file, such as a current GPU for a retired one.
	Fixes []AppliedFix `json:"fixes"`
	// Findings are what remains wrong with it.
	Findings []check.Finding `json:"findings"`
}

// NotCarried is a part of the request that the job file does not hold.
type NotCarried struct {
	What   string `json:"what"`
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// Convert writes the one request of a checked file as a job file, which is to stand beside it.
func (c Checker) Convert(r Result) (Conversion, error) {
	out := Conversion{NotCarried: []NotCarried{}}
	g, err := r.Only()
	if err != nil {
		return out, err
	}
	text, omitted := r.sources.Main.Text, []convert.Omission(nil)
	if !g.Traits.Own || g.Flags != nil {
		read := func(env convert.Env) (*job.Group, error) {
			other := c
			other.Env = env
			return other.readJobs(r.File, Sources{Main: r.sources.Main}, new(0)).Only()
		}
		request := convert.Original{Catalog: c.Facts.Catalog, Formats: c.Adapters.Conversions, Read: read, Env: c.env, Tokens: r.Secrets.Tokens}
		if text, omitted, err = request.JobFile(); err != nil {
			return out, err
		}
	}
	for _, o := range omitted {
		at := o.At.Position()
		out.NotCarried = append(out.NotCarried, NotCarried{o.What, cmp.Or(at.File, r.File), at.Line, at.Column})
	}
	name := filepath.Join(filepath.Dir(r.sources.Main.Name), JobFileName)
	fixed := c.Fix(c.Evaluate(name, Sources{Main: &source.File{Name: name, Text: text}}))
	out.JobFile, out.Fixes, out.Findings = fixed.sources.Main.Text, append([]AppliedFix{}, fixed.Fixes...), fixed.Findings
	return out, nil
}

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
