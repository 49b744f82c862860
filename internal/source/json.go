package source

import (
	"encoding/json"
	"errors"
	"strings"
)

// jsonWalker builds the nodes of text that encoding/json has found valid, and so checks no syntax itself.
// Their text shares the file's bytes, which keeps a large document from being held twice.
type jsonWalker struct {
	file   *File
	offset int
}

// parseJSON reads values one after another, as several gcloud commands print them into one file.
func parseJSON(file *File) ([]*Node, error) {
	w := jsonWalker{file: file}
	isOneValue := json.Valid([]byte(file.Text))
	var docs []*Node
	for w.skip(" \t\r\n"); w.offset < len(file.Text); w.skip(" \t\r\n") {
		if !isOneValue {
			if err := w.validate(); err != nil {
				return nil, err
			}
		}
		doc, err := w.value(0)
		if err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

func (w *jsonWalker) validate() error {
	err := json.NewDecoder(strings.NewReader(w.file.Text[w.offset:])).Decode(new(json.RawMessage))
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case err == nil || isSyntax && strings.Contains(syntax.Error(), "max depth"): // the walk meets our own limit first
		return nil
	case isSyntax:
		at := w.offset + max(int(syntax.Offset)-1, 0)
		return Errorf(w.file.Span(at, at+1), "this is not valid JSON: %v", syntax)
	}
	end := len(strings.TrimRight(w.file.Text, " \t\r\n"))
	return Errorf(w.file.Span(end, end), "the JSON ends before its last quote or bracket is closed")
}

func (w *jsonWalker) skip(these string) {
	w.offset = len(w.file.Text) - len(strings.TrimLeft(w.file.Text[w.offset:], these))
}

func (w *jsonWalker) value(depth int) (*Node, error) {
	rest := w.file.Text[w.offset:]
	node, length := &Node{Kind: Scalar}, 1
	switch rest[0] {
	case '{':
		node.Kind = Map
	case '[':
		node.Kind = List
	case '"':
		length = stringLength(rest)
		if node.Text, node.Quoted = rest[1:length-1], true; strings.Contains(node.Text, `\`) {
			_ = json.Unmarshal([]byte(rest[:length]), &node.Text) // it is valid
		}
	default:
		if length = strings.IndexAny(rest, ",]} \t\r\n"); length < 0 {
			length = len(rest)
		}
		if node.Text = rest[:length]; node.Text == "null" {
			node.Kind = Null
		}
	}
	node.At = w.file.Span(w.offset, w.offset+length)
	if w.offset += length; node.Kind != Map && node.Kind != List {
		return node, nil
	} else if depth == MaxDepth {
		return nil, tooDeep(node.At)
	}
	return node, w.children(node, depth+1)
}

func (w *jsonWalker) children(parent *Node, depth int) error {
	const between = " \t\r\n,:"
	var key *Node
	for w.skip(between); w.file.Text[w.offset] != '}' && w.file.Text[w.offset] != ']'; w.skip(between) {
		child, err := w.value(depth)
		switch {
		case err != nil:
			return err
		case parent.Kind == List:
			parent.Items = append(parent.Items, child)
		case key == nil:
			key = child
		default:
			parent.Fields, key = append(parent.Fields, Field{key, child}), nil
		}
	}
	w.offset++
	return nil
}

// stringLength finds the first quote that an even number of backslashes precedes.
func stringLength(text string) int {
	for end := 1; ; {
		end += strings.IndexByte(text[end:], '"') + 1
		if body := text[:end-1]; (len(body)-len(strings.TrimRight(body, `\`)))%2 == 0 {
			return end
		}
	}
}
