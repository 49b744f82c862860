package catalog

import (
	"embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"
)

//go:embed data/*.csv
var data embed.FS

// row is one line of a table. A column that the table lacks reads as empty.
// A malformed cell panics: the tables are part of the program, and a test loads them all.
type row struct {
	table  string
	header []string
	cells  []string
}

func rows(table string) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		r := &row{table: table}
		file, err := data.Open("data/" + table + ".csv")
		r.must(err)
		defer file.Close()
		reader := csv.NewReader(file)
		reader.Comment = '#'
		r.header, err = reader.Read()
		r.must(err)
		reader.ReuseRecord = true
		for {
			if r.cells, err = reader.Read(); errors.Is(err, io.EOF) {
				return
			}
			if r.must(err); !yield(r) {
				return
			}
		}
	}
}

func (r *row) must(err error) {
	if err != nil {
		panic(fmt.Sprintf("catalog table %s, row %v: %v", r.table, r.cells, err))
	}
}

func (r *row) text(column string) string {
	if i := slices.Index(r.header, column); i >= 0 {
		return r.cells[i]
	}
	return ""
}

func (r *row) flag(column string) bool { return r.text(column) == "yes" }

func (r *row) list(column string) []string { return strings.Fields(r.text(column)) }

func (r *row) whole(column string) int { return int(r.number(column)) }

func (r *row) number(column string) float64 { return r.parse(r.text(column)) }

// numbers reads a list in which "2..8/2" stands for 2 4 6 8.
func (r *row) numbers(column string) []float64 {
	var numbers []float64
	for _, item := range r.list(column) {
		first, rest, isRange := strings.Cut(item, "..")
		if !isRange {
			numbers = append(numbers, r.parse(item))
			continue
		}
		last, step, _ := strings.Cut(rest, "/")
		for n, end, by := r.parse(first), r.parse(last), max(r.parse(step), 1); n <= end; n += by {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func (r *row) parse(cell string) float64 {
	if cell == "" {
		return 0
	}
	n, err := strconv.ParseFloat(cell, 64)
	r.must(err)
	return n
}

func (r *row) date(column string) EndDate {
	if r.text(column) == "" {
		return EndDate{}
	}
	day, err := time.Parse(time.DateOnly, r.text(column))
	r.must(err)
	return EndDate{day}
}

// regional keys a fact about something in one region.
type regional struct{ name, region string }

// index keeps a table's order, and finds its rows by name.
type index[T any] struct {
	all    []*T
	byName map[string]*T
}

// add files item under each name that is still free.
func (x *index[T]) add(item *T, names ...string) {
	if x.byName == nil {
		x.byName = map[string]*T{}
	}
	x.all = append(x.all, item)
	for _, name := range names {
		if name != "" && x.byName[name] == nil {
			x.byName[name] = item
		}
	}
}
