package slurmcheck_test

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
)

func reads[T comparable](t *testing.T, parse func(string) (T, error), valid map[string]T, invalid ...string) {
	t.Helper()
	for text, want := range valid {
		if got, err := parse(text); got != want || err != nil {
			t.Errorf("%q is %v (%v), want %v", text, got, err, want)
		}
	}
	for _, text := range invalid {
		if got, err := parse(text); err == nil {
			t.Errorf("%q is %v, want an error", text, got)
		}
	}
}

func TestSizesAndTimesAreReadAsSlurmDoes(t *testing.T) {
	reads(t, slurmcheck.ParseGiB, map[string]float64{"2048": 2, "4g": 4, "512MB": 0.5, "1T": 1024}, "", "1.5G", "4B", "4GG", "4GiB")
	times := map[string]time.Duration{"90": 90 * time.Minute, "1:30": 90 * time.Second, "2:00:00": 2 * time.Hour, "1-1": 25 * time.Hour}
	reads(t, slurmcheck.ParseTime, times, "", "2h", "1:2:3:4")
}
