package tasktable

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
)

var (
	totalLabel = regexp.MustCompile(`(?i)^((grand |sub-?)?totals?|sum|average|mean):?$`)
	bracketed  = regexp.MustCompile(`^[(\[].*[)\]]$`)
	// setting matches what stands in for a number in a real task.
	setting = regexp.MustCompile(`(?i)^(auto|default|none|null|na|n/a|off|all|max|full)$`)
)

// strayRows finds rows that were written for a person: comments, a second header, units and totals.
func strayRows(t *job.Table) []job.Remark {
	return slices.Concat(commentRow(t), repeatedHeader(t), unitsRow(t), totalRow(t))
}

func stray(t *job.Table, task int, certain bool, what string) []job.Remark {
	return remark(t, task, certain, "this row "+what+", and would run as a task", "delete it, or ignore "+string(job.TableRow)+" if it is one")
}

// commentRow takes a # for part of a value where most rows start with one, as colours do.
func commentRow(t *job.Table) []job.Remark {
	first, count := -1, 0
	for task := range t.Len() {
		cell := t.Row(task)[0]
		if !isComment(cell) || strings.HasPrefix(t.File.Text[t.At(task).Start:], `"`) {
			continue
		}
		if isProseComment(cell) {
			return stray(t, task, true, "is a comment")
		}
		if count++; first < 0 {
			first = task
		}
	}
	if count == 0 || count*2 > t.Len() {
		return nil
	}
	return stray(t, first, false, "may be commented out")
}

// repeatedHeader finds where two tables were put one after the other.
func repeatedHeader(t *job.Table) []job.Remark {
	repeats := func(cell string, c job.Column) bool {
		cell = strings.TrimSpace(strings.TrimPrefix(cell, "\uFEFF"))
		if strings.HasPrefix(cell, "--") {
			column, err := parseColumn(cell)
			return err == nil && column.Kind == c.Kind && (column.Name == c.Name || column.Name == "")
		}
		return cell == c.Name
	}
	for task := range t.Len() {
		if slices.EqualFunc(t.Row(task), t.Columns, repeats) {
			return stray(t, task, true, "repeats the header")
		}
	}
	return nil
}

func number(cell string) (float64, bool) {
	n, err := strconv.ParseFloat(strings.TrimSpace(cell), 64)
	return n, err == nil
}

func isText(cell string) bool {
	_, isNumber := number(cell)
	return filled(cell) && !isNumber
}

// sum adds up a column's cells from one task up to another. It fails unless there are some, and all are numbers.
func sum(t *job.Table, column, from, to int) (total float64, ok bool) {
	for task := from; task < to; task++ {
		n, isNumber := number(t.Row(task)[column])
		if !isNumber {
			return 0, false
		}
		total += n
	}
	return total, from < to
}

// unitsRow finds a first row without a number, which has words above columns of numbers.
func unitsRow(t *job.Table) []job.Remark {
	row := t.Row(0)
	var units []string
	hasOnlyUnits := len(row) > 1
	for column, cell := range row {
		if _, isNumber := number(cell); isNumber {
			return nil
		}
		if _, aboveNumbers := sum(t, column, 1, t.Len()); aboveNumbers && filled(cell) {
			units = append(units, strings.TrimSpace(cell))
		} else if filled(cell) || t.Len() > 1 && !filled(t.Row(1)[column]) {
			hasOnlyUnits = false
		}
	}
	// A row of empty cells and settings, such as auto, may be the task that leaves everything to the program.
	lacksValue := len(units) < len(row) && !slices.ContainsFunc(units, setting.MatchString)
	switch {
	case len(units) == 0:
	case slices.ContainsFunc(units, bracketed.MatchString), hasOnlyUnits && lacksValue && t.Len() > 2:
		return stray(t, 0, true, "holds the columns' units")
	case t.Len() > 2 && slices.ContainsFunc(units, func(unit string) bool { return !setting.MatchString(unit) && unit != "-" }):
		return stray(t, 0, false, "has words where the others have numbers, as a row of units does")
	}
	return nil
}

// totalRow finds a total or a note among the last rows.
func totalRow(t *job.Table) []job.Remark {
	const footer, fewestAbove = 3, 2
	for task := max(t.Len()-footer, fewestAbove); task < t.Len(); task++ {
		row := t.Row(task)
		isLabelled := slices.ContainsFunc(row, func(cell string) bool { return totalLabel.MatchString(strings.TrimSpace(cell)) })
		addsUp, standsOut := compareWithAbove(t, task)
		isLone := len(row) > 1 && !slices.ContainsFunc(row[1:], filled)
		switch {
		case isLabelled && addsUp:
			return stray(t, task, standsOut || strings.Contains(strings.ToLower(row[0]), "total"), "is the total of those above")
		case standsOut && (isLabelled || addsUp):
			return stray(t, task, false, "looks like a total")
		case standsOut && isLone && strings.Contains(strings.TrimSpace(row[0]), " "):
			return stray(t, task, false, "looks like a note")
		}
	}
	return nil
}

// compareWithAbove reports whether a row has the sum of a column, and whether it lacks a number or a value that all rows above have.
func compareWithAbove(t *job.Table, task int) (addsUp, standsOut bool) {
	for column, cell := range t.Row(task) {
		n, isNumber := number(cell)
		total, underNumbers := sum(t, column, 0, task)
		addsUp = addsUp || isNumber && underNumbers && n != 0 && math.Abs(n-total) <= 1e-9*math.Abs(n)
		standsOut = standsOut || underNumbers && !isNumber || !filled(cell) && isFilledAbove(t, column, task)
	}
	return addsUp, standsOut
}

func isFilledAbove(t *job.Table, column, end int) bool {
	for task := range end {
		if !filled(t.Row(task)[column]) {
			return false
		}
	}
	return true
}
