package shell

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

const (
	pythonLookup     = `(?:os\.)?(?:environ\[|environ\.get\(|getenv\()\\?["'](\w+)\\?["'][\])]`
	pythonOpen       = `(?:open|to_csv|to_json|FileHandler)\(\s*`
	pythonAppendMode = `(?:\s*|[^()]*\bmode *= *)\\?["']a[bt+]*\\?["']`
)

var (
	// anyLookup matches how Python, R, Perl, Ruby, Julia, JavaScript, awk and printenv ask for a variable by its name.
	anyLookup = lazyregexp.New(`(?:(?:environ|environ\.get|getenv|ENVIRON|ENV)[\[({]\s*["']|\$ENV\{|process\.env\.|printenv )(\w+)`)
	// pythonAlias finds `out = os.environ["OUT"]`.
	pythonAlias = lazyregexp.New(`(?m)(\w+) *= *` + pythonLookup + ` *(?:[;#\r]|$)`)
	// pythonAppend finds a call that is given a look-up or a name, and then the mode for appending.
	pythonAppend = lazyregexp.New(pythonOpen + `(?:` + pythonLookup + `|(\w+))\s*,` + pythonAppendMode)
)

// LookedUp returns the variables that a program's text is seen to take from its environment, in order of name.
func LookedUp(text string) (names []string) {
	for _, match := range anyLookup().FindAllStringSubmatch(text, -1) {
		names = append(names, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// notePythonAppends notes the files that Python opens for appending by a task's variable: in the script's own text, and in its programs.
func (u *Usage) notePythonAppends(script string, t Invocation) {
	texts := []string{script}
	for _, path := range u.Programs {
		if t.ReadFile != nil && strings.HasSuffix(path, ".py") {
			text, _ := t.ReadFile(path) // one that cannot be read shows no appends
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		for _, variable := range appendedVariables(text) {
			if path := t.Variables[variable]; path != "" && !u.Sets[variable] {
				u.Writes = append(u.Writes, Write{Path: path, Appends: true})
			}
		}
	}
}

func appendedVariables(python string) (variables []string) {
	if !strings.Contains(python, "environ") && !strings.Contains(python, "getenv") {
		return nil
	}
	aliases := map[string]string{}
	for _, found := range pythonAlias().FindAllStringSubmatch(python, -1) {
		aliases[found[1]] = found[2]
	}
	for _, found := range pythonAppend().FindAllStringSubmatch(python, -1) {
		if variable, alias := found[1], found[2]; variable != "" {
			variables = append(variables, variable)
		} else if aliases[alias] != "" {
			variables = append(variables, aliases[alias])
		}
	}
	return variables
}

func (r *taskReader) notePrograms(words []*syntax.Word) {
	for _, word := range words {
		path, ok := r.path(word, expand.Literal)
		if ok && isOneOf(strings.ToLower(filepath.Ext(path)), ".py .r .pl .rb .jl .js .awk .m .ipynb") {
			r.Programs = append(r.Programs, path)
		}
	}
}
