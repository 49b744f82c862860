package prose

import (
	"slices"
	"strconv"
	"strings"
)

// Names returns the name of each item.
func Names[T any](items []T, name func(T) string) []string {
	all := make([]string, len(items))
	for i, item := range items {
		all[i] = name(item)
	}
	return all
}

// Add appends the items that a list does not have yet.
func Add[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// Slug makes any name safe in a path, a label and a command line.
func Slug(name string) string {
	const longest = 32
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		return "job"
	}
	joined := strings.Join(words, "-")
	return strings.TrimRight(joined[:min(len(joined), longest)], "-")
}

// Size returns "512 bytes" or "1.5 MiB".
func Size(bytes int64) string {
	size, name := float64(bytes), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, name = size/1024, larger
		}
	}
	if name == "" {
		return Count(size, "byte")
	}
	return strings.TrimSuffix(strconv.FormatFloat(size, 'f', 1, 64), ".0") + " " + name
}
