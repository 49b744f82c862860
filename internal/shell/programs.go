package shell

import (
	"regexp"
	"strings"
	"sync"
)

const pythonLookup = `(?:os\.)?(?:environ\[|environ\.get\(|getenv\()\\?["'](\w+)\\?["'][\])]`

var (
	// pythonAlias finds `out = os.environ["OUT"]`.
	pythonAlias = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)(\w+) *= *` + pythonLookup + ` *(?:[;#\r]|$)`) })
	// pythonAppend finds a call that is given a look-up or a name, and then the mode for appending.
	pythonAppend = sync.OnceValue(func() *regexp.Regexp {
		const call, mode = `(?:open|to_csv|to_json|FileHandler)\(\s*`, `(?:\s*|[^()]*\bmode *= *)\\?["']a[bt+]*\\?["']`
		return regexp.MustCompile(call + `(?:` + pythonLookup + `|(\w+))\s*,` + mode)
	})
)

// notePythonAppends notes the files that Python opens for appending by a task's variable: in the script's own text, and in its programs.
func (u *Usage) notePythonAppends(script string, t Task) {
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
