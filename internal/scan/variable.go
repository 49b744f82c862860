package scan

import (
	"slices"
	"strings"
	"sync"
)

// Assignments returns the words that each variable of a shell script may start with, whichever branch sets it.
type Assignments func() map[string][][]string

var (
	assignment = pattern(`\b(\w+)=((?:\\\n|[^\n;])*)`)
	variable   = pattern(`^\$\{?\w+`)
)

// Variables finds a script's assignments on first use, as few scripts run a variable.
func Variables(script string) Assignments {
	return sync.OnceValue(func() map[string][][]string {
		const maxValues = 8
		values := map[string][][]string{}
		for _, match := range assignment().FindAllStringSubmatch(withoutHashComments(script), -1) {
			name, words := match[1], looseWords(match[2])
			isOutput := strings.HasPrefix(strings.TrimLeft(match[2], `"`), "`") || len(words) > 0 && words[0] == "$"
			if len(words) > 0 && !isOutput && variableName(words[0]) != name && len(values[name]) < maxValues {
				values[name] = append(values[name], words)
			}
		}
		return values
	})
}

// Command returns the name of a launch that some words may be, if the first is a variable, or "".
func (a Assignments) Command(words []string) string {
	const maxDepth = 2
	return a.command(words, maxDepth)
}

func (a Assignments) command(words []string, depth int) string {
	if depth == 0 || len(words) == 0 || variableName(words[0]) == "" {
		return ""
	}
	name := variableName(words[0])
	// One that is set elsewhere is mostly named after its program, as $GCLOUD is.
	for _, value := range append([][]string{{strings.ToLower(name)}}, a()[name]...) {
		filled := slices.Concat(value, words[1:])
		if what := Command(filled); what != "" {
			return what
		}
		if what := a.command(filled, depth-1); what != "" {
			return what
		}
	}
	return ""
}

func variableName(word string) string {
	if !strings.HasPrefix(word, "$") {
		return ""
	}
	return strings.TrimLeft(variable().FindString(word), "${")
}
