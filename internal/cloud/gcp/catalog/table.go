package catalog

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// row is one line of a table. A column that the table lacks reads as empty.
// A malformed cell panics: a test loads all the embedded tables, and Verify any others before they are kept.
type row struct {
	table  string
	header []string
	cells  []string
	index  int // among the table's rows
}

// open returns a table's row, set to its header, and the lines below. No cell is quoted, which makes reading them cheap.
func (c *Catalog) open(table string) (*row, []string) {
	r := &row{table: table}
	lines := slices.DeleteFunc(strings.Split(c.table(table), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
	r.header = strings.Split(lines[0], ",")
	return r, lines[1:]
}

func (r *row) read(line string) {
	r.cells = slices.AppendSeq(r.cells[:0], strings.SplitSeq(line, ","))
	if len(r.cells) != len(r.header) {
		r.must(errors.New("it is not as wide as the header"))
	}
}

func (c *Catalog) rows(table string) iter.Seq[*row] {
	return func(yield func(*row) bool) {
		r, lines := c.open(table)
		for i, line := range lines {
			r.index = i
			r.read(line)
			if !yield(r) {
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

func (r *row) date(column string) offering.EndDate {
	if r.text(column) == "" {
		return offering.EndDate{}
	}
	day, err := time.Parse(time.DateOnly, r.text(column))
	r.must(err)
	return offering.EndDate{Time: day}
}

// regional is a table with a row for each name and region. These are the large ones, so each name's rows are parsed on first use.
type regional[T any] func() map[string]func() []T

func lazyRegional[T any](c *Catalog, table string, parse func(*row, *offering.Region) T) regional[T] {
	return sync.OnceValue(func() map[string]func() []T {
		head, lines := c.open(table)
		byName := map[string][]string{}
		for _, line := range lines {
			name, _, _ := strings.Cut(line, ",")
			byName[name] = append(byName[name], line)
		}
		loaders := make(map[string]func() []T, len(byName))
		for name, lines := range byName {
			loaders[name] = sync.OnceValue(func() []T {
				r, values := *head, make([]T, len(c.Regions()))
				for _, line := range lines {
					r.read(line)
					region := c.regions().byName[r.text("region")]
					values[region.Index] = parse(&r, region)
				}
				return values
			})
		}
		return loaders
	})
}

// get returns the zero value where there is no row.
func (t regional[T]) get(name string, region *offering.Region) (value T) {
	if load := t()[name]; load != nil {
		value = load()[region.Index]
	}
	return value
}

// index keeps a table's order, and finds its rows by name.
type index[T any] struct {
	all    []*T
	byName map[string]*T
}

// lazyIndex files each row under those of its names that are still free.
func lazyIndex[T any](c *Catalog, table string, parse func(*row) (item *T, names []string)) func() index[T] {
	return sync.OnceValue(func() index[T] {
		x := index[T]{byName: map[string]*T{}}
		for r := range c.rows(table) {
			item, names := parse(r)
			x.all = append(x.all, item)
			for _, name := range names {
				if name != "" && x.byName[name] == nil {
					x.byName[name] = item
				}
			}
		}
		return x
	})
}

func lazyList[T any](c *Catalog, table string, parse func(*row) T) func() []T {
	return sync.OnceValue(func() (all []T) {
		for r := range c.rows(table) {
			all = append(all, parse(r))
		}
		return all
	})
}

// lazyMap files each row under its first cell.
func lazyMap[T any](c *Catalog, table string, parse func(*row) T) func() map[string]T {
	return sync.OnceValue(func() map[string]T {
		all := map[string]T{}
		for r := range c.rows(table) {
			all[r.cells[0]] = parse(r)
		}
		return all
	})
}
