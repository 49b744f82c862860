package dropin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// wholeNumbers are the flags that take one, in whichever program has them.
const wholeNumbers = "poll-interval retries preemptible min-cores disk-size boot-disk-size accelerator-count parallelism limit"

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

// flags are the values of a command line's flags, by their full names. A switch has none.
type flags map[string][]string

// Has reports whether a flag was given.
func (a flags) Has(name string) bool {
	_, given := a[name]
	return given
}

// Get returns a flag's first value, or "".
func (a flags) Get(name string) string {
	if len(a[name]) == 0 {
		return ""
	}
	return a[name][0]
}

// Provider returns the one that is named, or dsub's default.
func (a flags) Provider() dsub.ProviderName { return dsub.ProviderNamed(a.Get("provider")) }

// Int returns a flag that parseArgs has found to be a whole number.
func (a flags) Int(name string, fallback int) int {
	if n, err := strconv.Atoi(a.Get(name)); err == nil {
		return n
	}
	return fallback
}

var negativeNumber = lazyregexp.New(`^-\d*\.?\d+$`)

// isOption tells a flag from a value as argparse does: a word with a space is a value, unless it gives one to a known flag.
func isOption(g command.Grammar, word string) bool {
	if name, _, _ := strings.Cut(word, "="); strings.ContainsAny(word, " \n") {
		return len(name) > 2 && strings.HasPrefix(name, "--") && len(g.Expansions(name[2:])) > 0
	}
	return len(word) > 1 && word[0] == '-' && !negativeNumber().MatchString(word)
}

// parseArgs reads the words that dsub, dstat or ddel was started with. It stops at what argparse would refuse.
func parseArgs(g command.Grammar, words []string) (flags, error) {
	args := flags{}
	for len(words) > 0 {
		if !isOption(g, words[0]) {
			return args, fmt.Errorf("unrecognized arguments: %s; quote a value that has spaces", words[0])
		}
		if first := words[0]; len(first) > 2 && among(g.Switches, g.Short[first[1:2]]) && g.Short[first[2:3]] != "" {
			words = append([]string{first[:2], "-" + first[2:]}, words[1:]...) // -fj is -f -j
		}
		name, values, err := option(g, words[0])
		if err != nil {
			return args, err
		}
		words = words[1:]
		for takesMore := len(values) == 0 && !among(g.Switches, name); takesMore && len(words) > 0 && !isOption(g, words[0]); {
			values, words = append(values, words[0]), words[1:]
			takesMore = g.TakesList(name)
		}
		if len(values) > 0 && (among(wholeNumbers, name) || name == "min-ram") {
			values[0] = strings.TrimSpace(values[0]) // as BSD's wc prints a number
		}
		if err := validate(g, name, values); err != nil {
			return args, fmt.Errorf("argument --%s: %w", name, err)
		}
		if among(g.Repeated, name) || name == "ignore" {
			values = append(args[name], values...)
		}
		args[name] = values
	}
	return args, nil
}

// option returns the flag that a word names, and the value that is part of the word, if there is one.
func option(g command.Grammar, word string) (name string, values []string, err error) {
	key, value, hasValue := strings.Cut(word, "=")
	if !strings.HasPrefix(word, "--") {
		if len(word) > 2 {
			value, hasValue = strings.TrimPrefix(word[2:], "="), true
		}
		name = g.Short[word[1:2]]
	} else if longer := g.Expansions(key[2:]); len(longer) > 1 && len(key) > 2 {
		return "", nil, fmt.Errorf("ambiguous option: %s could match --%s", key, strings.Join(longer, ", --"))
	} else if len(longer) == 1 {
		name = longer[0]
	}
	if name == "" {
		written, _, _ := strings.Cut(strings.TrimLeft(word, "-"), "=")
		if closest := suggest.Closest(written, g.Names()); closest != "" {
			return "", nil, fmt.Errorf("unrecognized arguments: %s; did you mean --%s?", word, closest)
		}
		return "", nil, fmt.Errorf("unrecognized arguments: %s", word)
	}
	if hasValue {
		values = []string{value}
	}
	return name, values, nil
}

func validate(g command.Grammar, name string, values []string) error {
	needsValue := among(g.Values+" "+g.Added, name) && name != "preemptible" || name == "after" || name == "tasks" && g.Argparse
	switch {
	case among(g.Switches, name) && len(values) > 0:
		return fmt.Errorf("it takes no value, not %q", values[0])
	case len(values) == 0 && needsValue:
		return errors.New("expected one argument")
	case len(values) == 0:
	case among(wholeNumbers, name):
		if _, err := strconv.Atoi(values[0]); err != nil {
			return fmt.Errorf("invalid int value: '%s'", values[0])
		}
	case name == "min-ram":
		if _, err := strconv.ParseFloat(values[0], 64); err != nil {
			return fmt.Errorf("invalid float value: '%s'", values[0])
		}
	}
	return nil
}

// line writes the command for a shell, and so for the reader. An empty value is an absent one, as it is to dsub.
func (a flags) line(program string, g command.Grammar) string {
	words := []string{program}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		values := a[name]
		switch {
		case slices.Equal(values, []string{""}), len(values) == 0 && name != "preemptible" && !among(g.Switches, name):
		case slices.ContainsFunc(values, func(v string) bool { return command.IsFlag(shell.Word{Text: v}) }):
			for _, value := range values {
				words = append(words, "--"+name+"="+value)
			}
		default:
			words = append(append(words, "--"+name), values...)
		}
	}
	return shell.Join(words)
}

// onBatch returns a retired provider's flags as Batch takes them: with no wildcard among the zones, and in the region of its machines.
func (a flags) onBatch() flags {
	b := maps.Clone(a)
	b["provider"] = []string{string(dsub.Batch)}
	place := regexp.MustCompile(`^[a-z]+-[a-z]+\d+`)
	region := place.FindString(cmp.Or(a.Get("regions"), a.Get("zones")))
	isRefused := func(name string) bool { return strings.Contains(name, "*") || place.FindString(name) != region }
	for _, flag := range []string{"regions", "zones"} {
		b[flag] = slices.DeleteFunc(slices.Clone(a[flag]), isRefused)
	}
	if region != "" || !place.MatchString(a.Get("location")) {
		b["location"] = []string{region} // Batch has no location such as us
	}
	return b
}
