package web

import (
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/gonogo-run/gonogo/internal/run"
)

// A task may print any numbers at all.
func TestEveryCurveStaysInItsPlot(t *testing.T) {
	extreme := rapid.SampledFrom([]float64{0, 5e-324, 1e17, 1e17 + 16, math.MaxFloat64, math.Inf(-1), math.NaN()})
	number := rapid.OneOf(rapid.Float64(), rapid.Float64Range(-2, 2), extreme)
	rapid.Check(t, func(t *rapid.T) {
		series := run.Series{Name: "loss"}
		for range rapid.IntRange(1, 5).Draw(t, "points") {
			series.Points = append(series.Points, run.Point{Step: rapid.Ptr(number, true).Draw(t, "step"), Value: number.Draw(t, "value")})
		}
		c := charts(run.Status{Metrics: []run.Series{series}})[0]
		end := c.Curves[0]
		if len(c.X) < 2 || len(c.Y) < 2 || len(c.X)+len(c.Y) > 14 || strings.ContainsAny(end.Points, "NI") ||
			end.X < plotLeft || end.X > plotRight || end.Y < plotTop || end.Y > plotBottom {
			t.Fatalf("got %+v; want 2 or more ticks on each axis, 14 at most in all, and a finite curve that ends in the plot", c)
		}
	})
}
