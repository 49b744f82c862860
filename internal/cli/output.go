package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"golang.org/x/term"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/source"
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

// exitStatus ends the program with a status, once the result or the reason has been printed.
type exitStatus int

const (
	exitNoGo  exitStatus = 1 // or a run that did not succeed
	exitUsage exitStatus = 2 // or input that cannot be read, or a fault of gonogo's own
)

func (s exitStatus) Error() string { return fmt.Sprint("exit status ", int(s)) }

// fail says why a command failed, and returns its exit status.
// Where JSON was asked for and there is no result, the document is the one that a server would answer with.
func (c *cli) fail(err error, asJSON bool) exitStatus {
	document := &api.Error{Message: err.Error()}
	status, said := errors.AsType[exitStatus](err)
	if said {
		document.Message = "nothing was started" // the one way to end with a status and no result
	} else if _, placed := errors.AsType[*source.Error](err); placed {
		status, document.Findings = exitUsage, preflight.Faults("", err)
		c.printer(c.stderr).Findings(document.Findings, false)
	} else {
		status = exitUsage
		c.printer(c.stderr).Error(err)
	}
	if answer, ok := errors.AsType[*api.Error](err); ok {
		document = answer
	}
	if asJSON && !c.shown {
		_ = render.JSON(c.stdout, document) // standard error has the reason too
	}
	return status
}

// asksForJSON reads arguments that could not be parsed as far as --format.
func asksForJSON(args []string) bool {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	for i, arg := range args {
		if arg == "--format=json" || arg == "json" && i > 0 && args[i-1] == "--format" {
			return true
		}
	}
	return false
}
