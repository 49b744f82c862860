package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/source"
)

var ignoreComment = lazyregexp.New(`#\s*gonogo:\s*ignore(-file)?[ \t]+([\w/,* \t-]+)`)

// silenced reports whether a comment switches a finding off: on its line, alone on the line above, or for the whole file.
func silenced(f Finding, main *source.File) bool {
	for _, file := range []*source.File{main, f.At.File} {
		if file == nil || !strings.Contains(file.Text, "gonogo:") {
			continue
		}
		for _, match := range ignoreComment().FindAllStringSubmatchIndex(file.Text, -1) {
			comment := file.Span(match[0], match[1])
			before, _, _ := comment.Line()
			distance := f.At.Position().Line - comment.Position().Line
			near := file == f.At.File && (distance == 0 || distance == 1 && strings.TrimSpace(before) == "")
			rules := strings.Fields(strings.ReplaceAll(file.Text[match[4]:match[5]], ",", " "))
			if (match[2] >= 0 || near) && slices.ContainsFunc(rules, func(rule string) bool { return Matches(rule, f.Rule) }) {
				return true
			}
		}
	}
	return false
}
