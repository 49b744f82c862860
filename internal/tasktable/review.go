package tasktable

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// Review remarks on what Read has taken, and the table's author cannot have meant. The first row with a fault stands for the rest.
func Review(t *job.Table) []job.Remark {
	head, _ := findHeader(t.File, true) // Read has found it
	written := func(task int) string { return writtenRow(t, task) }
	return slices.Concat(joinedRows(t, head, written), strayRows(t), alteredCells(t, head), droppedRowNames(t, head), emptyValue(t))
}

// ReviewRows is Review for a table with tabs in which every row is a task, so only one that is lost is a certain fault.
// written returns the text of a task's row.
func ReviewRows(t *job.Table, written func(task int) string) []job.Remark {
	stray := strayRows(t)
	for i := range stray {
		stray[i].Certain = false
	}
	return slices.Concat(joinedRows(t, header{separator: '\t', width: len(t.Columns)}, written), stray)
}

func remark(t *job.Table, task int, certain bool, message, remedy string) []job.Remark {
	return []job.Remark{{Kind: job.TableRow, Certain: certain, At: t.At(task), Message: message, Remedy: remedy}}
}

const strayQuoteRemedy = `write the value out in place of a ditto mark, and a quote that is text as """"`

// joinedRows finds a quoted cell that runs over several lines, each of which would be a whole row by itself.
func joinedRows(t *job.Table, head header, written func(task int) string) (likely []job.Remark) {
	if !strings.Contains(t.File.Text, `"`) {
		return nil
	}
	for task := range t.Len() {
		text := written(task)
		if !strings.Contains(text, "\n") || !strings.Contains(text, `"`) {
			continue
		}
		lines, dittos, isJoined := head.countRows(text)
		message := fmt.Sprintf("a quote joins %d lines from here into one task, though each looks like a row", lines)
		switch {
		case !isJoined, dittos == 0 && head.width > 1 && strings.Contains(text, "\n"+string(head.separator)): // an indented line
		case dittos > 1 || head.joinsRows(text):
			return remark(t, task, true, message, strayQuoteRemedy)
		case likely == nil:
			likely = remark(t, task, false, message, "unless the cell is meant to have several lines, remove its quotes")
		}
	}
	return likely
}

var digits = lazyregexp.New(`\d+`)

// joinsRows tells rows from a text of several lines. Prose has a space after each comma, and its lines do not start with s1, s2 and s3.
func (h header) joinsRows(text string) bool {
	separator := string(h.separator)
	if h.width > 1 && (h.separator == '\t' || !strings.Contains(text, separator+" ")) {
		return true
	}
	starts := map[string]bool{}
	for line := range strings.Lines(text) {
		cell, _, _ := strings.Cut(line, separator)
		if !digits().MatchString(cell) {
			return false
		}
		starts[digits().ReplaceAllString(strings.Trim(cell, "\" \r\n"), "0")] = true
	}
	return len(starts) == 1
}

// emptyValue finds how Python's csv module writes an empty value in a table of one column, which is read as a blank row.
func emptyValue(t *job.Table) []job.Remark {
	for _, row := range []string{"\n\"\"\n", "\n\"\"\r\n"} {
		if i := strings.Index(t.File.Text, row); i >= 0 && len(t.Columns) == 1 {
			return []job.Remark{{
				Kind: job.TableRow, At: t.File.Span(i+1, i+3), Message: "this row has only an empty value, so it is passed over as blank",
				Remedy: "delete it, or add a second column if it is a task",
			}}
		}
	}
	return nil
}

// writtenRow returns the text from a task's row up to the next row.
func writtenRow(t *job.Table, task int) string {
	text := t.File.Text[t.At(task).Start:]
	if task+1 < t.Len() {
		text = t.File.Text[t.At(task).Start:t.At(task+1).Start]
	}
	return strings.TrimRight(text, "\r\n")
}

// countRows counts the lines of a text and its ditto marks. isJoined means that a quote spans lines, which all have a row's cells.
func (h header) countRows(text string) (lines, dittos int, isJoined bool) {
	separator, wanted := string(h.separator), h.first+h.width-1
	for line := range strings.Lines(text) {
		if strings.Trim(line, separator+" \r\n") == "" || isProseComment(line) {
			continue
		}
		lines++
		dittos += countDittos(line, h.separator)
		isJoined = isJoined || dittos > 0 || strings.Count(line, `"`)%2 == 1
		if count := strings.Count(line, separator); count < wanted || count > wanted && dittos == 0 {
			return lines, dittos, false
		}
	}
	return lines, dittos, isJoined && lines > 1
}

// countDittos counts the cells that are a lone quote, which people write for "the same as above".
func countDittos(line string, separator rune) (count int) {
	for cell := range strings.FieldsFuncSeq(line, func(r rune) bool { return r == separator || r == '\n' }) {
		if strings.TrimSpace(cell) == `"` {
			count++
		}
	}
	return count
}

var decimalComma = lazyregexp.New(`^-?\d+,\d+$`)

// alteredCells finds a value that shows how the table was saved, and that a task gets all the same.
func alteredCells(t *job.Table, head header) []job.Remark {
	for i, cell := range t.Cells {
		task, name := i/len(t.Columns), t.Columns[i%len(t.Columns)].Name
		switch {
		case head.separator == '\t' && strings.Trim(cell, " \u00a0") != cell:
			return remark(t, task, false, fmt.Sprintf("the task gets %s as %q, with the space", name, cell), "delete the space")
		case head.separator == ';' && strings.Contains(cell, ",") && decimalComma().MatchString(cell):
			return remark(t, task, false, fmt.Sprintf("the task gets %s as %q, with the comma", name, cell), "write a decimal point")
		case head.rowNames && cell == "NA" && !strings.Contains(writtenRow(t, task), `"NA"`) && strings.HasPrefix(writtenRow(t, task), `"`):
			message := fmt.Sprintf(`the task gets %s as "NA", which is how R writes a missing value`, name)
			return remark(t, task, false, message, `for an empty value, write the table with na = ""`)
		}
	}
	return nil
}

// droppedRowNames finds an index that is more than a count, and so may have been meant for the tasks.
func droppedRowNames(t *job.Table, head header) []job.Remark {
	if head.underIndex {
		return remark(t, 0, true, "the row above this one is taken for the header, as the one above that leaves its first cell empty",
			"name every column in the header, or delete the title")
	}
	r := head.rows(t.File)
	if !head.rowNames || !r.next() || !slices.ContainsFunc(r.cells[:head.first], isText) {
		return nil
	}
	return remark(t, 0, false, "the first column has no name in the header, so no task gets its values", "name it, if the tasks need them")
}
