package unit_test

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/unit"
)

func reads[T comparable](t *testing.T, parse func(string) (T, error), good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range bad {
		if got, err := parse(text); err == nil {
			t.Errorf("%q: got %v, want an error", text, got)
		}
	}
}

func TestGiB(t *testing.T) {
	reads(t, unit.GiB, map[string]float64{"32": 32, "32GiB": 32, "32 gb": 32, "32G": 32, "32Gi": 32, "2048MB": 2, "1.5TiB": 1536},
		"", "0", "-1", "GiB", "32b", "1,5GB", "32 gigs", "1e400")
}

func TestDuration(t *testing.T) {
	reads(t, unit.Duration, map[string]time.Duration{"90s": 90 * time.Second, "1h30m": 90 * time.Minute, "1.5 Hours": 90 * time.Minute,
		"7d": 168 * time.Hour},
		"", "90", "2:00", "0s", "h", "1h30", "999999999999d")
}

func TestCount(t *testing.T) {
	reads(t, unit.Count, map[string]int{"3": 3, "3.0": 3, "1e3": 1000, "1_000": 1000}, "0", "-1", "1.5", "1,000", "NaN", "inf")
}

func TestDollars(t *testing.T) {
	reads(t, unit.Dollars, map[string]float64{"20": 20, "$0.5": 0.5, "20 usd": 20, "0": 0}, "-1", "€20", "1,5")
}

func TestQuantity(t *testing.T) {
	reads(t, unit.Quantity, map[string]float64{"2": 2, "500m": 0.5, "8Gi": 8 << 30, "2G": 2e9, "1e3": 1000}, "", "8GB", "8 Gi", "2K", "1gi")
}
