package cli

import (
	"errors"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/gonogo-run/gonogo/internal/render"
)

type outputFormat string

const (
	textFormat outputFormat = "text"
	jsonFormat outputFormat = "json"
	// Only check has these.
	sarifFormat  outputFormat = "sarif"
	githubFormat outputFormat = "github"
)

func (f *outputFormat) String() string { return string(*f) }
func (f *outputFormat) Type() string   { return "FORMAT" }

func (f *outputFormat) Set(text string) error {
	*f = outputFormat(text)
	if !slices.Contains([]outputFormat{textFormat, jsonFormat, sarifFormat, githubFormat}, *f) {
		return errors.New("use text or json, or with check sarif or github")
	}
	return nil
}

// show writes a result to standard output in the format asked for.
func show[T any](c *cli, result T, asText func(*render.Printer, T)) error {
	c.shown = true
	if c.format == jsonFormat {
		return render.JSON(c.stdout, result)
	}
	p := c.printer(c.stdout)
	asText(p, result)
	return p.Err()
}

func (c *cli) printer(w io.Writer) *render.Printer {
	width := columns(w)
	return render.NewPrinter(w, width != nil && os.Getenv("NO_COLOR") == "").FitTo(width)
}

// isTerminal reports whether a person is at the other end, whatever their terminal can do.
func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// columns returns a function that gives a terminal's present width, or nil if the stream is no terminal that can redraw.
func columns(stream any) func() int {
	if !isTerminal(stream) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		if width, _, err := term.GetSize(int(stream.(*os.File).Fd())); err == nil && width > 0 {
			return width
		}
		return usualColumns
	}
}

// progressOutput is where output goes while a command runs. A JSON document has standard output to itself.
func (c *cli) progressOutput() io.Writer {
	if c.format == jsonFormat {
		return c.stderr
	}
	return c.stdout
}
