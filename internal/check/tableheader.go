package check

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// missingHeader never goes by unread columns alone, as a program may take from its environment what its script does not name.
// Where the first row could be either, a check warns and a launch is refused: to guess would lose a task.
func missingHeader(p *Pass, j *job.Job) {
	t, names := j.Table, j.Table.Variables()
	if t == nil || t.Flagged {
		return
	}
	script := p.usage(j)
	text := p.programText(j, script)
	inPrograms := shell.LookedUp(text)
	for _, read := range slices.AppendSeq(slices.Clone(inPrograms), maps.Keys(script.Reads)) {
		if slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, read) }) {
			return
		}
	}
	unset := p.unset(j, script, slices.Sorted(maps.Keys(script.Reads)))
	isTypo := slices.ContainsFunc(unset, func(name string) bool { return suggest.Closest(name, names) != "" })
	empty := slices.DeleteFunc(unset, func(name string) bool { return !p.staysEmpty(j, script, name) })
	wantsOthers := len(empty) > 0 || len(p.unset(j, script, inPrograms)) > 0
	isAlike, row := looksLikeValues(t), prose.Some(names, 3)

	remedy := "put a header above it; if it is the header, write its first cell as --env " + names[0]
	switch {
	case startsSeries(t):
		p.Fail(t.Header, "the table has no header, so its first row (%s) would name the variables and not run", row).WithRemedy("%s", remedy)
	case isTypo, !wantsOthers && mentions(text, names):
	case len(empty) > 0 && headerResemblesRows(t, startsWithLetter):
		if isHeading(t) {
			p.Warn(t.Header, "the script reads $%s, which nothing sets, and none of this header's columns (%s)", empty[0], row).
				WithRemedy("give the column the script's name for it, or add a header if this row is a task")
			return
		}
		p.Report(ErrorIf(isAlike && !j.Image.Given() || p.Launching), t.Header,
			"the table seems to have no header: the script reads $%s, and this row (%s) would name the variables and not run", empty[0], row).
			WithRemedy("%s", remedy)
	case isAlike:
		p.Report(ErrorIf(p.Launching), t.Header,
			"this row (%s) could be the header or a task, and a run does not start until that is clear", row).WithRemedy("%s", remedy)
	}
}

// startsSeries reports whether a table's header differs from its rows as s1 does from s2, or NA12878 from HG002.
func startsSeries(t *job.Table) bool {
	if t == nil || t.Flagged {
		return false
	}
	isNumbered := slices.ContainsFunc(t.Variables(), hasDigit) && headerResemblesRows(t, withoutDigits)
	hasAccession := slices.ContainsFunc(t.Variables(), isAccession) && headerResemblesRows(t, isAccession)
	return isNumbered || hasAccession && headerResemblesRows(t, startsWithLetter)
}

// looksLikeValues reports whether nothing in its spelling sets the header apart from the rows.
func looksLikeValues(t *job.Table) bool {
	if isHeading(t) || !headerResemblesRows(t, letterCase) {
		return false
	}
	// Names in capitals are how variables are written, so among codes such as KRAS a longer one stands out.
	for i, column := range t.Columns {
		longest := 0
		for task := range min(t.Len(), sampledRows) {
			longest = max(longest, len(t.Row(task)[i]))
		}
		if letterCase(column.Name) == "upper" && !hasDigit(column.Name) && len(column.Name) > longest+1 {
			return false
		}
	}
	return true
}

// headingWords are the nouns that people head a column with, and rarely call a task by.
var headingWords = strings.Fields(`id name label key value type kind class group category condition mode method variant version config
	sample subject patient gene chrom chromosome chr species accession run experiment task job item file path dir folder url
	model arch architecture optimizer scheduler activation loss metric algorithm dataset data split fold seed param arg flag option
	prompt query text word lang language region country city site date year ticker symbol target source user color tag`)

// isHeading reports whether a column's name ends in such a noun, as sample_id does, and its first value does not.
func isHeading(t *job.Table) bool {
	lastWord := func(text string) string { return strings.ToLower(text[strings.LastIndexByte(text, '_')+1:]) }
	for i, column := range t.Columns {
		word := lastWord(column.Name)
		isNoun := slices.Contains(headingWords, word) || slices.Contains(headingWords, strings.TrimSuffix(word, "s"))
		if isNoun && word != lastWord(t.Row(0)[i]) {
			return true
		}
	}
	return false
}

// sampledRows is how many rows a header is compared with.
const sampledRows = 20

// headerResemblesRows reports whether, in each column, the name has the shape of at least half of the first few values.
func headerResemblesRows[Shape comparable](t *job.Table, shape func(string) Shape) bool {
	sample := min(t.Len(), sampledRows)
	for i, column := range t.Columns {
		alike := 0
		for task := range sample {
			if shape(t.Row(task)[i]) == shape(column.Name) {
				alike++
			}
		}
		if alike*2 < sample {
			return false
		}
	}
	return true
}

var accession = lazyregexp.New(`^[A-Za-z]+_?\d{3,}$`)

func isAccession(text string) bool { return accession().MatchString(text) }

func startsWithLetter(text string) bool { return strings.IndexFunc(text, unicode.IsLetter) == 0 }

func hasDigit(text string) bool { return strings.ContainsFunc(text, unicode.IsDigit) }

var digits = lazyregexp.New(`\d+`)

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
