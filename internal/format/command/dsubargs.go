package command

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
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

var dsubGrammar = command.Grammar{
	Values: `provider command script name image logging user user-project poll-interval retries preemptible min-cores min-ram machine-type
		disk-size disk-type boot-disk-size boot-disk-image accelerator-type accelerator-count install-gpu-drivers nvidia-driver-version
		project location network subnetwork service-account timeout log-interval credentials-file cpu-platform`,
	Switches: "unique-job-id dry-run wait summary skip use-private-address ssh enable-stackdriver-monitoring block-external-network version help",
	Repeated: "env label input input-recursive output output-recursive mount",
	Lists:    "tasks after regions zones scopes",
	Added:    "budget rate ignore staging parallelism context namespace queue partition slurm-account qos",
	Whole:    "poll-interval retries preemptible min-cores disk-size boot-disk-size accelerator-count parallelism",
	Short:    map[string]string{"u": "user", "v": "version", "h": "help"},
	Argparse: true,
}

var dstatGrammar = command.Grammar{
	Values:   "provider project location age limit poll-interval format credentials-file",
	Switches: "wait full summary version help",
	Repeated: "label",
	Lists:    "jobs names tasks attempts users status",
	Whole:    "limit poll-interval",
	Short:    map[string]string{"j": "jobs", "n": "names", "t": "tasks", "u": "users", "s": "status", "f": "full", "v": "version", "h": "help"},
}

var ddelGrammar = command.Grammar{
	Values:   "provider project location age credentials-file",
	Switches: "version help",
	Repeated: "label",
	Lists:    "jobs tasks users",
	Short:    map[string]string{"j": "jobs", "t": "tasks", "u": "users", "v": "version", "h": "help"},
}

var grammars = map[string]command.Grammar{"dsub": dsubGrammar, "dstat": dstatGrammar, "ddel": ddelGrammar}

// Args are the values of a command line's flags, by their full names. A switch has none.
type Args map[string][]string

// Has reports whether a flag was given.
func (a Args) Has(name string) bool {
	_, given := a[name]
	return given
}

// Get returns a flag's first value, or "".
func (a Args) Get(name string) string {
	if len(a[name]) == 0 {
		return ""
	}
	return a[name][0]
}

// Provider returns the one that is named, or dsub's default.
func (a Args) Provider() dsub.Provider { return dsub.ProviderNamed(a.Get("provider")) }

// Int returns a flag that ParseArgs has found to be a whole number.
func (a Args) Int(name string, fallback int) int {
	if n, err := strconv.Atoi(a.Get(name)); err == nil {
		return n
	}
	return fallback
}

var negativeNumber = regexp.MustCompile(`^-\d*\.?\d+$`)

// isOption tells a flag from a value as argparse does: a word with a space is a value, unless it gives one to a known flag.
func isOption(g command.Grammar, word string) bool {
	if name, _, _ := strings.Cut(word, "="); strings.ContainsAny(word, " \n") {
		return len(name) > 2 && strings.HasPrefix(name, "--") && len(g.Expansions(name[2:])) > 0
	}
	return len(word) > 1 && word[0] == '-' && !negativeNumber.MatchString(word)
}

// ParseArgs reads the words that dsub, dstat or ddel was started with. It stops at what argparse would refuse.
func ParseArgs(program string, words []string) (Args, error) {
	g, args := grammars[program], Args{}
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
		isList, attached := g.TakesList(name), len(values) > 0
		for words = words[1:]; !attached && !among(g.Switches, name) && len(words) > 0 && !isOption(g, words[0]) && (isList || len(values) == 0); words = words[1:] {
			values = append(values, words[0])
		}
		if len(values) > 0 && (among(g.Whole, name) || name == "min-ram") {
			values[0] = strings.TrimSpace(values[0]) // as BSD's wc prints a number
		}
		if err := judge(g, name, values); err != nil {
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
		if key = word[:2]; len(word) > 2 {
			value, hasValue = strings.TrimPrefix(word[2:], "="), true
		}
		name = g.Short[key[1:]]
	} else if longer := g.Expansions(key[2:]); len(longer) > 1 && len(key) > 2 {
		return "", nil, fmt.Errorf("ambiguous option: %s could match --%s", key, strings.Join(longer, ", --"))
	} else if len(longer) == 1 {
		name = longer[0]
	}
	if closest := suggest.Closest(strings.TrimLeft(strings.Split(word, "=")[0], "-"), g.Names()); name == "" && closest != "" {
		return "", nil, fmt.Errorf("unrecognized arguments: %s; did you mean --%s?", word, closest)
	} else if name == "" {
		return "", nil, fmt.Errorf("unrecognized arguments: %s", word)
	}
	if hasValue {
		values = []string{value}
	}
	return name, values, nil
}

func judge(g command.Grammar, name string, values []string) error {
	switch {
	case among(g.Switches, name) && len(values) > 0:
		return fmt.Errorf("it takes no value, not %q", values[0])
	case len(values) == 0 && (among(g.Values+" "+g.Added, name) && name != "preemptible" || name == "after" || name == "tasks" && g.Argparse):
		return errors.New("expected one argument")
	case len(values) == 0:
	case among(g.Whole, name):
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

// Line writes the command for a shell, and so for the reader. An empty value is an absent one, as it is to dsub.
func (a Args) Line(program string) string {
	words := []string{program}
	for _, name := range slices.Sorted(maps.Keys(a)) {
		values := a[name]
		switch {
		case slices.Equal(values, []string{""}), len(values) == 0 && name != "preemptible" && !among(grammars[program].Switches, name):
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

// OnBatch returns the flags of a retired provider as Batch takes them: without wildcards among the zones, and in the region of its machines.
func (a Args) OnBatch() Args {
	b := maps.Clone(a)
	b["provider"] = []string{string(dsub.Batch)}
	place := regexp.MustCompile(`^[a-z]+-[a-z]+\d+`)
	region := place.FindString(cmp.Or(a.Get("regions"), a.Get("zones")))
	for _, flag := range []string{"regions", "zones"} {
		b[flag] = slices.DeleteFunc(slices.Clone(a[flag]), func(name string) bool { return strings.Contains(name, "*") || place.FindString(name) != region })
	}
	if region != "" || !place.MatchString(a.Get("location")) {
		b["location"] = []string{region} // Batch has no location such as us
	}
	return b
}
