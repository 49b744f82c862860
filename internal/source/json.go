package source

import (
	"errors"
	"io"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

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
	default:
		return p.scalar()
	}
}

func (p jsonParser) scalar() (*Node, error) {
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
