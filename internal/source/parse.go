package source

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// MaxDepth is how deep lists and maps may nest.
const MaxDepth = 200

// Parse reads a file of JSON or YAML, and returns its documents without the empty ones.
func Parse(file *File) ([]*Node, error) {
	text := strings.TrimSpace(file.Text)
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

type jsonParser struct {
	file    *File
	decoder *json.Decoder
}

// parseJSON reads values one after another, as several gcloud commands print them into one file.
func parseJSON(file *File) ([]*Node, error) {
	p := jsonParser{file, json.NewDecoder(strings.NewReader(file.Text))}
	p.decoder.UseNumber()
	var docs []*Node
	for strings.TrimSpace(file.Text[p.decoder.InputOffset():]) != "" {
		start := int(p.decoder.InputOffset())
		doc, err := p.value(0)
		if placed := (*Error)(nil); errors.As(err, &placed) {
			return nil, placed
		} else if err != nil {
			return nil, p.syntaxError(start)
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

func (p *jsonParser) value(depth int) (*Node, error) {
	offset := int(p.decoder.InputOffset())
	token, err := p.decoder.Token()
	if err != nil {
		return nil, err
	}
	end := int(p.decoder.InputOffset())
	literal := strings.TrimLeft(p.file.Text[offset:end], " \t\r\n,:")
	node := &Node{Kind: Scalar, Text: literal, At: p.file.Span(end-len(literal), end)}
	switch token := token.(type) {
	case nil:
		node.Kind = Null
	case string:
		// Sharing the file's own bytes keeps a large document from being held twice.
		if node.Text, node.Quoted = token, true; len(token) == len(literal)-len(`""`) {
			node.Text = literal[1 : len(literal)-1]
		}
	case json.Delim:
		if depth == MaxDepth {
			return nil, tooDeep(node.At)
		}
		node.Kind, node.Text = List, ""
		if token == '{' {
			node.Kind = Map
		}
		return node, p.children(node, depth+1)
	}
	return node, nil
}

func (p *jsonParser) children(parent *Node, depth int) error {
	for p.decoder.More() {
		child, err := p.value(depth)
		if err != nil {
			return err
		}
		if parent.Kind == List {
			parent.Items = append(parent.Items, child)
			continue
		}
		value, err := p.value(depth)
		if err != nil {
			return err
		}
		parent.Fields = append(parent.Fields, Field{child, value})
	}
	_, err := p.decoder.Token()
	return err
}

// syntaxError reads the broken value again in one piece, because the offsets in Token's errors are not reliable.
func (p *jsonParser) syntaxError(start int) error {
	err := json.NewDecoder(strings.NewReader(p.file.Text[start:])).Decode(new(json.RawMessage))
	if syntax := (*json.SyntaxError)(nil); errors.As(err, &syntax) {
		at := start + max(int(syntax.Offset)-1, 0)
		return Errorf(p.file.Span(at, at+1), "this is not valid JSON: %v", syntax)
	}
	end := len(strings.TrimRight(p.file.Text, " \t\r\n"))
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return Errorf(p.file.Span(end, end), "the JSON ends before its last quote or bracket is closed")
	}
	return Errorf(p.file.Span(start, start), "this is not valid JSON")
}
