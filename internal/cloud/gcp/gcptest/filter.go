package gcptest

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// filter is the part of Google's filter language that Logging and Vertex AI share. It takes a resource's fields by their dotted names.
type filter func(fields map[string]string) bool

var (
	filterToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[<>!]=|[()<>=:]|[^\s"()<>!=:]+|\S`)
	severities  = []string{"DEFAULT", "DEBUG", "INFO", "NOTICE", "WARNING", "ERROR", "CRITICAL", "ALERT", "EMERGENCY"}
)

// textField is the one that a bare string searches.
const textField = "textPayload"

type filterParser struct {
	tokens []string
	known  *regexp.Regexp
	bad    bool
}

// parseFilter refuses a field whose name does not match known.
func parseFilter(text string, known *regexp.Regexp) (filter, *apiError) {
	p := &filterParser{tokens: filterToken.FindAllString(text, -1), known: known}
	f := p.conjunction()
	return f, require(!p.bad && len(p.tokens) == 0, "Unparseable filter: %s", text)
}

func (p *filterParser) accept(wanted ...string) (token string) {
	if len(p.tokens) > 0 && slices.Contains(wanted, p.tokens[0]) {
		token, p.tokens = p.tokens[0], p.tokens[1:]
	}
	return token
}

// conjunction binds less tightly than OR, unlike in most languages.
func (p *filterParser) conjunction() filter {
	var all [][]filter
	for len(p.tokens) > 0 && p.tokens[0] != ")" && !p.bad {
		alternatives := []filter{p.term()}
		for p.accept("OR") != "" {
			alternatives = append(alternatives, p.term())
		}
		all = append(all, alternatives)
		p.accept("AND")
	}
	return func(fields map[string]string) bool {
		for _, alternatives := range all {
			if !slices.ContainsFunc(alternatives, func(f filter) bool { return f(fields) }) {
				return false
			}
		}
		return true
	}
}

func (p *filterParser) word() string {
	if len(p.tokens) == 0 || p.accept("AND", "OR", "(", ")", `"`, "=") != "" {
		p.bad = true
		return ""
	}
	word := p.accept(p.tokens[0])
	if text, err := strconv.Unquote(word); err == nil {
		return text
	}
	return word
}

func (p *filterParser) term() filter {
	if p.accept("NOT") != "" {
		f := p.term()
		return func(fields map[string]string) bool { return !f(fields) }
	}
	if p.accept("(") != "" {
		f := p.conjunction()
		p.bad = p.bad || p.accept(")") == ""
		return f
	}
	name := p.word()
	operator := p.accept("=", "!=", ":", "<", "<=", ">", ">=")
	if operator == "" {
		return func(fields map[string]string) bool { return compare(fields[textField], ":", name) }
	}
	value := p.word()
	if t, err := time.Parse(time.RFC3339Nano, value); err == nil {
		value = stamp(t)
	}
	p.bad = p.bad || !p.known.MatchString(name)
	return func(fields map[string]string) bool {
		field, has := fields[name]
		return has && compare(field, operator, value)
	}
}

func compare(field, operator, value string) bool {
	order := cmp.Compare(field, value)
	if a, b := slices.Index(severities, field), slices.Index(severities, value); a >= 0 && b >= 0 {
		order = cmp.Compare(a, b)
	}
	switch operator {
	case ":":
		return value == "*" || strings.Contains(strings.ToLower(field), strings.ToLower(value))
	case "!=":
		return order != 0
	}
	return strings.Contains(operator, [...]string{"<", "=", ">"}[order+1])
}

func addFields(fields map[string]string, prefix string, values map[string]string) {
	for key, value := range values {
		fields[prefix+key] = value
	}
}
