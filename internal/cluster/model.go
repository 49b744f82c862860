package cluster

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/offering"
)

// similarity is how well a cluster's name for a GPU answers to the one that was asked for.
type similarity uint8

const (
	unlike  similarity = iota
	variant            // A10G for A10, or no size where one was asked for
	alike              // NVIDIA-A100-SXM4-80GB for A100
	same
)

func similarityOf(c offering.Catalog, wanted, name string) similarity {
	asked, known := c.Accelerator(wanted), c.Accelerator(name)
	if asked != nil && asked == known || strings.EqualFold(wanted, name) {
		return same
	}
	if isCloudName(asked, wanted) {
		wanted = asked.Name
	}
	want, wantSize := modelWords(wanted)
	has, hasSize := modelWords(name)
	// A cloud's own name leaves out a size that is certain.
	isOtherSize := wantSize != "" && (hasSize != "" && hasSize != wantSize || hasSize == "" && isCloudName(known, name))
	if len(want) == 0 || isOtherSize || isSlice(name) {
		return unlike
	}
	model, best := strings.Join(want, ""), unlike
	for i := range has {
		for end := i + 1; end <= len(has); end++ {
			rest, starts := strings.CutPrefix(strings.Join(has[i:end], ""), model)
			if starts && rest == "" && (wantSize == "" || hasSize != "") {
				return alike
			} else if starts && (rest == "" || end == i+1 && unicode.IsLetter(rune(rest[0]))) {
				best = variant
			}
		}
	}
	return best
}

// modelWords parts a name from its maker and its size in GB.
func modelWords(name string) (words []string, size string) {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, word := range strings.FieldsFunc(strings.ToLower(name), isSeparator) {
		digits := strings.TrimSuffix(strings.TrimSuffix(word, "b"), "g")
		switch {
		case slices.Contains([]string{"nvidia", "tesla", "geforce", "quadro", "amd", "instinct"}, word):
		case len(words) > 0 && digits != "" && strings.Trim(digits, "0123456789") == "" && (len(digits) == 2 || digits != word):
			size = digits
		default:
			words = append(words, word)
		}
	}
	return words, size
}

// isSlice knows the names of MIG's parts of a GPU, such as a100_3g.20gb.
func isSlice(name string) bool {
	name = strings.ToLower(name)
	return strings.Contains(name, "mig") || strings.Contains(name, "g.")
}

func isCloudName(model *offering.Accelerator, name string) bool {
	return model != nil && slices.ContainsFunc(slices.Collect(maps.Values(model.Names)), func(own string) bool {
		return strings.EqualFold(own, name)
	})
}

// Matching returns those of some GPUs that answer to a model, once each and the likest first.
func Matching(c offering.Catalog, wanted string, gpus []GPU) (all []GPU) {
	for _, gpu := range gpus {
		gpu.Count = 0
		if similarityOf(c, wanted, gpu.Model) != unlike && !slices.Contains(all, gpu) {
			all = append(all, gpu)
		}
	}
	slices.SortStableFunc(all, func(a, b GPU) int {
		return int(similarityOf(c, wanted, b.Model)) - int(similarityOf(c, wanted, a.Model))
	})
	return all
}

// IsTPU reports whether a name is that of a TPU, or of a slice such as tpu-v5e-8.
func IsTPU(c offering.Catalog, name string) bool {
	model := strings.TrimSuffix(strings.TrimRight(name, "0123456789"), "-")
	return slices.ContainsFunc([]string{name, model, strings.TrimPrefix(strings.ToLower(model), "tpu-")}, func(name string) bool {
		a := c.Accelerator(name)
		return a != nil && a.TPU
	})
}
