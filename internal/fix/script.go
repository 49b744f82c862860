package fix

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// commands returns those of a script, and none for any other file.
func (r Reading) commands() []shell.Command {
	for _, checked := range r.Checked {
		if g := checked.Group(); g.Flags != nil || g.Jobs[0].Cluster.Allocation != nil {
			commands, _ := shell.Commands(r.File, r.Env) // an sbatch script may be in another language
			return commands
		}
	}
	return nil
}

// launchOf returns the command that makes a group, or nowhere.
func launchOf(g *job.Group, commands []shell.Command) source.Span {
	program := g.Flags.Span().Or(g.Jobs[0].At)
	names := func(w shell.Word) bool { return w.At.File == program.File && w.At.Start == program.Start }
	// eval takes a whole command as one word.
	holdsName := func(w shell.Word) bool { return names(w) || slices.ContainsFunc(w.Fields(), names) }
	for _, c := range commands {
		if !isMessage(c) && slices.ContainsFunc(c.Words, holdsName) {
			return extent(c)
		}
	}
	return source.Span{}
}

func isMessage(c shell.Command) bool { return c.Words[0].Text == "echo" || c.Words[0].Text == "printf" }

func extent(c shell.Command) source.Span {
	first, last := c.Words[0].At, c.Words[len(c.Words)-1].At
	return first.File.Span(first.Start, last.End)
}

// launches returns the commands of the jobs that were mended, or of the others.
func launches(changes []change, mended bool, commands []shell.Command) (spans []source.Span) {
	for _, c := range changes {
		if c.mended == mended {
			spans = append(spans, launchOf(c.before.checked.Group(), commands))
		}
	}
	return spans
}

// words leaves out carriage returns, which are the editor's.
func words(c shell.Command) []string {
	texts := make([]string, len(c.Words))
	for i, word := range c.Words {
		texts[i] = strings.ReplaceAll(word.Text, "\r", "")
	}
	return texts
}

// scriptHarms finds the commands, and the arguments of a mended launch, that the edit reaches through a variable or a function.
func (t Trial) scriptHarms(changes []change) (harms []string) {
	before := t.Before.commands()
	if len(before) == 0 {
		return nil
	}
	mended := launches(changes, true, before)
	reaches := func(at source.Span) {
		harms = append(harms, fmt.Sprintf("also changes the command on line %d", lineOf(at, before)))
	}
	for _, edit := range t.Fix.Edits {
		if edit.At.File != t.Before.File {
			continue
		}
		uses, _ := shell.Uses(edit.At) // the script has been parsed before
		for _, use := range uses {
			if !use.At.Within(mended...) {
				reaches(use.At)
			}
		}
	}
	after := t.After.commands()
	edits := count(t.Fix.Edits, func(e source.Edit) bool { return e.New != e.At.Text() })
	for i, command := range before[:min(len(before), len(after))] {
		switch changed := without(words(command), words(after[i])); {
		case len(before) != len(after), len(changed) == 0, isMessage(command):
		case !slices.Contains(mended, extent(command)):
			reaches(extent(command))
		case len(changed) > edits && len(command.Words) == len(after[i].Words):
			harms = append(harms, "also changes other arguments of the launch, which use the same variable")
		}
	}
	return harms
}

// lineOf returns the line on which the command around a place starts.
func lineOf(at source.Span, commands []shell.Command) int {
	if i := slices.IndexFunc(commands, func(c shell.Command) bool { return extent(c).Contains(at) }); i >= 0 {
		at = extent(commands[i])
	}
	return at.Position().Line
}

// followers returns the commands of a launch's own program that name its job and launch nothing, as those that reach or delete a VM do.
func (r Reading) followers(v version) (spans []source.Span) {
	commands := r.commands()
	var launched []source.Span
	for _, checked := range r.Checked {
		launched = append(launched, launchOf(checked.Group(), commands))
	}
	// A job without a name has its file's, which no command knows it by.
	names := slices.Concat(v.Native.Get("name").List(), v.Native.Get("jobId").List(), v.Native.Get("cluster").List())
	program, _, _ := strings.Cut(v.checked.Group().Flags.Span().Text(), " ")
	for _, command := range commands {
		if !slices.Contains(words(command), program) || slices.Contains(launched, extent(command)) {
			continue
		}
		line := strings.Join(words(command), " ")
		if slices.ContainsFunc(names, func(name *source.Node) bool { return wholeName(name.Text).MatchString(line) }) {
			spans = append(spans, extent(command))
		}
	}
	return spans
}
