package render

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
)

const (
	gutter = 2
	// leastProse is the narrowest that a last column is wrapped to.
	leastProse = 16
)

type column struct {
	heading         string
	index, width    int
	right, optional bool
}

// table writes rows under a head, without the columns that are empty. A heading that starts with ">" aligns its column to the right.
// In a terminal that is too narrow, the last column wraps, and those whose heading ends in "?" are left out.
// If that will not do, the rows are folded.
func (p *Printer) table(head []string, rows [][]string) {
	all := measure(head, rows)
	shown, room := all, p.width()
	var leftOut []string
	for i := len(all) - 1; i >= 0 && room > 0 && leastWidth(shown, rows) > room; i-- {
		if all[i].optional {
			shown, leftOut = slices.Delete(slices.Clone(shown), i, i+1), slices.Insert(leftOut, 0, all[i].heading)
		}
	}
	if room > 0 && leastWidth(shown, rows) > room {
		p.fold(all, rows)
		return
	}
	headings := make([]string, len(head))
	for _, c := range all {
		headings[c.index] = c.heading
	}
	p.Printf("%s\n", p.paint(bold, align(shown, headings)))
	for _, row := range rows {
		p.hang(align(shown, row), lastStart(shown))
	}
	if len(leftOut) > 0 {
		p.Sayf("%s", p.paint(faint, "A wider window, or a pipe, also shows "+prose.And(leftOut)+"."))
	}
}

// section is a table after an empty line, if it has rows.
func (p *Printer) section(head []string, rows [][]string) {
	if len(rows) > 0 {
		p.Printf("\n")
		p.table(head, rows)
	}
}

func measure(head []string, rows [][]string) (columns []column) {
	for i, heading := range head {
		c := column{heading: strings.Trim(heading, ">?"), index: i}
		c.right, c.optional = strings.HasPrefix(heading, ">"), strings.HasSuffix(heading, "?")
		for _, row := range rows {
			c.width = max(c.width, cells(Safe(row[i])))
		}
		if c.width > 0 {
			c.width = max(c.width, len(c.heading))
			columns = append(columns, c)
		}
	}
	return columns
}

// lastStart is where the last column begins.
func lastStart(columns []column) (n int) {
	for _, c := range columns[:max(len(columns)-1, 0)] {
		n += c.width + gutter
	}
	return n
}

// leastWidth is that of the table with its last column wrapped.
func leastWidth(columns []column, rows [][]string) int {
	if len(columns) == 0 {
		return 0
	}
	last, least := columns[len(columns)-1], leastProse
	for _, row := range rows {
		for word := range strings.FieldsSeq(row[last.index]) {
			least = max(least, cells(word))
		}
	}
	return lastStart(columns) + min(last.width, least)
}

func align(columns []column, row []string) string {
	var out strings.Builder
	for _, c := range columns {
		cell := Safe(row[c.index])
		if pad := strings.Repeat(" ", c.width-cells(cell)); c.right {
			out.WriteString(pad + cell)
		} else {
			out.WriteString(cell + pad)
		}
		out.WriteString(strings.Repeat(" ", gutter))
	}
	return strings.TrimRight(out.String(), " ")
}

// fold writes each row as its first cell, and then the others with their headings.
func (p *Printer) fold(columns []column, rows [][]string) {
	for _, row := range rows {
		line := p.paint(bold, Safe(row[columns[0].index]))
		for _, c := range columns[1:] {
			if row[c.index] == "" {
				continue
			}
			pair := strings.Repeat(" ", gutter) + p.paint(faint, strings.ToLower(c.heading)+":") + " " + Safe(row[c.index])
			if line != "" && cells(line+pair) > p.width() {
				p.Sayf("%s", line)
				line = ""
			}
			line += pair
		}
		p.Sayf("%s", line)
	}
}
