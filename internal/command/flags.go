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

// Grammar is how a program reads its flags. Each list is of names without dashes, separated by spaces.
type Grammar struct {
	Values, Switches string
	Repeated         string            // their values add up, to a list
	Lists            string            // they take several values, and the last time counts
	Added            string            // gonogo's own, which take one value, and which no prefix stands for
	Short            map[string]string // other names for flags
	// Argparse means that the lists are complete, a unique prefix will do, and a repeated flag takes several values.
	Argparse bool
	// Foreign means that the program has flags of its user's own, which no list can hold.
	Foreign bool
	// Literal means that a shell has expanded the words already.
	Literal bool
}

func among(names, name string) bool { return slices.Contains(strings.Fields(names), name) }

// Names returns those of all the flags.
func (g Grammar) Names() []string {
	return strings.Fields(strings.Join([]string{g.Values, g.Switches, g.Repeated, g.Lists, g.Added}, " "))
}

// TakesList reports whether a flag may have several values.
func (g Grammar) TakesList(name string) bool { return among(g.Repeated, name) || among(g.Lists, name) }

// takesMore reports whether a flag that has a value takes the next word too. One that is not known may hold other flags.
func (g Grammar) takesMore(name string, next shell.Word) bool {
	return g.Argparse && g.TakesList(name) && (g.Literal || !isOpaque(next))
}

// Expansions returns the flags that a name or a prefix may stand for.
func (g Grammar) Expansions(name string) []string {
	if slices.Contains(g.Names(), name) {
		return []string{name}
	}
	return slices.DeleteFunc(g.Names(), func(known string) bool { return !strings.HasPrefix(known, name) || among(g.Added, known) })
}

// Parsed is a command line taken apart.
type Parsed struct {
	Flags      *source.Node // a map by flag name; a repeated flag's value is a list
	Words      map[string][]shell.Word
	Positional []shell.Word
}

// Parse takes the arguments apart, and remarks on those that the program would refuse.
func (l *Launch) Parse(g Grammar) Parsed {
	p := Parsed{Flags: source.NewMap(l.At), Words: map[string][]shell.Word{}}
	for args := l.Args; len(args) > 0; {
		word := args[0]
		args = args[1:]
		if word.Text == "--" {
			p.Words["--"] = args
			break
		}
		if !IsFlag(word) {
			l.positional(g, &p, word)
			continue
		}
		key, value, hasValue := word.Cut("=")
		name := l.flagName(g, key)
		var values []shell.Word
		if hasValue {
			values = []shell.Word{value}
		} else if isNegation := strings.HasPrefix(name, "no-") && !slices.Contains(g.Names(), name); !isNegation && !among(g.Switches, name) {
			for len(args) > 0 && !IsFlag(args[0]) && (len(values) == 0 || g.takesMore(name, args[0])) {
				values, args = append(values, args[0]), args[1:]
			}
		}
		if among(g.Lists, name) {
			delete(p.Words, name)
		}
		p.set(name, key, values, g.TakesList(name))
		if name == "flags-file" && !g.Argparse {
			l.Open = true
			l.Doubt(job.Placeholder, key.At, "the flags in this file were not checked", "write them in the command")
		}
	}
	l.flags = p.Flags
	return p
}

// IsFlag tells a flag from a value, such as a negative number.
func IsFlag(w shell.Word) bool {
	name, _, _ := strings.Cut(strings.TrimLeft(w.Text, "-"), "=")
	return w.Text == "--" || strings.HasPrefix(w.Text, "-") && name != "" && !unicode.IsDigit(rune(name[0])) &&
		!strings.ContainsAny(name, " \n")
}

// isOpaque reports whether a word is wholly an expansion that is not known, and so may be any number of words.
func isOpaque(w shell.Word) bool {
	return w.Text == "$(...)" || strings.HasPrefix(w.Text, "${") && strings.Index(w.Text, "}") == len(w.Text)-1
}

func isEscapedSpace(w shell.Word) bool { return w.Text != "" && strings.TrimSpace(w.Text) == "" }

func (l *Launch) positional(g Grammar, p *Parsed, word shell.Word) {
	before := func() string { return strings.TrimRight(word.At.File.Text[:word.At.Start], " ") }
	switch text := word.Text; {
	case isEscapedSpace(word):
		l.Fail(job.BadValue, word.At, "a space follows this backslash, so the command ends here", "delete the space")
	case strings.HasPrefix(text, "–") || strings.HasPrefix(text, "—"):
		l.Fail(job.BadValue, word.At, "this starts with a typographic dash, so it is no flag", "write two hyphens")
		l.OfferEdit(word.At.Replace(text[:len("–")], "--"))
	case strings.Contains(text, "=") && strings.HasSuffix(before(), ","):
		l.Fail(job.BadValue, word.At, "a space follows the comma, so this is no part of the list before it", "remove the space")
		l.OfferEdit(source.Edit{At: word.At.File.Span(len(before()), word.At.Start)})
	default:
		p.Positional = append(p.Positional, word)
		isName := !g.Argparse && len(p.Positional) == 1 && len(p.Flags.Fields) == 0 && text != "${@}" // of the job or its file
		if isOpaque(word) && !isName && !l.Open {
			l.Open = true
			l.Doubt(job.Placeholder, word.At, text+" may hold more flags, which were not checked", "set it in the environment")
		}
	}
}

func (l *Launch) flagName(g Grammar, key shell.Word) string {
	known := g.Names()
	name := strings.TrimLeft(key.Text, "-")
	name = cmp.Or(g.Short[name], name)
	if slices.Contains(known, name) || strings.Contains(name, "$") || !g.Argparse && strings.HasPrefix(name, "no-") {
		return name
	}
	if longer := g.Expansions(name); g.Argparse && len(longer) == 1 {
		return longer[0]
	}
	closest := suggest.Closest(name, known)
	switch hint := "did you mean --" + closest + "?"; {
	case g.Argparse && closest == "":
		l.Doubt(job.UnknownKey, key.At,
			key.Text+" is no flag that gonogo knows; it is refused unless it is from a newer or older version", "check it with --help")
	case closest == "" || g.Foreign && len(name) < 8:
	case g.Argparse:
		l.Fail(job.UnknownKey, key.At, "there is no flag "+key.Text+", so the command is refused", hint)
		l.OfferEdit(key.At.Replace(name, closest))
	default:
		l.Doubt(job.UnknownKey, key.At, key.Text+" is no flag that gonogo knows, and is probably mistyped", hint)
	}
	return name
}

func (p *Parsed) set(name string, key shell.Word, values []shell.Word, repeats bool) {
	if repeats {
		values = append(p.Words[name], values...)
	}
	p.Words[name] = values
	value := source.Text("true", key.At)
	if len(values) > 0 {
		value = values[0].Node()
	}
	if repeats && len(values) > 0 {
		value = Nodes(values)
	}
	p.Flags = p.Flags.Without(name)
	p.Flags.Fields = append(p.Flags.Fields, source.Field{Key: source.Text(name, key.Node().At), Value: value})
}

// Nodes returns words as a list, or nil if there are none.
func Nodes(words []shell.Word) *source.Node {
	items := make([]*source.Node, len(words))
	for i, word := range words {
		items[i] = word.Node()
	}
	return source.NewList(items...)
}

// Pairs reads KEY=VALUE words as a map, or returns nil if there are none.
func Pairs(words []shell.Word) *source.Node {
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

// Overlay returns a request with the flags that are given written over it. Each word of pairs is PATH=FLAG.
func Overlay(request, flags *source.Node, pairs string) *source.Node {
	for pair := range strings.FieldsSeq(pairs) {
		path, flag, _ := strings.Cut(pair, "=")
		request = request.With(path, flags.Get(flag))
	}
	return request
}
