package check

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/format/shell"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// missingHeader never goes by unread columns alone, as a program may take from its environment what its script does not name.
func missingHeader(p *pass, j *job.Job) {
	t, names := j.Table, j.Table.Variables()
	if t == nil || t.Flagged || !headerResemblesRows(t, startsWithLetter) {
		return
	}
	script, _ := shell.UsageOf(j.Script.V) // one that cannot be read shows no variables
	command := j.Script.V + " " + strings.Join(j.Args, " ")
	if regexp.MustCompile(`(?i)\b(` + strings.Join(names, "|") + `)\b`).MatchString(command) {
		return
	}
	unset := p.unsetReads(j, script)
	isTypo := slices.ContainsFunc(unset, func(name string) bool { return suggest.Closest(name, names) != "" })
	empty := slices.DeleteFunc(unset, func(name string) bool { return !p.staysEmpty(j, script, name) })
	row := prose.Some(names, 3)
	// Names in capitals are how variables are written, whatever their values look like.
	isAlike := strings.ToUpper(strings.Join(names, "")) != strings.Join(names, "") && headerResemblesRows(t, letterCase)

	const remedy = "put a header above it; if it is the header, write --env before a name"
	switch {
	case startsSeries(j):
		p.fail(t.Header, "the table has no header, so its first row (%s) would name the variables and not run", row).remedy(remedy)
	case isTypo:
	case len(empty) > 0:
		p.report(errorIf(isAlike && !j.Image.Given()), t.Header,
			"the table seems to have no header: the script reads $%s, and this row (%s) would name the variables and not run", empty[0], row).
			remedy(remedy)
	case isAlike:
		p.warn(t.Header, "this row (%s) looks like the others, but it is the header, which names the variables and does not run", row).
			remedy(remedy)
	}
}

// startsSeries reports whether a table's header differs from its rows only in its numbers, as s1 does from s2 and s3.
func startsSeries(j *job.Job) bool {
	return slices.ContainsFunc(j.Table.Variables(), hasDigit) && !j.Table.Flagged && headerResemblesRows(j.Table, withoutDigits)
}

// headerResemblesRows reports whether, in each column, the name has the shape of most of the first few values.
func headerResemblesRows[Shape comparable](t *job.Table, shape func(string) Shape) bool {
	sample := min(t.Len(), 20)
	for i, column := range t.Columns {
		alike := 0
		for task := range sample {
			if shape(t.Row(task)[i]) == shape(column.Name) {
				alike++
			}
		}
		if alike*2 <= sample {
			return false
		}
	}
	return true
}

func startsWithLetter(text string) bool { return strings.IndexFunc(text, unicode.IsLetter) == 0 }

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

var digits = pattern(`\d+`)

// withoutDigits makes s1 and s20 one shape.
func withoutDigits(text string) string { return digits().ReplaceAllString(text, "0") }

// letterCase tells apart names like alice, Alice and TP53, and what is no name at all.
func letterCase(text string) string {
	switch {
	case !startsWithLetter(text) || strings.ContainsAny(text, " /."):
		return ""
	case text == strings.ToUpper(text):
		return "upper"
	case unicode.IsUpper([]rune(text)[0]):
		return "title"
	}
	return "lower"
}
