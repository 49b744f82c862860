package refresh

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/prose"
)

// sheet is a table that is being edited. What is not edited is written back as it was, comments included.
type sheet struct {
	head    string
	columns []string
	rows    []record
}

// record is a row's cells by column. The comments below it are under afterRow.
type record map[string]string

const afterRow = "#"

func parseSheet(text string) *sheet {
	s := &sheet{}
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		isComment := line == "" || line[0] == '#'
		switch {
		case isComment && len(s.rows) > 0:
			s.rows[len(s.rows)-1][afterRow] += line + "\n"
		case isComment:
			s.head += line + "\n"
		case s.columns == nil:
			s.head, s.columns = s.head+line+"\n", strings.Split(line, ",")
		default:
			r := record{}
			for i, cell := range strings.Split(line, ",") {
				r[s.columns[i]] = cell
			}
			s.rows = append(s.rows, r)
		}
	}
	return s
}

func (s *sheet) String() string {
	var text strings.Builder
	text.WriteString(s.head)
	for _, r := range s.rows {
		cells := prose.Names(s.columns, func(column string) string { return r[column] })
		text.WriteString(strings.Join(cells, ",") + "\n" + r[afterRow])
	}
	return text.String()
}

// find returns the row whose first cells are key, or nil.
func (s *sheet) find(key ...string) record {
	for _, r := range s.rows {
		if slices.EqualFunc(s.columns[:len(key)], key, func(column, cell string) bool { return r[column] == cell }) {
			return r
		}
	}
	return nil
}

// row is find, but adds a row that is missing: among those of its name, if there are any, and in order.
func (s *sheet) row(key ...string) record {
	if r := s.find(key...); r != nil {
		return r
	}
	r := record{}
	for i, cell := range key {
		r[s.columns[i]] = cell
	}
	depth := 0
	if s.find(key[0]) != nil {
		depth = 1
	}
	at := 0
	for i, other := range s.rows {
		if depth == 1 && other[s.columns[0]] != key[0] {
			continue
		}
		if natural(other[s.columns[depth]], key[depth]) < 0 {
			at = i + 1
		} else if depth == 1 && at == 0 {
			at = i
			break
		}
	}
	s.rows = slices.Insert(s.rows, at, r)
	return r
}

var digits = lazyregexp.New(`\d+`)

// natural orders names with their numbers by value.
func natural(a, b string) int {
	pad := func(n string) string { return strings.Repeat("0", max(8-len(n), 0)) + n }
	return cmp.Compare(digits().ReplaceAllStringFunc(a, pad), digits().ReplaceAllStringFunc(b, pad))
}

func (r record) has(column, item string) bool {
	return slices.Contains(strings.Fields(r[column]), item)
}

// put adds an item to a cell's list, or takes it out.
func (r record) put(column, item string, in bool) {
	if r.has(column, item) == in {
		return
	}
	items := slices.DeleteFunc(strings.Fields(r[column]), func(other string) bool { return other == item })
	if in {
		items = append(items, item)
		slices.Sort(items)
	}
	r[column] = strings.Join(items, " ")
}

func (r record) number(column string) float64 {
	n, _ := strconv.ParseFloat(r[column], 64) // an empty cell is 0
	return n
}

func cell(n float64) string { return strconv.FormatFloat(n, 'f', -1, 64) }

func keys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
