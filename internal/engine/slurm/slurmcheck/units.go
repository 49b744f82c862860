package slurmcheck

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ParseTime reads M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. Zero is no limit.
func ParseTime(text string) (time.Duration, error) {
	if slices.Contains([]string{"-1", "INFINITE", "UNLIMITED"}, strings.ToUpper(text)) {
		return 0, nil
	}
	const day = 24 * time.Hour
	days, clock, hasDays := strings.Cut(text, "-")
	parts := strings.Split(text, ":")
	units := []time.Duration{time.Minute, time.Second}
	if hasDays {
		parts = append([]string{days}, strings.Split(clock, ":")...)
		units = []time.Duration{day, time.Hour, time.Minute, time.Second}
	} else if len(parts) == 3 {
		units = []time.Duration{time.Hour, time.Minute, time.Second}
	}
	var total float64
	for i, part := range parts {
		n, err := strconv.ParseUint("0"+part, 10, 32)
		if err != nil || i >= len(units) || parts[0] == "" {
			return 0, errors.New("MINUTES, HOURS:MINUTES:SECONDS or DAYS-HOURS:MINUTES:SECONDS")
		}
		total += float64(n) * float64(units[i])
	}
	return time.Duration(min(total, math.MaxInt64/2)), nil
}

// ParseGiB reads a whole number with K, M, G or T, and takes a bare one for MiB.
func ParseGiB(text string) (float64, error) {
	text = strings.ToUpper(text)
	digits := strings.TrimRight(text, "KMGTB")
	suffix := cmp.Or(text[len(digits):], "M")
	power := slices.Index([]string{"K", "M", "G", "T"}, strings.TrimSuffix(suffix, "B"))
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || power < 0 {
		return 0, errors.New("a whole number with K, M, G or T")
	}
	return float64(n) * math.Pow(1024, float64(power-2)), nil
}

// ParseCount reads a whole number, in which K, M, G and T are powers of 1024.
func ParseCount(text string) (float64, error) {
	if n, err := strconv.ParseUint(text, 10, 63); err == nil {
		return float64(n), nil
	}
	gib, err := ParseGiB(text)
	if err != nil {
		return 0, errors.New("a whole number")
	}
	return gib * (1 << 30), nil
}
