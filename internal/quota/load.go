package quota

import "slices"

// Draws is amounts taken from some cells. A cell is one quota while one set of jobs runs.
type Draws []draw

type draw struct {
	cell         int
	amount, room float64
}

func (d Draws) find(cell int) int {
	return slices.IndexFunc(d, func(x draw) bool { return x.cell == cell })
}

func (d Draws) with(more draw) Draws {
	i := d.find(more.cell)
	if i < 0 {
		return append(d, more)
	}
	d[i].amount += more.amount
	return d
}

// Fit reports whether the draws fit while nothing else runs.
func (d Draws) Fit() bool {
	return !slices.ContainsFunc(d, func(x draw) bool { return exceeds(x.amount, x.room) })
}

// Common returns what is drawn whichever of the two is chosen.
func (d Draws) Common(other Draws) Draws {
	var both Draws
	for _, x := range d {
		if i := other.find(x.cell); i >= 0 {
			both = append(both, draw{x.cell, min(x.amount, other[i].amount), x.room})
		}
	}
	return both
}

// Load is a running total of draws, for a search to add to and take back. The zero Load is empty.
type Load struct {
	totals []float64
}

// Add takes on some draws. If they do not fit, it changes nothing and returns false.
func (l *Load) Add(d Draws) bool {
	for _, x := range d {
		if x.cell >= len(l.totals) {
			l.totals = append(l.totals, make([]float64, x.cell+1-len(l.totals))...)
		}
		if exceeds(l.totals[x.cell]+x.amount, x.room) {
			return false
		}
	}
	for _, x := range d {
		l.totals[x.cell] += x.amount
	}
	return true
}

// Remove undoes an Add that succeeded.
func (l *Load) Remove(d Draws) {
	for _, x := range d {
		l.totals[x.cell] -= x.amount
	}
}

func exceeds(demand, room float64) bool { return demand > room+1e-6 }
