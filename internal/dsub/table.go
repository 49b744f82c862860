package dsub

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

// ReadTable reads the picked rows by dsub's rules, under which a row's number is its task's id: tabs only, no title and no empty line.
// unnamed counts the inputs and outputs of the command line that have taken a number already.
func ReadTable(file *source.File, picked Rows, unnamed tasktable.Unnamed) (*job.Table, error) {
	file.Text = tasktable.WithLineFeeds(file.Text)
	line := 0
	for text := range strings.Lines(file.Text) {
		line++
		if strings.TrimRight(text, "\r\n") == "" {
			return nil, source.Errorf(file.At(line, 1), "this line is empty, and dsub refuses a table that has one").WithRemedy("delete it")
		}
	}
	rows := csvRows{file: file, rest: file.Text}
	if !rows.next() {
		return nil, cmp.Or[error](rows.err, source.Errorf(file.Span(0, 0), "the table needs a header and a row for each task"))
	}
	table, err := tasktable.New(file, rows.cells, unnamed)
	if err != nil {
		return nil, err
	}
	for number := 1; !picked.endsAt(number-1) && rows.next(); number++ {
		if !picked.Has(number) {
			continue
		}
		if len(rows.cells) != len(table.Columns) {
			cells := prose.Count(len(rows.cells), "cell")
			return nil, source.Errorf(rows.at(), "this row has %s, and the header has %d", cells, len(table.Columns)).
				WithRemedy("start with the header, and give every column a cell, even an empty one, with tabs between them")
		}
		if err := tasktable.AddRow(table, rows.line, rows.cells); err != nil {
			return nil, err
		}
		table.Numbers = append(table.Numbers, number)
	}
	if rows.err == nil && table.Len() == 0 && picked == nil {
		return nil, source.Errorf(file.At(1, 1), "the table has a header but no tasks")
	}
	return table, rows.err
}

// ReviewTable remarks on what ReadTable has taken. To dsub every row is a task, so only one that is lost is a certain fault.
func ReviewTable(t *job.Table) []job.Remark {
	return tasktable.ReviewRows(t, func(task int) string {
		text := t.File.Text[t.At(task).Start:]
		r := csvRows{file: t.File, rest: text}
		r.next() // the next task need not be the next row
		return strings.TrimRight(text[:len(text)-len(r.rest)], "\r\n")
	})
}

// csvRows steps through a table as Python's csv module does. Unlike Go's, that lets a cell go on after its closing quote.
type csvRows struct {
	file       *source.File
	rest       string
	cells      []string
	line, last int // the row's first line and its last
	err        error
}

func (r *csvRows) at() source.Span { return r.file.At(r.line, 1) }

func (r *csvRows) next() bool {
	r.cells, r.line, r.last = r.cells[:0], r.last+1, r.last+1
	for more := r.rest != ""; more; {
		quoted := ""
		if strings.HasPrefix(r.rest, `"`) {
			if quoted, r.err = r.unquote(); r.err != nil {
				return false
			}
		}
		plain, rest := r.rest, ""
		end := strings.IndexAny(plain, "\t\n")
		more = end >= 0 && plain[end] == '\t'
		if end >= 0 {
			plain, rest = plain[:end], plain[end+1:]
		}
		r.cells = append(r.cells, quoted+strings.TrimSuffix(plain, "\r"))
		r.rest = rest
	}
	return len(r.cells) > 0
}

func (r *csvRows) unquote() (string, error) {
	for end := 1; end < len(r.rest); end++ {
		if strings.HasPrefix(r.rest[end:], `""`) {
			end++
		} else if r.rest[end] == '"' {
			text := r.rest[1:end]
			r.rest, r.last = r.rest[end+1:], r.last+strings.Count(text, "\n")
			return strings.ReplaceAll(text, `""`, `"`), nil
		}
	}
	return "", tasktable.Unclosed(r.at())
}

// Numbered writes what ReadTable picked as a table of its own, with each row's number in front.
func Numbered(table *job.Table) string {
	var text strings.Builder
	w := csv.NewWriter(&text)
	w.Comma = '\t'
	cells := []string{"--label " + TaskLabel}
	for _, column := range table.Columns {
		cells = append(cells, "--"+column.Flag()+" "+column.Name)
	}
	_ = w.Write(cells) // a builder takes everything
	for i, number := range table.Numbers {
		_ = w.Write(append(append(cells[:0], strconv.Itoa(number)), table.Row(i)...))
	}
	w.Flush()
	return text.String()
}

// Rows picks rows of a table by their numbers from 1, in rising order. Nil picks all.
type Rows []rowRange

type rowRange struct{ first, last int }

// ErrOpenStart is the error for a range such as -3.
var ErrOpenStart = errors.New("a range needs its first row")

// ParseRows reads M, M- or M-N, or several of those with commas between. As in dsub, neither "" nor an end of 0 leaves anything out.
func ParseRows(text string) (rows Rows, err error) {
	if text == "" {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		from, to, isRange := strings.Cut(strings.ReplaceAll(part, " ", ""), "-")
		if from == "" && isRange {
			return nil, ErrOpenStart
		}
		if !isRange {
			to = from
		}
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, "0"))
		last = cmp.Or(last, math.MaxInt)
		if firstErr != nil || lastErr != nil || last < first || rows != nil && first <= rows[len(rows)-1].last {
			return nil, fmt.Errorf("%q is no range of rows", text)
		}
		rows = append(rows, rowRange{first, last})
	}
	return rows, nil
}

// Has reports whether a row is picked.
func (r Rows) Has(number int) bool {
	i, _ := slices.BinarySearchFunc(r, number, func(s rowRange, n int) int { return s.last - n })
	return r == nil || i < len(r) && r[i].first <= number
}

func (r Rows) endsAt(number int) bool { return r != nil && r[len(r)-1].last <= number }

// With adds a row after the others.
func (r Rows) With(number int) Rows {
	if last := len(r) - 1; last >= 0 && r[last].last == number-1 {
		r[last].last = number
		return r
	}
	return append(r, rowRange{number, number})
}

func (r Rows) String() string {
	parts := make([]string, len(r))
	for i, s := range r {
		parts[i] = strconv.Itoa(s.first)
		if s.last > s.first {
			parts[i] += "-" + strconv.Itoa(s.last)
		}
	}
	return strings.Join(parts, ",")
}
