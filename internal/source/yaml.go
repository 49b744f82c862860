package source

import (
	"errors"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// maxAliasBytes bounds what a file's aliases may expand to.
const maxAliasBytes = 16 << 20

type yamlParser struct {
	file     *File
	anchors  map[*yaml.Node]anchored
	size     int // of everything converted so far, with aliases expanded
	expanded int // the part of size that came from aliases
	deepest  int
	cursor   struct{ line, column, offset int }
}

type anchored struct {
	node         *Node
	size, height int
}

func parseYAML(file *File) ([]*Node, error) {
	if len(file.Text) > MaxOtherBytes {
		return nil, tooLarge(file.Name, MaxOtherBytes)
	}
	p := yamlParser{file: file, anchors: map[*yaml.Node]anchored{}}
	decoder := yaml.NewDecoder(strings.NewReader(file.Text))
	var docs []*Node
	for {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			return docs, nil
		} else if err != nil {
			return nil, p.syntaxError(err)
		}
		for _, root := range doc.Content {
			node, err := p.convert(root, 0)
			if err != nil {
				return nil, err
			}
			if node.Kind != Null {
				docs = append(docs, node)
			}
		}
	}
}

func (p *yamlParser) convert(n *yaml.Node, depth int) (*Node, error) {
	start := p.offset(n.Line, n.Column)
	node := &Node{At: p.file.Span(start, start+1)}
	if n.Kind == yaml.AliasNode {
		return p.expand(n, node.At, depth)
	}
	sizeBefore, deepestBefore := p.size, p.deepest
	p.size += len(n.Value) + len(": ")
	p.deepest = depth
	if n.Kind == yaml.ScalarNode {
		p.scalar(n, node)
	} else if err := p.collection(n, node, depth+1); err != nil {
		return nil, err
	}
	if n.Anchor != "" {
		p.anchors[n] = anchored{node, p.size - sizeBefore, p.deepest - depth}
	}
	p.deepest = max(p.deepest, deepestBefore)
	return node, nil
}

func (p *yamlParser) expand(alias *yaml.Node, at Span, depth int) (*Node, error) {
	target, complete := p.anchors[alias.Alias]
	if !complete {
		return nil, Errorf(at, "the alias *%s is inside the value that it names", alias.Value)
	}
	p.size += target.size
	p.expanded += target.size
	p.deepest = max(p.deepest, depth+target.height)
	if p.expanded > maxAliasBytes {
		return nil, Errorf(at, "aliases expand to more than the limit of %d MiB", maxAliasBytes>>20)
	}
	if p.deepest > MaxDepth {
		return nil, tooDeep(at)
	}
	return target.node, nil
}

func (p *yamlParser) scalar(n *yaml.Node, node *Node) {
	node.Kind, node.Text = Scalar, n.Value
	node.Quoted = n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle|yaml.LiteralStyle|yaml.FoldedStyle) != 0
	if n.ShortTag() == "!!null" {
		node.Kind = Null
	}
	// The library gives no end, so it is known only where the text is the value itself.
	rest := p.file.Text[node.At.Start:]
	switch {
	case !node.Quoted && strings.HasPrefix(rest, n.Value):
		node.At.End = node.At.Start + len(n.Value)
	case rest != "" && strings.HasPrefix(rest[1:], n.Value+rest[:1]):
		node.At.End = node.At.Start + len(n.Value) + len(`""`)
	}
}

func (p *yamlParser) collection(n *yaml.Node, node *Node, depth int) error {
	if depth > MaxDepth {
		return tooDeep(node.At)
	}
	p.deepest = depth
	children := make([]*Node, len(n.Content))
	for i, child := range n.Content {
		var err error
		if children[i], err = p.convert(child, depth); err != nil {
			return err
		}
	}
	if n.Kind == yaml.SequenceNode {
		node.Kind, node.Items = List, children
		return nil
	}
	node.Kind = Map
	var merged []*Node
	for i := 0; i+1 < len(children); i += 2 {
		key, value := children[i], children[i+1]
		switch {
		case key.Kind == Map && len(children) == 2 && value.Kind == Null:
			// YAML reads an unquoted {{ x }} as a map inside a map, so it is turned back into its text.
			text, _, _ := strings.Cut(p.file.Text[node.At.Start:], "}}")
			node.Kind, node.Text = Scalar, text+"}}"
			node.At = p.file.Span(node.At.Start, node.At.Start+len(node.Text))
			return nil
		case key.Kind == Map || key.Kind == List:
			return Errorf(key.At, "a key must be text, not %s", key.Describe())
		case key.Text == "<<" && !key.Quoted:
			merged = append(merged, value.List()...)
		default:
			node.Fields = append(node.Fields, Field{key, value})
		}
	}
	if n.Style&yaml.FlowStyle == 0 && len(children) > 0 && node.At.Start == children[0].At.Start {
		node.At = children[0].At
	}
	return merge(node, merged)
}

// merge adds the fields that a "<<" key brings in, unless the map has its own.
func merge(into *Node, maps []*Node) error {
	if len(maps) == 0 {
		return nil
	}
	seen := map[string]bool{}
	for _, field := range into.Fields {
		seen[field.Key.Text] = true
	}
	for _, from := range maps {
		if from.Kind != Map {
			return Errorf(from.At, `"<<" merges a map, not %s`, from.Describe())
		}
		for _, field := range from.Fields {
			if !seen[field.Key.Text] {
				seen[field.Key.Text] = true
				into.Fields = append(into.Fields, field)
			}
		}
	}
	return nil
}

// offset converts a position in characters. Nodes come in order, so a long line is walked only once.
func (p *yamlParser) offset(line, column int) int {
	c := &p.cursor
	if line != c.line || column < c.column {
		c.line, c.column, c.offset = line, 1, p.file.At(line, 1).Start
	}
	for ; c.column < column && c.offset < len(p.file.Text); c.column++ {
		_, width := utf8.DecodeRuneInString(p.file.Text[c.offset:])
		c.offset += width
	}
	return c.offset
}

func (p *yamlParser) syntaxError(err error) error {
	var load *yaml.LoadError
	if !errors.As(err, &load) {
		return Errorf(p.file.Span(0, 0), "this is not valid YAML: %v", err)
	}
	start := p.offset(load.Mark.Line, load.Mark.Column)
	if load.Mark.Line == 0 {
		start = max(strings.IndexFunc(p.file.Text, isControl), 0)
	}
	if start >= len(strings.TrimRight(p.file.Text, " \r\n")) && load.ContextMark.Line > 0 {
		start = p.offset(load.ContextMark.Line, load.ContextMark.Column)
	}
	at := p.file.Span(start, start+1)
	if strings.Contains(load.Message, "max depth") {
		return tooDeep(at)
	}
	message := strings.TrimSpace(load.Message + " " + load.ContextMsg)
	return Errorf(at, "this is not valid YAML: %s", message).WithRemedy(yamlRemedy(at, load.Message))
}

func isControl(r rune) bool {
	return r < ' ' && !strings.ContainsRune("\t\r\n", r) || 0x7f <= r && r <= 0x9f
}

// yamlRemedy names the usual causes of a syntax error, several of which cannot be seen in an editor.
func yamlRemedy(at Span, message string) string {
	before, within, after := at.Line()
	line := before + within + after
	switch {
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence around the text"
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.Contains(at.File.Text[:at.Start]+after, "\u00a0"):
		return "replace the no-break spaces on or above this line with plain ones"
	case strings.ContainsAny(line, "“”‘’"):
		return "replace the curly quotes on this line with straight ones"
	case strings.Contains(line, "{{"), strings.Contains(line, "{%"), strings.Contains(line, "${"):
		return "quote the placeholder, or check the file after its template is filled in"
	case strings.Contains(message, "mapping values"):
		return `check this line's indentation, and quote any value that holds ": "`
	}
	return ""
}
