package plan

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
)

// likeness is how well a cluster's name for a GPU answers to the one that was asked for.
type likeness uint8

const (
	unlike  likeness = iota
	variant          // A10G for A10, or no size where one was asked for
	alike            // NVIDIA-A100-SXM4-80GB for A100
	same
)

func liken(c *catalog.Catalog, wanted, name string) likeness {
	asked, known := c.Accelerator(wanted), c.Accelerator(name)
	if asked != nil && asked == known || strings.EqualFold(wanted, name) {
		return same
	}
	if asked != nil && (strings.EqualFold(wanted, asked.Names[catalog.ComputeName]) || strings.EqualFold(wanted, asked.Names[catalog.VertexName])) {
		wanted = asked.Name
	}
	want, wantSize := modelWords(wanted)
	has, hasSize := modelWords(name)
	// Google's own name leaves out a size that is certain.
	isOtherSize := wantSize != "" && (hasSize != "" && hasSize != wantSize || hasSize == "" && known != nil && name == known.Names[catalog.ComputeName])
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
	for _, word := range strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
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

// namesFor returns the cluster's names for a model, the likest first.
func namesFor(c *catalog.Catalog, wanted string, gpus []account.GPU) (all []account.GPU) {
	for _, gpu := range gpus {
		if gpu.Count = 0; liken(c, wanted, gpu.Model) != unlike && !slices.Contains(all, gpu) {
			all = append(all, gpu)
		}
	}
	slices.SortStableFunc(all, func(a, b account.GPU) int { return int(liken(c, wanted, b.Model)) - int(liken(c, wanted, a.Model)) })
	return all
}

// GPUsOn returns those of some nodes.
func GPUsOn(nodes []account.Node) (all []account.GPU) {
	for _, n := range nodes {
		all = append(all, n.GPUs()...)
	}
	return all
}
