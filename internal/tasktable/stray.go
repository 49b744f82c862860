package tasktable

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

var (
	totalLabel = lazyregexp.New(`(?i)^((grand |sub-?)?totals?|sum|average|mean):?$`)
	// counter matches the name of a column whose numbers nobody adds up.
	counter = lazyregexp.New(`(?i)(^|_)(seed|rep|replicate|id|index|lane|fold|run|trial|shard|batch|rank)$`)
	// bracketedUnit matches (kg) and [m/s], and not a list such as [64, 32].
	bracketedUnit = lazyregexp.New(`^[(\[]([^\d,'"]|1/)[^,]*[)\]]$`)
	unitSymbol    = lazyregexp.New(`^([kcmµun]?[gmslLM]|[KMGT]i?B|[kMG]?(bp|Hz|W)|[kMG]b|sec|min|h|°[CF]|%|USD|EUR|[$€]|` +
		`(second|minute|hour|day|year|byte|count|unit)s?)(/\S+)?$`)
	// hashValue matches a colour, an issue's number and a tokenizer's word piece.
	hashValue = lazyregexp.New(`^#([[:xdigit:]]{6}|[[:xdigit:]]{8}|[[:xdigit:]]{3}|\d+|#\w+)?$`)
)

// strayRows finds rows that were written for a person: comments, a second header, units and totals.
func strayRows(t *job.Table) []job.Remark {
	return slices.Concat(commentRow(t), repeatedHeader(t), unitsRow(t), totalRow(t))
}

func stray(t *job.Table, task int, certain bool, what string) []job.Remark {
	remedy := "delete it, or ignore " + string(job.TableRow) + " if it is one"
	return remark(t, task, certain, "this row "+what+", and would run as a task", remedy)
}

// commentRow takes a # for part of a value where it has a value's form, or where most rows start with one.
func commentRow(t *job.Table) []job.Remark {
	var marked []int
	for task := range t.Len() {
		if isComment(t.Row(task)[0]) && !strings.HasPrefix(t.File.Text[t.At(task).Start:], `"`) {
			marked = append(marked, task)
		}
	}
	if len(marked) == 0 || len(marked) == t.Len() {
		return nil
	}
	const remedy = "delete it, or put its first cell in quotes if it is a task"
	amongNumbers := false
	for task := range t.Len() {
		_, isNumber := number(t.Row(task)[0])
		amongNumbers = amongNumbers || isNumber
	}
	var likely []job.Remark
	for _, task := range marked {
		switch cell := t.Row(task)[0]; {
		case hashValue().MatchString(cell) && !amongNumbers:
		case isProseComment(cell):
			return remark(t, task, true, "this row is a comment, and would run as a task", remedy)
		case likely == nil && len(marked)*2 <= t.Len():
			likely = remark(t, task, false, "this row may be commented out, and would run as a task", remedy)
		}
	}
	return likely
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

// unitsRow finds a first row without a number, which has units above columns of numbers. Other words there are settings, such as auto.
func unitsRow(t *job.Table) []job.Remark {
	row := t.Row(0)
	var units, dashes, others int
	isBracketed := false
	for column, cell := range row {
		cell = strings.TrimSpace(cell)
		_, isNumber := number(cell)
		_, aboveNumbers := sum(t, column, 1, t.Len())
		switch {
		case isNumber:
			return nil
		case cell == "":
		case cell == "-":
			dashes++
		case bracketedUnit().MatchString(cell) && aboveNumbers:
			units++
			isBracketed = true
		case unitSymbol().MatchString(cell) && aboveNumbers:
			units++
		case !bracketedUnit().MatchString(cell):
			others++
		}
	}
	// A task may leave every setting to the program, but not the text that all the others start with.
	lacksName := t.Len() > 1 && !isText(strings.Trim(row[0], "-")) && isText(t.Row(1)[0])
	switch {
	case others == 0 && (isBracketed || units > 1 || lacksName && units+dashes > 0):
		return stray(t, 0, true, "holds the columns' units")
	case isBracketed, len(row) > 1 && t.Len() > 2 && (units > 0 && others > 0 || lacksName && !filled(row[0]) && hasTextOverNumbers(t)):
		return stray(t, 0, false, "has words where the others have numbers, as a row of units does")
	}
	return nil
}

func hasTextOverNumbers(t *job.Table) bool {
	for column, cell := range t.Row(0) {
		if _, aboveNumbers := sum(t, column, 1, t.Len()); aboveNumbers && isText(cell) {
			return true
		}
	}
	return false
}

// totalRow finds a total or a note among the last rows. A sample may be called total, so a label alone is no sign.
func totalRow(t *job.Table) []job.Remark {
	const footer, fewestAbove = 3, 2
	for task := max(t.Len()-footer, fewestAbove); task < t.Len(); task++ {
		row := t.Row(task)
		isLabelled := slices.ContainsFunc(row, func(cell string) bool { return totalLabel().MatchString(strings.TrimSpace(cell)) })
		isLone := len(row) > 1 && !slices.ContainsFunc(row[1:], filled)
		c := compareWithAbove(t, task)
		isNamedTotal := strings.Contains(strings.ToLower(row[0]), "total")
		switch {
		case isLabelled && c.addsUp && (c.standsOut || isNamedTotal && !c.mayBeChance):
			return stray(t, task, true, "is the total of those above")
		case isLabelled && c.addsUp, c.addsUp && c.standsOut && !filled(row[0]), isLabelled && c.standsOut && !c.isLikeTask:
			return stray(t, task, false, "looks like a total")
		case c.standsOut && isLone && strings.Contains(strings.TrimSpace(row[0]), " "):
			return stray(t, task, false, "looks like a note")
		}
	}
	return nil
}

// comparison is how a row relates to all those above it.
type comparison struct {
	addsUp bool // it has the sum of a column of amounts
	// mayBeChance means that another such column does not add up, or that the sums are as small as 1 + 2.
	mayBeChance bool
	standsOut   bool // it lacks a number or a value that they all have
	isLikeTask  bool // it has text besides a label, or a counter's number
}

func compareWithAbove(t *job.Table, task int) (c comparison) {
	const smallest = 10
	isTelling, differs := false, false
	for column, cell := range t.Row(task) {
		n, isNumber := number(cell)
		total, underNumbers := sum(t, column, 0, task)
		isCounter := counter().MatchString(t.Columns[column].Name)
		if isNumber && underNumbers && !isCounter {
			isSum := n != 0 && math.Abs(n-total) <= 1e-9*math.Abs(n)
			c.addsUp = c.addsUp || isSum
			differs = differs || !isSum
			isTelling = isTelling || isSum && (math.Abs(n) >= smallest || n != math.Trunc(n) || task > 2)
		}
		c.standsOut = c.standsOut || underNumbers && !isNumber || !filled(cell) && isFilledAbove(t, column, task)
		c.isLikeTask = c.isLikeTask || isNumber && isCounter || isText(cell) && !totalLabel().MatchString(strings.TrimSpace(cell))
	}
	c.mayBeChance = differs || !isTelling
	return c
}

func isFilledAbove(t *job.Table, column, end int) bool {
	for task := range end {
		if !filled(t.Row(task)[column]) {
			return false
		}
	}
	return true
}
