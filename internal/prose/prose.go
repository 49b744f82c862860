// Package prose words numbers and lists, so that every message does it the same way.
package prose

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Number returns n with at most three decimals and no trailing zeros.
func Number[N int | float64](n N) string {
	return strconv.FormatFloat(math.Round(float64(n)*1000)/1000, 'f', -1, 64)
}

// Count returns "1 task" or "3 tasks".
func Count[N int | float64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Dollars returns an amount in cents, or in hundredths of a cent where it is below a dollar.
func Dollars(usd float64) string {
	if usd > 0 && usd < 1 {
		return fmt.Sprintf("$%.4f", usd)
	}
	return fmt.Sprintf("$%.2f", usd)
}

// Or returns "a, b or c".
func Or(items []string) string { return join(items, " or ") }

// And returns "a, b and c".
func And(items []string) string { return join(items, " and ") }

// Choices returns "1, 2 or 4".
func Choices[N int | float64](numbers []N) string { return Or(Names(numbers, Number[N])) }

// Some returns the first few items, and how many more there are.
func Some(items []string, most int) string {
	if len(items) <= most+1 {
		return And(items)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

func join(items []string, last string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	return strings.Join(items[:len(items)-1], ", ") + last + items[len(items)-1]
}

// Duration returns a time in its two largest units: "45s", "3m20s", "2h05m", "3d04h".
func Duration(d time.Duration) string {
	const day = 24 * time.Hour
	switch seconds := d.Round(time.Second); {
	case d < 10*time.Second:
		return strconv.FormatFloat(d.Round(100*time.Millisecond).Seconds(), 'f', -1, 64) + "s"
	case seconds < time.Hour:
		return strings.Replace(seconds.String(), "m0s", "m", 1)
	case d.Round(time.Minute) < 2*day:
		d = d.Round(time.Minute)
		return fmt.Sprintf("%dh%02dm", d/time.Hour, d%time.Hour/time.Minute)
	}
	d = d.Round(time.Hour)
	return fmt.Sprintf("%dd%02dh", d/day, d%day/time.Hour)
}
