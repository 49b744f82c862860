package fix

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// script is the commands of a file, and is empty for a file that is none.
type script struct {
	commands []shell.Command
	launches map[*job.Group]source.Span // the command that makes each group
}

func readScript(file *source.File, env func(name string) (string, bool), checked []check.Evaluation) (s script) {
	isLaunch := func(r check.Evaluation) bool {
		return r.Group().Flags != nil || r.Group().Jobs[0].Cluster.Allocation != nil
	}
	if !slices.ContainsFunc(checked, isLaunch) {
		return s
	}
	s.commands, _ = shell.Commands(file, env) // an sbatch script may be in another language
	byWord := map[source.Span]source.Span{}
	for _, c := range s.commands {
		if isMessage(c) {
			continue
		}
		for _, word := range c.Words {
			// eval takes a whole command as one word.
			for _, part := range append(word.Fields(), word) {
				byWord[startOf(part.At)] = byWord[startOf(part.At)].Or(extent(c))
			}
		}
	}
	s.launches = map[*job.Group]source.Span{}
	for _, r := range checked {
		g := r.Group()
		s.launches[g] = byWord[startOf(g.Flags.Span().Or(g.Jobs[0].At))]
	}
	return s
}

func startOf(at source.Span) source.Span { return source.Span{File: at.File, Start: at.Start} }

func isMessage(c shell.Command) bool { return c.Words[0].Text == "echo" || c.Words[0].Text == "printf" }

func extent(c shell.Command) source.Span {
	first, last := c.Words[0].At, c.Words[len(c.Words)-1].At
	return first.File.Span(first.Start, last.End)
}

// launchesOf returns the commands of the jobs that were fixed, or of the others.
func (s script) launchesOf(changes []change, fixed bool) (spans []source.Span) {
	for _, c := range changes {
		if c.fixed == fixed {
			spans = append(spans, s.launches[c.before.checked.Group()])
		}
	}
	return spans
}

// words leaves out carriage returns, which are the editor's.
func words(c shell.Command) []string {
	return prose.Names(c.Words, func(word shell.Word) string { return strings.ReplaceAll(word.Text, "\r", "") })
}

// scriptHarms finds the commands, and the arguments of a fixed launch, that the edit reaches through a variable or a function.
func (t Trial) scriptHarms(changes []change) (harms []string) {
	before := t.Before.script().commands
	if len(before) == 0 {
		return nil
	}
	fixed := t.Before.script().launchesOf(changes, true)
	reaches := func(at source.Span) {
		harms = append(harms, fmt.Sprintf("also changes the command on line %d", commandLine(at, before)))
	}
	for _, edit := range t.Fix.Edits {
		if edit.At.File != t.Before.file {
			continue
		}
		uses, _ := shell.References(edit.At) // the script has been parsed before
		for _, use := range uses {
			if !use.At.Within(fixed...) {
				reaches(use.At)
			}
		}
	}
	after := t.After.script().commands
	edits := count(t.Fix.Edits, func(e source.Edit) bool { return e.New != e.At.Text() })
	for i, command := range before[:min(len(before), len(after))] {
		switch changed := without(words(command), words(after[i])); {
		case len(before) != len(after), len(changed) == 0, isMessage(command):
		case !slices.Contains(fixed, extent(command)):
			reaches(extent(command))
		case len(changed) > edits && len(command.Words) == len(after[i].Words):
			harms = append(harms, "also changes other arguments of the launch, which use the same variable")
		}
	}
	return harms
}

// commandLine returns the line on which the command around a place starts.
func commandLine(at source.Span, commands []shell.Command) int {
	if i := slices.IndexFunc(commands, func(c shell.Command) bool { return extent(c).Contains(at) }); i >= 0 {
		at = extent(commands[i])
	}
	return at.Position().Line
}

// laterCommands returns those of a launch's own program that name its job and launch nothing, such as the one that deletes a VM.
func (r *Reading) laterCommands(v version) (spans []source.Span) {
	launched := slices.Collect(maps.Values(r.script().launches))
	// A job without a name has its file's, which no command knows it by.
	names := slices.Concat(v.Native.Get("name").List(), v.Native.Get("jobId").List(), v.Native.Get("cluster").List())
	program, _, _ := strings.Cut(v.checked.Group().Flags.Span().Text(), " ")
	for _, command := range r.script().commands {
		if slices.Contains(launched, extent(command)) || !slices.Contains(words(command), program) {
			continue
		}
		line := strings.Join(words(command), " ")
		if slices.ContainsFunc(names, func(name *source.Node) bool { return wholeName(name.Text).MatchString(line) }) {
			spans = append(spans, extent(command))
		}
	}
	return spans
}

// AtOneUse rewrites a fix of a shared variable or anchor so that only one job of a group gets it. It returns false if it cannot.
// A name or a location is never fixed so, as it is shared in order to be the same everywhere.
func (r *Reading) AtOneUse(fix check.Fix, group int, jobName string) (check.Fix, bool) {
	g := r.checked[group].Group()
	j := g.Job(jobName)
	if j == nil || fix.Renames != "" {
		return fix, false
	}
	local := fix
	local.Edits = slices.Clone(fix.Edits)
	named := namedLocations([]change{{before: r.versions()[group][slices.Index(g.Jobs, j)]}})
	for i, edit := range fix.Edits {
		if slices.ContainsFunc(named, edit.At.Overlaps) {
			return fix, false
		}
		if override := overrideMerged(j.Native, edit); !override.At.IsZero() {
			local.Edits[i] = override
		} else if inline := r.inlineVariable(g, edit); !inline.At.IsZero() {
			local.Edits[i] = inline
		}
	}
	return local, !slices.Equal(local.Edits, fix.Edits)
}

// overrideMerged gives a map its own field, in place of an edit to one that it has through a YAML merge key.
func overrideMerged(document *source.Node, edit source.Edit) source.Edit {
	for n := range document.All() {
		// An anchor stands before its uses, and a map's own fields come first.
		for _, f := range n.Fields {
			isMerged := f.Key.At.File == n.At.File && f.Key.At.Start < n.At.Start && n.Fields[0].Key.At.Start >= n.At.Start
			if isMerged && f.Value.Kind == source.Scalar && f.Value.At.Contains(edit.At) {
				return source.AddBefore(n.Fields[0].Key, f.Key.Text, edited(f.Value.At, edit))
			}
		}
	}
	return source.Edit{}
}

// inlineVariable writes a variable's edited value in place of its one use in a launch.
func (r *Reading) inlineVariable(g *job.Group, edit source.Edit) source.Edit {
	launch := r.script().launches[g]
	if launch.File != edit.At.File {
		return source.Edit{}
	}
	uses, _ := shell.References(edit.At) // the script has been parsed before
	uses = slices.DeleteFunc(uses, func(use shell.Reference) bool { return !launch.Contains(use.At) || !use.Value.Contains(edit.At) })
	if len(uses) != 1 {
		return source.Edit{}
	}
	return source.Edit{At: uses[0].At, New: edited(uses[0].Value, edit)}
}

// edited returns a span's text after an edit within it.
func edited(at source.Span, edit source.Edit) string {
	return at.File.Text[at.Start:edit.At.Start] + edit.New + at.File.Text[edit.At.End:at.End]
}
