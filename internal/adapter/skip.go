package adapter

import (
	"fmt"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// ErrSkipped marks a file that has no fault, and whose launches were all skipped. It is an ErrNoJob.
var ErrSkipped = fmt.Errorf("%w that gonogo reads", ErrNoJob)

// skipAll lists the launches of a file of which nothing is read, and returns why it has no verdict. Without launches that is otherwise.
func skipAll(in *field.Input, launches []job.Skipped, otherwise error) error {
	if len(launches) == 0 {
		return otherwise
	}
	in.Skipped.Add(launches...)
	first := launches[0]
	return &source.Error{At: first.At, Message: first.What + " was skipped, so the file has no verdict: " + first.Reason, Kind: ErrSkipped}
}

// skipUnparsed lists the launches of a text that does not parse. In a template that is no fault.
func skipUnparsed(in *field.Input, fault error) error {
	launches := scan.Unparsed(in.File)
	if scan.IsTemplate(in.File) {
		return skipAll(in, launches, fault)
	}
	in.Skipped.Add(launches...)
	return fault
}

// inResembledLanguage finds the launches of a program that came without its name, on standard input or to a server.
func inResembledLanguage(file *source.File) []job.Skipped {
	if language := scan.Resembled(file.Text); language != nil {
		return language.Launches(file)
	}
	return nil
}
