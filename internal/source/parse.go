package source

import (
	"errors"
	"strings"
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
