package convert

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Env looks up a variable.
type Env = func(name string) (string, bool)

// Original is a file with one request, which a script may put together from the environment.
type Original struct {
	Catalog offering.Sellers
	Read    func(Env) (*job.Group, error)
	Env     Env
	// Formats returns the parts that a group's format, and the program that sends it, have in its conversion.
	Formats func(*job.Group) []FormatPart
	// Tokens are the secret values in Env, by variable. One within a group of flags has a variable that Env lacks.
	Tokens map[string]string
}

// reference is a variable of the environment. The request is read with its marker for a value, to see where that value goes.
type reference struct {
	variable, marker string
	isSet            bool
	token            string // its value, if that is a secret
}

// JobFile returns the job file's text, and what was left out of it.
// The environment decides the hardware, the place and which files are read.
// Anywhere else, the text refers to a variable and never holds its value.
func (r Original) JobFile() (string, []Omission, error) {
	var variables []string
	plain, err := r.convert(func(name string) (string, bool) {
		variables = prose.Add(variables, name)
		return r.Env(name)
	})
	if err != nil {
		return "", nil, err
	}
	plainText, err := plain.dump()
	if err != nil {
		return "", nil, err
	}
	marked := plain
	for _, name := range variables {
		value, isSet := r.Env(name)
		if value == "" && (isSet || !strings.Contains(plainText, "${"+name+"}")) {
			continue
		}
		next, err := r.convertMarked(marked.with(name, value, isSet, r.Tokens[name]), plain)
		switch isToken := r.Tokens[name] != ""; {
		case err == nil && (isToken || slices.Equal(next.keys(), plain.keys())):
			marked = next
		case isToken:
			return "", nil, errNeeded(name)
		default:
			if marked, err = r.markTokensIn(name, marked, plain); err != nil {
				return "", nil, err
			}
		}
	}
	for i := range marked.jobs {
		marked.refer(&marked.jobs[i])
	}
	text, err := marked.dump()
	return text, marked.omitted, err
}

func errNeeded(variable string) error {
	return fmt.Errorf("the request cannot be read without the secret in $%s, whose value is never written; write that part out", variable)
}

// with returns the references and one more.
func (v *Converter) with(variable, value string, isSet bool, token string) []reference {
	return append(slices.Clip(v.references), reference{variable, marker(len(v.references), value), isSet, token})
}

// markTokensIn refers to the secrets within a variable whose other parts are taken as they are.
func (r Original) markTokensIn(variable string, marked, plain *Converter) (*Converter, error) {
	value, _ := r.Env(variable)
	for _, name := range slices.Sorted(maps.Keys(r.Tokens)) {
		if _, isOwn := r.Env(name); isOwn || !strings.Contains(value, r.Tokens[name]) {
			continue
		}
		plain.Omit(source.Span{}, "a secret within the environment's %s; set %s to it", variable, name)
		next, err := r.convertMarked(marked.with(name, r.Tokens[name], true, r.Tokens[name]), plain)
		if err != nil {
			return nil, errNeeded(variable)
		}
		marked = next
	}
	return marked, nil
}

// marker is as much like a value as readers care: in its scheme or root, and in being one word or several.
func marker(n int, value string) string {
	text := fmt.Sprintf("%sgonogoenv%dx", regexp.MustCompile(`^(\w+://|/)?`).FindString(value), n)
	if len(strings.Fields(value)) > 1 {
		text += " " + furtherWords
	}
	return text
}

const furtherWords = "gonogoenvwords"

// convertMarked takes the work from a reading with markers, and all that says where it runs from the plain one.
func (r Original) convertMarked(references []reference, plain *Converter) (*Converter, error) {
	v, err := r.convert(func(name string) (string, bool) {
		if i := slices.IndexFunc(references, func(ref reference) bool { return ref.variable == name }); i >= 0 {
			return references[i].marker, true
		}
		value, isSet := r.Env(name)
		for _, ref := range references {
			if _, isOwn := r.Env(ref.variable); !isOwn && ref.token != "" {
				value = strings.ReplaceAll(value, ref.token, ref.marker)
			}
		}
		return value, isSet
	})
	if err != nil {
		return nil, err
	} else if len(v.jobs) != len(plain.jobs) || v.file.Engine != plain.file.Engine {
		return nil, fmt.Errorf("the jobs depend on $%s", references[len(references)-1].variable)
	}
	v.references, v.omitted, v.file.Regions = references, plain.omitted, plain.file.Regions
	for i := range v.jobs {
		v.jobs[i].placing = plain.jobs[i].placing
	}
	return v, nil
}

// keys lists the fields that the job file has.
func (v *Converter) keys() (paths []string) {
	doc, _ := v.document() // dump reports the error
	eachScalar(doc, "", func(path string, _ *yaml.Node) { paths = append(paths, path) })
	return slices.Compact(paths)
}

// eachScalar visits a document's keys and values, each with the keys that lead to it.
func eachScalar(n *yaml.Node, path string, visit func(path string, scalar *yaml.Node)) {
	if n.Kind == yaml.ScalarNode {
		visit(path, n)
	}
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode {
			eachScalar(child, strings.TrimPrefix(path+"."+n.Content[i-i%2].Value, "."), visit)
		} else {
			eachScalar(child, path, visit)
		}
	}
}

// refer gives a job the variables that its env and its command take from the environment, as secrets.
func (v *Converter) refer(e *Entry) {
	for _, name := range slices.Sorted(maps.Keys(e.Env)) {
		value := e.Env[name]
		switch i := slices.IndexFunc(v.references, func(r reference) bool { return strings.Contains(value, r.marker) }); {
		case i < 0 || !job.IsVariableName(name):
		case value == v.references[i].marker:
			e.Secrets[name] = job.SecretFromEnv + v.references[i].variable
			delete(e.Env, name)
		case e.Run != "" && shell.IsPlainScript(e.Run):
			e.Run = "export " + shell.Join([]string{name + "=" + value}) + "\n" + e.Run
			delete(e.Env, name)
		}
	}
	for _, r := range v.references {
		name := e.nameFor(r)
		if run, expands := shell.Splice(e.Run, r.marker, name); expands && run != e.Run && shell.IsPlainScript(run) {
			e.Run = run
			if !e.has(name) {
				e.Secrets[name] = job.SecretFromEnv + r.variable
			}
		}
	}
}

func (e *Entry) has(variable string) bool {
	return slices.ContainsFunc([]map[string]string{e.Env, e.Secrets, e.Inputs, e.Outputs}, func(variables map[string]string) bool {
		_, found := variables[variable]
		return found
	})
}

// nameFor returns the variable's own name, unless a task has that for something else.
func (e *Entry) nameFor(r reference) string {
	isTaken := e.has(r.variable) && r.isSet && e.Secrets[r.variable] != job.SecretFromEnv+r.variable
	if isTaken || slices.Contains([]string{"HOME", "PATH", "PWD", "TMPDIR", "USER"}, r.variable) {
		return "LAUNCHER_" + r.variable
	}
	return r.variable
}

// isFreeText reports whether a field of placing takes any word. A value in the others is a number or is in the catalog, and is no secret.
func isFreeText(path string) bool {
	return regexp.MustCompile(`(?:^|\.)(?:resources\.disk_type$|slurm\.|kubernetes\.)`).MatchString(path)
}

// leavePlaceholders writes ${NAME} where a job file cannot refer to a variable, and lists those places.
func (v *Converter) leavePlaceholders(doc *yaml.Node) {
	for n, r := range v.references {
		placeholder := "${" + r.variable + "}"
		firstWord, _, _ := strings.Cut(r.marker, " ")
		parts := strings.NewReplacer(r.marker, placeholder, firstWord, placeholder, marker(n, ""), placeholder)
		var at source.Span
		if found := regexp.MustCompile(`\$\{?` + r.variable + `\b`).FindStringIndex(v.group.File.Text); found != nil {
			at = v.group.File.Span(found[0], found[1])
		}
		eachScalar(doc, "", func(path string, scalar *yaml.Node) {
			text := parts.Replace(scalar.Value)
			if r.token != "" && isFreeText(path) {
				text = strings.ReplaceAll(text, r.token, placeholder)
			}
			if text != scalar.Value {
				scalar.Value = text
				v.Omit(at, "the environment's %s in %s, which is left as a placeholder", r.variable, parts.Replace(path))
			}
		})
	}
	eachScalar(doc, "", func(_ string, scalar *yaml.Node) {
		scalar.Value = strings.ReplaceAll(scalar.Value, furtherWords, "...")
	})
}
