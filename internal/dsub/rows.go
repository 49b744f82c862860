package dsub

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Rows picks rows of a table by their numbers from 1, in rising order. Nil picks all.
type Rows []stretch

type stretch struct{ first, last int }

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
		s := stretch{last: math.MaxInt}
		if s.first, err = strconv.Atoi(from); !isRange {
			s.last = s.first
		} else if to != "" && err == nil {
			s.last, err = strconv.Atoi(to)
		}
		if s.last == 0 {
			s.last = math.MaxInt
		}
		if err != nil || s.first < 0 || s.last < s.first || len(rows) > 0 && s.first <= rows[len(rows)-1].last {
			return nil, fmt.Errorf("%q is no range of rows", text)
		}
		rows = append(rows, s)
	}
	return rows, nil
}

// Has reports whether a row is picked.
func (r Rows) Has(number int) bool {
	i, _ := slices.BinarySearchFunc(r, number, func(s stretch, n int) int { return s.last - n })
	return r == nil || i < len(r) && r[i].first <= number
}

// EndsAt reports whether no later row is picked.
func (r Rows) EndsAt(number int) bool { return r != nil && r[len(r)-1].last <= number }

// With adds a row after the others.
func (r Rows) With(number int) Rows {
	if last := len(r) - 1; last >= 0 && r[last].last == number-1 {
		r[last].last = number
		return r
	}
	return append(r, stretch{number, number})
}

func (r Rows) String() string {
	parts := make([]string, len(r))
	for i, s := range r {
		if parts[i] = strconv.Itoa(s.first); s.last > s.first {
			parts[i] += "-" + strconv.Itoa(s.last)
		}
	}
	return strings.Join(parts, ",")
}
