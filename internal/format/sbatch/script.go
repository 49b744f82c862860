package sbatch

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

const mark = "#SBATCH"

var nearMark = lazyregexp.New(`(?i)^([ \t]*#[ \t]*SBATCH)[ \t]+-`)

// directives are the lines of a script that sbatch reads, and those that only look so. No span holds its line's end.
type directives struct {
	read, late, misspelt []source.Span
	firstCommand         source.Span
}

func findDirectives(file *source.File) (l directives) {
	start := 0
	for line := range strings.Lines(file.Text) {
		at := file.Span(start, start+len(strings.TrimRight(line, "\r\n")))
		start += len(line)
		trimmed := strings.TrimSpace(line)
		isComment, started := strings.HasPrefix(trimmed, "#"), !l.firstCommand.IsZero()
		switch {
		case strings.HasPrefix(line, mark) && started:
			l.late = append(l.late, at)
		case strings.HasPrefix(line, mark):
			l.read = append(l.read, at)
		case isComment && !started && nearMark().MatchString(line):
			l.misspelt = append(l.misspelt, at)
		case !isComment && !started && trimmed != "":
			l.firstCommand = at
		}
	}
	if len(l.late) > 0 && (len(l.read) > 0 || shell.IsScript(file) || hasOwnExtension(file)) {
		l.late = onlyComments(file, l.late)
	} else {
		l.late = nil
	}
	return l
}

// onlyComments drops the lines that are in a here-document or a string, and so belong to a script that this one writes.
func onlyComments(file *source.File, lines []source.Span) []source.Span {
	comments, err := shell.Comments(file)
	return slices.DeleteFunc(lines, func(at source.Span) bool {
		if err != nil {
			return strings.Contains(file.Text[:at.Start], "<<") || strings.Contains(file.Text[:at.Start], `"""`)
		}
		return !comments[at.Start]
	})
}

func hasOwnExtension(file *source.File) bool {
	return slices.Contains([]string{".sbatch", ".slurm"}, strings.ToLower(filepath.Ext(file.Name)))
}

// detect takes a file, in any language, that is meant for sbatch.
func detect(in *field.Input) format.Match {
	file := in.File
	if hasOwnExtension(file) && strings.HasPrefix(file.Text, "#!") {
		return format.Certain
	}
	isDocument := slices.Contains([]string{".yaml", ".yml", ".json", ".md"}, filepath.Ext(file.Name))
	if isDocument || !strings.Contains(file.Text, "SBATCH") && !strings.Contains(file.Text, "#sbatch") {
		return format.No
	}
	l := findDirectives(file)
	isMeant := func(at source.Span) bool { return !strings.Contains(at.Text(), " sbatch") } // else it shows how to submit the file
	if len(l.read)+len(l.late) > 0 || (shell.IsScript(file) || hasOwnExtension(file)) && slices.ContainsFunc(l.misspelt, isMeant) {
		return format.Certain
	}
	return format.No
}

// script returns the options that sbatch takes from a file.
func (r *reader) script(file *source.File) (all []option) {
	r.form(file)
	l := findDirectives(file)
	r.inScript = true
	for _, line := range l.read {
		words := r.words(file.Span(line.Start+len(mark), line.End))
		if len(words) > 0 && slices.Contains([]string{"hetjob", "packjob"}, strings.ToLower(words[0].Text)) {
			r.heterogeneous = true
			continue
		}
		found, rest := r.options(words)
		if !r.heterogeneous {
			all = append(all, found...)
		}
		if len(rest) > 0 {
			r.stray(rest[0])
		}
	}
	r.ignored(l, all)
	return all
}

func (r *reader) form(file *source.File) {
	text, top := file.Text, file.Span(0, 0)
	if i := strings.Index(text, "\r\n"); i >= 0 {
		r.Fail(notAScript, file.Span(i, i+1),
			"the lines end as they do on Windows, so sbatch refuses the script", "save it with Unix line ends")
		r.OfferEdit(source.Edit{At: file.Span(0, len(text)), New: strings.ReplaceAll(text, "\r\n", "\n")})
	} else if i := strings.Index(text, "\r#"); i >= 0 && !strings.Contains(text, "\n") {
		r.Fail(notAScript, file.Span(i, i+1),
			"the lines end in carriage returns alone, so sbatch reads them as one line", "save it with Unix line ends")
		r.OfferEdit(source.Edit{At: file.Span(0, len(text)), New: strings.ReplaceAll(text, "\r", "\n")})
	}
	switch {
	case file.HasByteOrderMark():
		r.Fail(notAScript, top,
			"the file starts with a byte order mark or is in UTF-16, so sbatch refuses it", "save it as UTF-8 without the mark")
	case strings.HasPrefix(text, "#!"):
	case strings.HasPrefix(strings.TrimSpace(text), "#!"):
		r.Fail(notAScript, top, "there is space ahead of #!, so sbatch refuses the script", "remove it")
		r.OfferEdit(source.Edit{At: file.Span(0, strings.Index(text, "#!"))})
	default:
		r.Fail(notAScript, top, "the first line does not start with #!, so sbatch refuses the script", "add #!/bin/bash above it")
		if !strings.Contains(text, "\n#!/") {
			r.OfferEdit(top.Append("#!/bin/bash\n"))
		}
	}
}

// words splits a directive as sbatch does: it knows quotes, backslashes and comments, and expands nothing.
func (r *reader) words(at source.Span) (words []shell.Word) {
	text := at.Text()
	var quote byte
	start := -1
	end := func(i int) {
		if start >= 0 {
			words = append(words, shell.Written(at.File.Span(at.Start+start, at.Start+i)).Unquoted())
			start = -1
		}
	}
	for i, depth := 0, 0; i < len(text); i++ {
		c := text[i]
		switch {
		case quote == 0 && c == '#':
			end(i)
			return words
		case quote == 0 && depth == 0 && (c == ' ' || c == '\t'):
			end(i)
			continue
		case start < 0:
			start = i
		}
		switch {
		case c == '\\':
			i++
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case c == '{' || c == '<' || c == '(' && i > 0 && text[i-1] == '$':
			depth++ // a placeholder may hold spaces
		case c == '}' || c == '>' || c == ')':
			depth = max(depth-1, 0)
		}
	}
	end(len(text))
	if quote != 0 {
		r.Fail(job.BadValue, words[len(words)-1].At, "this quote is not closed, so sbatch refuses the script", "close it")
	}
	return words
}

func (r *reader) stray(word shell.Word) {
	dashes := word.Text[:len(word.Text)-len(strings.TrimLeft(word.Text, "–—−‐-\u00a0"))]
	switch name, _, _ := strings.Cut(word.Text[len(dashes):], "="); {
	case isTemplate(word.Text):
		r.Doubt(job.Placeholder, word.At, word.Text+" is a placeholder, so it was not checked", "check the script once it is filled in")
	case dashes != "":
		plain := "--"
		if len(name) == 1 {
			plain = "-"
		}
		r.Fail(job.BadValue, word.At, "this starts with a typographic dash or space, so sbatch refuses the script", "write "+plain+name)
		r.OfferEdit(word.At.Replace(word.Text, strings.Repeat(" ", strings.Count(dashes, "\u00a0"))+plain+word.Text[len(dashes):]))
	default:
		r.Fail(job.BadValue, word.At, "\""+word.Text+"\" is no option, so sbatch refuses the script",
			"quote a value that has spaces, start a comment with #, and give an optional value after =")
	}
	r.open = true
}

func (r *reader) ignored(l directives, inForce []option) {
	if len(l.late) > 0 {
		file, first, last := l.firstCommand.File, l.late[0], l.late[len(l.late)-1]
		message := fmt.Sprintf("sbatch stops reading at the first command, on line %d, so the job runs without the %s from here on",
			l.firstCommand.Position().Line, prose.Count(len(l.late), "directive"))
		r.Doubt(ignoredDirective, first, message, "move the directives above that line")
		var moved, kept string
		done := l.firstCommand.Start
		for _, at := range l.late {
			moved += at.Text() + "\n"
			kept += file.Text[done:at.Start]
			done = min(at.End+1, len(file.Text))
		}
		r.OfferEdit(source.Edit{At: file.Span(l.firstCommand.Start, min(last.End+1, len(file.Text))), New: moved + kept})
		r.Risk(riskOfMoving(l, inForce))
	}
	for _, at := range l.misspelt {
		written := nearMark().FindStringSubmatch(at.Text())[1]
		replaced := replacedBy(at.File.Span(at.Start+len(written), at.End), inForce)
		// A space after the # is also how people switch a line off, as they have if another sets the same.
		isSpaced := strings.Contains(strings.TrimSpace(written), " ")
		if strings.Contains(written, " sbatch") || isSpaced && replaced != "" {
			continue
		}
		r.Doubt(ignoredDirective, at, "a directive starts with exactly #SBATCH, so this line is only a comment",
			"write #SBATCH, or ##SBATCH to show that it is switched off")
		if !isSpaced || len(l.read) == 0 {
			r.OfferEdit(source.Edit{At: at.File.Span(at.Start, at.Start+len(written)), New: mark})
			if replaced != "" {
				r.Risk("sets --" + replaced + " a second time")
			}
		}
	}
}

// replacedBy returns the option in force that the text of an ignored directive sets too, or "".
func replacedBy(text source.Span, inForce []option) string {
	quiet := &reader{Reader: &field.Reader{}, inScript: true}
	found, _ := quiet.options(quiet.words(text))
	for _, o := range found {
		if slices.ContainsFunc(inForce, func(other option) bool { return other.name == o.name }) {
			return o.name
		}
	}
	return ""
}

// riskOfMoving tells the late directives that were put there to switch them off, or returns "".
func riskOfMoving(l directives, inForce []option) string {
	commands := l.firstCommand.File.Text[l.firstCommand.Start:l.late[len(l.late)-1].Start]
	if regexp.MustCompile(`(?m)^exit\b`).MatchString(commands) {
		return "switches on directives that stand after exit"
	}
	for _, at := range l.late {
		if replaced := replacedBy(at.File.Span(at.Start+len(mark), at.End), inForce); replaced != "" {
			return "sets --" + replaced + " a second time"
		}
	}
	return ""
}
