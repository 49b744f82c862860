// Package unit reads numbers, sizes and durations as people write them.
// Its errors say what was expected, to follow "must be".
package unit

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// largest keeps the products of counts and sizes far from overflow.
const largest = 1e12

// Number reads a finite decimal number.
func Number(text string) (float64, error) {
	text = strings.TrimSpace(text)
	n, err := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	switch {
	case err != nil && strings.Contains(text, ","):
		return 0, errors.New("a number without commas, such as 1500 or 1.5")
	case err != nil || math.IsNaN(n):
		return 0, errors.New("a number")
	case math.Abs(n) > largest:
		return 0, errors.New("a number below a trillion")
	}
	return n, nil
}

// Positive reads a number above zero.
func Positive(text string) (float64, error) {
	n, err := Number(text)
	if err == nil && n <= 0 {
		err = errors.New("a number above 0")
	}
	return n, err
}

// Whole reads a whole number from zero.
func Whole(text string) (int, error) {
	n, err := Number(text)
	if err != nil || n < 0 || n != math.Trunc(n) {
		return 0, errors.New("a whole number")
	}
	return int(n), nil
}

// Count reads a whole number from one.
func Count(text string) (int, error) {
	n, err := Whole(text)
	if err != nil || n == 0 {
		return 0, errors.New("a whole number from 1")
	}
	return n, nil
}

// Dollars reads an amount of money, such as 20, $20 or 20 USD.
func Dollars(text string) (float64, error) {
	text = strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "USD")
	n, err := Number(strings.TrimPrefix(text, "$"))
	if err != nil || n < 0 {
		return 0, errors.New("an amount of US dollars, such as 20 or 0.35")
	}
	return n, nil
}

// Bool reads the spellings of YAML 1.1, which Google's tools and SkyPilot follow.
func Bool(text string) (bool, error) {
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("true or false")
}

// GiB reads a size. A bare number is GiB, and so is GB: Google's GB are binary.
func GiB(text string) (float64, error) {
	number, suffix := cutNumber(strings.ToLower(strings.TrimSpace(text)))
	n, err := Positive(number)
	prefix := strings.TrimSuffix(strings.TrimSuffix(suffix, "b"), "i")
	power := strings.Index("kmgtp", prefix)
	switch {
	case err != nil:
	case suffix == "":
		return n, nil
	case len(prefix) == 1 && power >= 0:
		return n * math.Pow(1024, float64(power-2)), nil
	}
	return 0, errors.New("a size, such as 512MiB, 32GiB or 1.5TiB")
}

// Duration reads a time such as 90s, 1h30m, "2 hours" or 7d. A bare number is refused: its unit would be a guess.
func Duration(text string) (time.Duration, error) {
	wrong := errors.New("a duration with its unit, such as 90s, 15m, 2h or 7d")
	var total float64
	for rest := strings.ToLower(strings.TrimSpace(text)); rest != ""; {
		number, tail := cutNumber(rest)
		rest = strings.TrimLeftFunc(tail, unicode.IsLetter)
		n, err := Number(number)
		length := durationUnit(tail[:len(tail)-len(rest)])
		if err != nil || length == 0 {
			return 0, wrong
		}
		total += n * float64(length)
		rest = strings.TrimSpace(rest)
	}
	if total < 1 || total >= math.MaxInt64 {
		return 0, wrong
	}
	return time.Duration(total), nil
}

func durationUnit(name string) time.Duration {
	switch name {
	case "ms":
		return time.Millisecond
	case "s", "sec", "secs", "second", "seconds":
		return time.Second
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour
	case "d", "day", "days":
		return 24 * time.Hour
	}
	return 0
}

func cutNumber(text string) (number, rest string) {
	rest = strings.TrimLeft(text, "0123456789.")
	return text[:len(text)-len(rest)], strings.TrimSpace(rest)
}

// Quantity reads an amount of Kubernetes, such as 500m, 2 or 8Gi, in which G is decimal.
// Kubernetes' own ParseQuantity takes a bare Gi for 0, and seconds for 1e-10000000.
func Quantity(text string) (float64, error) {
	number, suffix := cutNumber(text)
	n, err := strconv.ParseFloat(number, 64)
	prefix, binary := strings.CutSuffix(suffix, "i")
	binaryPower := slices.Index([]string{"K", "M", "G", "T", "P", "E"}, prefix) + 1
	decimalPower := slices.Index([]string{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"}, suffix) - 3
	switch {
	case err != nil || strings.Contains(text, " "):
	case binary && binaryPower > 0:
		return n * math.Pow(1024, float64(binaryPower)), nil
	case decimalPower >= -3:
		return n * math.Pow(1000, float64(decimalPower)), nil
	default:
		if n, err = strconv.ParseFloat(text, 64); err == nil {
			return n, nil
		}
	}
	return 0, errors.New("a quantity such as 2, 500m or 8Gi")
}
