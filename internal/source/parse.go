package source

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/gonogo-run/gonogo/internal/lazyregexp"
)

// MaxDepth is how deep lists and maps may nest.
const MaxDepth = 200

// Parse reads a file of JSON or YAML, and returns its documents without the empty ones.
// An error never quotes a value that is written under the key secrets.
func Parse(file *File) ([]*Node, error) {
	docs, err := parse(file)
	if fault, ok := errors.AsType[*Error](err); ok && !fault.At.IsZero() {
		fault.hideSecrets()
	}
	return docs, err
}

func parse(file *File) ([]*Node, error) {
	text := strings.TrimSpace(file.Text)
	if strings.HasPrefix(text, "//") { // YAML may take this for the start of a key, and find no fault
		start := strings.Index(file.Text, "//")
		at := file.Span(start, start+len("//"))
		return nil, Errorf(at, "neither JSON nor YAML has this kind of comment").WithRemedy("start a comment with #, not //")
	}
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		return parseYAML(file)
	}
	docs, jsonErr := parseJSON(file)
	if jsonErr == nil {
		return docs, nil
	}
	// Google's tools read JSON as YAML, which allows comments and trailing commas.
	docs, yamlErr := parseYAML(file)
	if yamlErr == nil {
		return docs, nil
	}
	if opening := strings.TrimLeft(text, "{[ \t\r\n"); opening != "" && opening[0] != '"' {
		return nil, yamlErr
	}
	return nil, jsonErr
}

func tooDeep(at Span) error {
	return Errorf(at, "the document is nested deeper than the limit of %d levels", MaxDepth)
}

var (
	secretsKey = lazyregexp.New(`\bsecrets["']?\s*:`)
	leadingKey = lazyregexp.New(`^\s*(?:["']?\w+["']?\s*:)?`)
	anyWord    = lazyregexp.New(`\S+`)
	quotation  = lazyregexp.New(`'[^']{4,}'|"[^"]{4,}"`)
)

// hideSecrets stars the values on the line of a syntax error, if that is under the key secrets.
// It goes by indentation, as the document could not be parsed.
func (e *Error) hideSecrets() {
	before, within, after := e.At.Line()
	line, lineStart := before+within+after, e.At.Start-len(before)
	text := e.At.File.Text
	var visible int
	if found := secretsKey().FindStringIndex(line); found != nil {
		visible = found[1]
	} else if isUnderSecrets(text[:lineStart], indentOf(line)) {
		visible = len(leadingKey().FindString(line))
	} else {
		return
	}
	values := line[visible:]
	stars := anyWord().ReplaceAllStringFunc(values, func(word string) string { return strings.Repeat("*", len(word)) })
	starred := &File{Name: e.At.File.Name, Text: text[:lineStart+visible] + stars, Origins: e.At.File.Origins}
	e.At = starred.Span(e.At.Start, e.At.End)
	e.Message = quotation().ReplaceAllStringFunc(e.Message, func(quoted string) string {
		if strings.Contains(values, quoted[1:len(quoted)-1]) {
			return "***"
		}
		return quoted
	})
}

// isUnderSecrets reports whether a line that follows a text, at some indentation, is within the block of that key.
func isUnderSecrets(text string, indent int) bool {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		content := strings.TrimSpace(line)
		if content == "" || content[0] == '#' || indentOf(line) >= indent {
			continue
		}
		if secretsKey().MatchString(line) {
			return true
		}
		indent = indentOf(line)
	}
	return false
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " \t-")) }

// jsonParser builds nodes whose text shares the file's bytes, which keeps a large document from being held twice.
type jsonParser struct {
	file    *File
	decoder *jsontext.Decoder
}

// parseJSON reads values one after another, as several gcloud commands print them into one file.
func parseJSON(file *File) ([]*Node, error) {
	// Repeated keys are for the readers to report. Half of a surrogate pair reads as U+FFFD, as in encoding/json.
	decoder := jsontext.NewDecoder(strings.NewReader(file.Text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	p := jsonParser{file, decoder}
	end := len(strings.TrimRight(file.Text, " \t\r\n"))
	var docs []*Node
	for int(decoder.InputOffset()) < end {
		doc, err := p.value()
		if errors.Is(err, io.ErrUnexpectedEOF) {
			return nil, Errorf(file.Span(end, end), "the JSON ends before its last quote or bracket is closed")
		} else if broken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
			at := int(broken.ByteOffset)
			return nil, Errorf(file.Span(at, at+1), "this is not valid JSON: %v", broken.Err)
		} else if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

// last returns the place of the bytes that were read last.
func (p jsonParser) last(length int) Span {
	end := int(p.decoder.InputOffset())
	return p.file.Span(end-length, end)
}

func (p jsonParser) value() (*Node, error) {
	switch p.decoder.PeekKind() {
	case '{':
		return p.collection(Map, '}')
	case '[':
		return p.collection(List, ']')
	}
	written, err := p.decoder.ReadValue()
	if err != nil {
		return nil, err
	}
	at := p.last(len(written))
	node := &Node{Kind: Scalar, Text: at.Text(), Quoted: written[0] == '"', At: at}
	switch {
	case node.Text == "null":
		node.Kind = Null
	case node.Quoted && strings.Contains(node.Text, `\`):
		text, _ := jsontext.AppendUnquote(nil, written) // the decoder has accepted it
		node.Text = string(text)
	case node.Quoted:
		node.Text = node.Text[1 : len(node.Text)-1]
	}
	return node, nil
}

func (p jsonParser) collection(kind NodeKind, closing jsontext.Kind) (*Node, error) {
	if _, err := p.decoder.ReadToken(); err != nil {
		return nil, err
	}
	node := &Node{Kind: kind, At: p.last(1)}
	if p.decoder.StackDepth() > MaxDepth {
		return nil, tooDeep(node.At)
	}
	for p.decoder.PeekKind() != closing {
		child, err := p.value()
		if err == nil && kind == Map {
			field := Field{Key: child}
			field.Value, err = p.value()
			node.Fields = append(node.Fields, field)
		} else {
			node.Items = append(node.Items, child)
		}
		if err != nil {
			return nil, err
		}
	}
	_, err := p.decoder.ReadToken()
	return node, err
}
