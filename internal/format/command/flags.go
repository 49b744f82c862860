package command

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// grammar is how a program reads its flags. Each list is of names without dashes, separated by spaces.
type grammar struct {
	values, switches string
	repeated         string            // their values add up, to a list
	lists            string            // they take several values, and the last time counts
	added            string            // gonogo's own, which take one value, and which no prefix stands for
	whole            string            // those of the above that take a whole number
	short            map[string]string // other names for flags
	// argparse means that the lists are complete, a unique prefix will do, and a repeated flag takes several values.
	argparse bool
	// foreign means that the program has flags of its user's own, which no list can hold.
	foreign bool
}

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

func (g grammar) names() []string {
	return strings.Fields(strings.Join([]string{g.values, g.switches, g.repeated, g.lists, g.added}, " "))
}

func (g grammar) takesList(name string) bool { return among(g.repeated, name) || among(g.lists, name) }

// expansions returns the flags that a name or a prefix may stand for.
func (g grammar) expansions(name string) []string {
	if slices.Contains(g.names(), name) {
		return []string{name}
	}
	return slices.DeleteFunc(g.names(), func(known string) bool { return !strings.HasPrefix(known, name) || among(g.added, known) })
}

// parsed is a command line taken apart.
type parsed struct {
	flags      *source.Node // a map by flag name; a repeated flag's value is a list
	words      map[string][]shell.Word
	positional []shell.Word
}

func (l *launch) parse(g grammar) parsed {
	l.takesName = !g.argparse
	p := parsed{flags: source.NewMap(l.at), words: map[string][]shell.Word{}}
	known, switches := g.names(), strings.Fields(g.switches)
	for args := l.args; len(args) > 0; {
		word := args[0]
		if args = args[1:]; word.Text == "--" {
			p.words["--"] = args
			break
		}
		if !isFlag(word) {
			l.positional(&p, word)
			continue
		}
		key, value, hasValue := word.Cut("=")
		name := l.flagName(g, key, known)
		var values []shell.Word
		if hasValue {
			values = []shell.Word{value}
		} else if !slices.Contains(switches, name) && (!strings.HasPrefix(name, "no-") || slices.Contains(known, name)) {
			for len(args) > 0 && !isFlag(args[0]) && (len(values) == 0 || g.argparse && g.takesList(name) && (!isOpaque(args[0]) || l.isLiteral())) {
				values, args = append(values, args[0]), args[1:]
			}
		}
		if among(g.lists, name) {
			delete(p.words, name)
		}
		p.set(name, key, values, g.takesList(name))
		if name == "flags-file" && !g.argparse {
			l.open = true
			l.Doubt(job.Placeholder, key.At, "the flags in this file were not checked", "write them in the command")
		}
	}
	l.flags = p.flags
	return p
}

func isFlag(w shell.Word) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(w.Text, "-"), "=")
	return w.Text == "--" || strings.HasPrefix(w.Text, "-") && name != "" && !unicode.IsDigit(rune(name[0])) && !strings.ContainsAny(name, " \n")
}

// isOpaque reports whether a word is wholly an expansion that is not known, and so may be any number of words.
func isOpaque(w shell.Word) bool {
	return w.Text == "$(...)" || strings.HasPrefix(w.Text, "${") && strings.Index(w.Text, "}") == len(w.Text)-1
}

func isEscapedSpace(w shell.Word) bool { return w.Text != "" && strings.TrimSpace(w.Text) == "" }

func (l *launch) positional(p *parsed, word shell.Word) {
	switch text := word.Text; {
	case isEscapedSpace(word):
		l.Fail(job.BadValue, word.At, "a space follows this backslash, so the command ends here", "delete the space")
	case strings.HasPrefix(text, "–") || strings.HasPrefix(text, "—"):
		l.Fail(job.BadValue, word.At, "this starts with a typographic dash, so it is no flag", "write two hyphens")
		l.Mend(word.At.Replace(text[:len("–")], "--"))
	case strings.Contains(text, "=") && strings.HasSuffix(strings.TrimRight(word.At.File.Text[:word.At.Start], " "), ","):
		l.Fail(job.BadValue, word.At, "a space follows the comma, so this is no part of the list before it", "remove the space")
		l.Mend(source.Edit{At: word.At.File.Span(len(strings.TrimRight(word.At.File.Text[:word.At.Start], " ")), word.At.Start)})
	default:
		p.positional = append(p.positional, word)
		if isOpaque(word) && (len(p.positional) > 1 || len(p.flags.Fields) > 0 || text == "${@}" || !l.takesName) && !l.open {
			l.open = true
			l.Doubt(job.Placeholder, word.At, text+" may hold more flags, which were not checked", "set it in the environment")
		}
	}
}

func (l *launch) flagName(g grammar, key shell.Word, known []string) string {
	name := strings.TrimLeft(key.Text, "-")
	if name = cmp.Or(g.short[name], name); slices.Contains(known, name) || strings.Contains(name, "$") || !g.argparse && strings.HasPrefix(name, "no-") {
		return name
	}
	if longer := g.expansions(name); g.argparse && len(longer) == 1 {
		return longer[0]
	}
	closest := suggest.Closest(name, known)
	switch hint := "did you mean --" + closest + "?"; {
	case g.argparse && closest == "":
		l.Doubt(job.UnknownKey, key.At, key.Text+" is no flag that gonogo knows; it is refused unless it is from a newer or older version", "check it with --help")
	case closest == "" || g.foreign && len(name) < 8:
	case g.argparse:
		l.Fail(job.UnknownKey, key.At, "there is no flag "+key.Text+", so the command is refused", hint)
		l.Mend(key.At.Replace(name, closest))
	default:
		l.Doubt(job.UnknownKey, key.At, key.Text+" is no flag that gonogo knows, and is probably mistyped", hint)
	}
	return name
}

func (p *parsed) set(name string, key shell.Word, values []shell.Word, repeats bool) {
	if repeats {
		values = append(p.words[name], values...)
	}
	p.words[name] = values
	value := source.Text("true", key.At)
	if len(values) > 0 {
		value = values[0].Node()
	}
	if repeats && len(values) > 0 {
		value = nodes(values)
	}
	p.flags = p.flags.Without(name)
	p.flags.Fields = append(p.flags.Fields, source.Field{Key: source.Text(name, key.Node().At), Value: value})
}

func nodes(words []shell.Word) *source.Node {
	items := make([]*source.Node, len(words))
	for i, word := range words {
		items[i] = word.Node()
	}
	return source.NewList(items...)
}

// list reads gcloud's A,B,C, in which a leading ^;^ chooses another separator.
func list(words ...shell.Word) []shell.Word {
	var items []shell.Word
	for _, word := range words {
		separator := ","
		if parts := strings.SplitN(word.Text, "^", 3); len(parts) == 3 && parts[0] == "" && parts[1] != "" {
			separator, word = parts[1], word.Slice(len(parts[1])+2, len(word.Text))
		}
		items = append(items, word.Split(separator)...)
	}
	return items
}

// pairs reads KEY=VALUE words as a map, or returns nil if there are none.
func pairs(words []shell.Word) *source.Node {
	if len(words) == 0 {
		return nil
	}
	n := source.NewMap(words[0].At)
	for _, word := range words {
		if key, value, _ := word.Cut("="); word.Text != "" {
			n.Fields = append(n.Fields, source.Field{Key: key.Node(), Value: value.Node()})
		}
	}
	return n
}

// dicts reads a flag that is given once for each map.
func dicts(words []shell.Word) *source.Node {
	var items []*source.Node
	for _, word := range words {
		items = append(items, pairs(list(word)))
	}
	return source.NewList(items...)
}
