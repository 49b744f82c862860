package web

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/render"
	"github.com/gonogo-run/gonogo/internal/run"
)

// The plot's edges, in a view box of 480 by 240.
const (
	plotLeft, plotRight = 52.0, 462.0
	plotTop, plotBottom = 12.0, 212.0
)

// colours is how many the style sheet has for curves.
const colours = 6

// chart is one metric, with a curve for each task that prints it, so that training and evaluation can be compared.
type chart struct {
	Name   string
	Curves []curve
	X, Y   []tick
}

type curve struct {
	Label, Last string
	Colour      int
	// Points is for a polyline, which ends at X and Y.
	Points string
	X, Y   float64
}

type tick struct {
	At    float64
	Label string
}

func charts(status run.Status) (all []chart) {
	var names, labels []string
	byName := map[string][]run.Series{}
	for _, series := range status.Metrics {
		byName[series.Name] = append(byName[series.Name], series)
		names = prose.Add(names, series.Name)
	}
	for _, name := range names {
		x, y := newAxis(plotLeft, plotRight), newAxis(plotBottom, plotTop)
		for _, series := range byName[name] {
			for i, p := range series.Points {
				x.include(step(p, i))
				y.include(p.Value)
			}
		}
		c := chart{Name: name, X: x.ticks(), Y: y.ticks()}
		for _, series := range byName[name] {
			// A task has the same colour in every chart.
			label := render.SeriesSource(status, series)
			labels = prose.Add(labels, label)
			c.Curves = append(c.Curves, draw(series, x, y, label, slices.Index(labels, label)%colours))
		}
		all = append(all, c)
	}
	return all
}

// step is a point's own, or else its place in its series.
func step(p run.Point, index int) float64 {
	if p.Step != nil {
		return *p.Step
	}
	return float64(index + 1)
}

func draw(series run.Series, x, y *axis, label string, colour int) curve {
	c := curve{Label: label, Colour: colour}
	var points strings.Builder
	for i, p := range series.Points {
		c.X, c.Y, c.Last = x.place(step(p, i)), y.place(p.Value), figure(p.Value)
		fmt.Fprintf(&points, "%g,%g ", c.X, c.Y)
	}
	c.Points = points.String()
	return c
}

// axis maps values from low to high onto coordinates from start to end.
type axis struct{ low, high, start, end float64 }

// largest keeps the difference of any two values finite.
const largest = 1e300

func newAxis(start, end float64) *axis { return &axis{largest, -largest, start, end} }

func (a *axis) include(value float64) {
	if math.Abs(value) <= largest {
		a.low, a.high = min(a.low, value), max(a.high, value)
	}
}

// ticks widens the axis to round values, and returns a few of those.
func (a *axis) ticks() (ticks []tick) {
	const wanted = 4
	if a.low > a.high {
		a.low, a.high = 0, 1
	} else if pad := max(math.Abs(a.low)/10, 1e-9); a.high-a.low < pad*1e-6 {
		a.low, a.high = a.low-pad, a.high+pad
	}
	rough := (a.high - a.low) / wanted
	gap := math.Pow(10, math.Floor(math.Log10(rough)))
	for _, times := range []float64{1, 2, 2.5, 5, 10} {
		if gap*times >= rough {
			gap *= times
			break
		}
	}
	first, last := math.Floor(a.low/gap), math.Ceil(a.high/gap)
	a.low, a.high = first*gap, last*gap
	for n := first; n <= last; n++ {
		ticks = append(ticks, tick{a.place(n * gap), figure(n * gap)})
	}
	return ticks
}

// place keeps a value that is off the axis at its edge.
func (a *axis) place(value float64) float64 {
	share := (value - a.low) / (a.high - a.low)
	if math.IsNaN(share) {
		share = 1
	}
	return math.Round((a.start+min(max(share, 0), 1)*(a.end-a.start))*10) / 10
}

// figure has up to four digits that matter: "0.3125", "1500", "20k".
func figure(value float64) string {
	suffix := ""
	switch size := math.Abs(value); {
	case size >= 1e6 && size < 1e9:
		value, suffix = value/1e6, "M"
	case size >= 1e4 && size < 1e6:
		value, suffix = value/1e3, "k"
	}
	if value == 0 {
		return "0" // and not -0
	}
	return strconv.FormatFloat(value, 'g', 4, 64) + suffix
}
