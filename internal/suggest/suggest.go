// Package suggest finds the name that was probably meant.
package suggest

import (
	"cmp"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate within a slip of the finger of name, or "".
// Letter case, dashes and underscores cost nothing.
func Closest(name string, candidates []string) string {
	name = fold(name)
	best, bestDistance := "", tolerance(name)+1
	for _, candidate := range candidates {
		folded := fold(candidate)
		if max(len(name)-len(folded), len(folded)-len(name)) >= bestDistance {
			continue
		}
		if distance := slips(name, folded); distance < bestDistance {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// IsSlip reports whether two names differ in at most one letter, or in the order of two.
func IsSlip(a, b string) bool { return slips(fold(a), fold(b)) <= 1 }

func slips(a, b string) int {
	if swapped(a, b) {
		return 1
	}
	return levenshtein.ComputeDistance(a, b)
}

// Hint returns `did you mean "x"?` for the closest candidate, or "".
func Hint(name string, candidates []string) string {
	if closest := Closest(name, candidates); closest != "" {
		return `did you mean "` + closest + `"?`
	}
	return ""
}

// OneOf returns Hint, or else the whole list.
func OneOf(name string, candidates []string) string {
	return cmp.Or(Hint(name, candidates), "use one of: "+strings.Join(candidates, ", "))
}

func tolerance(name string) int {
	if len(name) < 8 {
		return 1
	}
	return 2
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune("-_ \u00a0\u200b", r) {
			return -1
		}
		return r
	}, strings.ToLower(name))
}

// swapped reports whether a and b differ only in the order of two neighbours.
func swapped(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}
