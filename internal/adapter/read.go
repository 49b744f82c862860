package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

var (
	// ErrNoJob marks a file that is something else than a job, as against a job with a fault.
	ErrNoJob = errors.New("the file holds no job")
	// ErrSkipped marks a file that has no fault, and whose launches were all skipped. It is an ErrNoJob.
	ErrSkipped = fmt.Errorf("%w that gonogo reads", ErrNoJob)
)

// Read returns the groups that a file asks for: one for each launch of a script or Job of a manifest, and else one.
// What makes the file unusable comes back as one or more *source.Error. Launches that are not read go to in.Skipped.
func (s *Set) Read(in field.Input) ([]*job.Group, error) {
	in.ReadScript, in.Engines = s.readCommands, s.EngineNames()
	groups, skipped, err := s.read(in)
	in.Skipped.Add(skipped...)
	if errors.Is(err, ErrNoJob) && len(skipped) > 0 {
		first := skipped[0]
		err = &source.Error{At: first.At, Message: first.What + " was skipped, so the file has no verdict: " + first.Reason, Kind: ErrSkipped}
	}
	for _, g := range groups {
		g.File = in.File
		err = cmp.Or(err, s.Bind(g))
	}
	return groups, err
}

// MayRead reports whether a format claims files of that name. Any may be in JSON, in YAML or in a shell script.
func (s *Set) MayRead(path string) bool {
	name := strings.ToLower(filepath.Base(path))
	matches := func(pattern string) bool {
		matched, _ := filepath.Match(pattern, name)
		return matched
	}
	return slices.ContainsFunc([]string{"*.yaml", "*.yml", "*.json"}, matches) || shell.IsScript(&source.File{Name: name}) ||
		slices.ContainsFunc(s.Formats, func(f format.Format) bool { return slices.ContainsFunc(f.Files, matches) })
}

// HasJobWords reports whether a text that cannot be read was meant as a job.
func (s *Set) HasJobWords(text string) bool {
	has := func(word string) bool { return strings.Contains(text, word) }
	return slices.ContainsFunc(s.Formats, func(f format.Format) bool { return slices.ContainsFunc(f.Words, has) })
}

// Marks returns those of all the formats.
func (s *Set) Marks() []scan.Mark {
	return collect(s.Formats, func(f format.Format) (scan.Mark, bool) { return f.Mark, true })
}

// read and its helpers return what they skip, and do not list it, as the file may turn out to be something else.
func (s *Set) read(in field.Input) ([]*job.Group, job.SkipList, error) {
	text, match := s.detect(in, true)
	switch language := scan.Named(in.File.Name); {
	case match >= format.Likely:
		return readAs(text, in)
	case language != nil:
		return s.readOtherLanguage(in, language)
	case shell.IsScript(in.File):
		return s.readScript(in)
	}
	groups, skipped, err := s.readDocuments(&in)
	switch {
	case len(in.Docs) > 0 && !errors.Is(err, ErrNoJob):
		return groups, skipped, err
	case match == format.Possible:
		return readAs(text, in)
	case len(in.Docs) == 0 || in.Root.Kind == source.Scalar:
		return s.readUnmarked(in, err)
	}
	skipped.Add(scan.Requests(in.Docs)...)
	if len(skipped) == 0 {
		skipped = scan.Steps(in.File, in.Docs)
	}
	if len(skipped) == 0 {
		skipped = inResembledLanguage(in.File)
	}
	return nil, skipped, err
}

// detect returns the best of the text formats, or of the others, that would read the whole file.
func (s *Set) detect(in field.Input, text bool) (best format.Format, match format.Match) {
	for _, f := range s.Formats {
		if f.Detect == nil || f.Text != text {
			continue
		}
		if m := f.Detect(&in); m > match && m != format.Partial {
			best, match = f, m
		}
	}
	return best, match
}

// readAs returns ErrNoJob for a file without a launch, as a program need not have one.
func readAs(f format.Format, in field.Input) (groups []*job.Group, skipped job.SkipList, err error) {
	in.Skipped = &skipped
	groups, err = f.Read(&in)
	if err == nil && len(groups) == 0 {
		err = noJob(in.File.Span(0, 0), "gonogo saw no launch in this file", "")
	}
	for _, g := range groups {
		g.Format = cmp.Or(g.Format, f.Name)
	}
	return groups, skipped, err
}

// readDocuments leaves the file's documents in the input, if it has any.
func (s *Set) readDocuments(in *field.Input) (groups []*job.Group, skipped job.SkipList, _ error) {
	docs, err := source.Parse(in.File)
	if len(docs) == 0 || err != nil {
		return nil, nil, cmp.Or(err, noJob(in.File.Span(0, 0), "the file is empty", "`gonogo init` writes a job file to start from"))
	}
	in.Docs, in.Root = docs, docs[0]
	for _, f := range s.Formats {
		if f.Detect == nil || f.Text || f.Detect(in) != format.Partial {
			continue
		}
		own, others, err := readAs(f, *in)
		skipped.Add(others...)
		if err != nil && !errors.Is(err, ErrNoJob) {
			return nil, skipped, err
		}
		groups = append(groups, own...)
	}
	if len(groups) > 0 {
		return groups, skipped, nil
	}
	if best, match := s.detect(*in, false); match != format.No {
		groups, others, err := readAs(best, *in)
		return groups, append(skipped, others...), err
	}
	titles := collect(s.Formats, func(f format.Format) (string, bool) {
		return f.Traits.Title, f.Detect != nil && f.Traits.Title != "" && !f.Traits.Own
	})
	return nil, skipped, noJob(in.Root.At, "this is not a gonogo job file, a launch script, or a job for "+prose.Or(titles),
		`a gonogo job file has the line "gonogo: 1"`)
}

// readOtherLanguage lists the launches of a file whose name shows a language that is not read. The name may mislead, if there are none.
func (s *Set) readOtherLanguage(in field.Input, language *scan.Language) ([]*job.Group, job.SkipList, error) {
	launches := language.Launches(in.File)
	if len(launches) == 0 {
		if groups, skipped, err := s.readDocuments(&in); err == nil {
			return groups, skipped, nil
		}
	}
	return nil, launches, noJob(in.File.Span(0, 0), "gonogo does not read "+language.Files+", and saw no launch in this file", "")
}

func (s *Set) readScript(in field.Input) ([]*job.Group, job.SkipList, error) {
	groups, skipped, err := s.readCommands(in)
	if err != nil {
		return s.unparsed(in.File, err)
	}
	if len(groups) == 0 {
		err = noJob(in.File.Span(0, 0), "the script has no launch by "+s.programNames(), "")
	}
	return groups, append(scan.Directives(in.File), skipped...), err
}

// programNames words the programs whose commands are read.
func (s *Set) programNames() string {
	var names []string
	for _, f := range s.Formats {
		for _, program := range f.Commands {
			name := f.Traits.Title
			if len(program.Names) > 0 {
				name, _, _ = strings.Cut(program.Names[0], " ")
			}
			if program.Read != nil && !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return prose.Or(names)
}

// readUnmarked reads a text that is no document, and has no mark of what else it is: a pasted command, or a pasted program.
func (s *Set) readUnmarked(in field.Input, notDocument error) ([]*job.Group, job.SkipList, error) {
	groups, skipped, _ := s.readCommands(in)
	if len(groups) > 0 {
		return groups, skipped, nil
	}
	if inProgram := inResembledLanguage(in.File); len(inProgram) > 0 {
		return nil, inProgram, ErrNoJob
	}
	if len(skipped) > 0 && !scan.HasMark(in.File, s.Marks()) {
		return nil, skipped, ErrNoJob
	}
	return s.unparsed(in.File, notDocument)
}

func (s *Set) readCommands(in field.Input) (groups []*job.Group, skipped job.SkipList, err error) {
	var programs []command.Program
	for _, f := range s.Formats {
		for _, program := range f.Commands {
			program.Format = f.Name
			programs = append(programs, program)
		}
	}
	in.Skipped = &skipped
	groups, err = command.Read(&in, programs)
	return groups, skipped, err
}

func noJob(at source.Span, message, remedy string) error {
	return &source.Error{At: at, Message: message, Remedy: remedy, Kind: ErrNoJob}
}

// unparsed finds the launches of a text that does not parse. In a template that is no fault.
func (s *Set) unparsed(file *source.File, fault error) ([]*job.Group, job.SkipList, error) {
	launches := scan.Unparsed(file, s.Marks())
	if len(launches) > 0 && scan.IsTemplate(file) {
		fault = ErrNoJob
	}
	return nil, launches, fault
}

// inResembledLanguage finds the launches of a program that came without its name, on standard input or to a server.
func inResembledLanguage(file *source.File) []job.SkippedLaunch {
	if language := scan.Resembled(file.Text); language != nil {
		return language.Launches(file)
	}
	return nil
}
