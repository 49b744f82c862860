package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/server/api"
	"github.com/gonogo-run/gonogo/internal/source"
)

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
