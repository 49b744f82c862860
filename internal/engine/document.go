package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// Document is a request as JSON, of which only the fields that are touched are understood. So no other is lost.
type Document map[string]any

// ReadDocument takes a typed request, or one that is JSON already.
func ReadDocument(request any) (d Document, err error) {
	text, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return d, decoder.Decode(&d)
}

// In returns the object at a path, and makes it if it is not there. A key that ends in [] stands for the first item of a list.
func (d Document) In(path string) Document {
	for key := range strings.SplitSeq(path, ".") {
		name, isList := strings.CutSuffix(key, "[]")
		found := d[name]
		if list, _ := found.([]any); isList && len(list) > 0 {
			found = list[0]
		}
		next, ok := found.(map[string]any)
		if !ok {
			next = map[string]any{}
			if isList {
				d[name] = []any{next}
			} else {
				d[name] = next
			}
		}
		d = next
	}
	return d
}

// Default sets a field that is not set.
func (d Document) Default(key string, value any) {
	if _, set := d[key]; !set {
		d[key] = value
	}
}

// Number returns a field that is a number, in quotes or not. One that is not set is 0.
func (d Document) Number(key string) float64 {
	n, _ := strconv.ParseFloat(fmt.Sprint(d[key]), 64)
	return n
}

// Label adds labels.
func (d Document) Label(labels map[string]string) {
	for key, value := range labels {
		d.In("labels")[key] = value
	}
}

// Shorten lowers a field that is a duration to a limit, unless that is zero.
func (d Document) Shorten(key string, limit time.Duration) {
	text, _ := d[key].(string)
	if own, err := time.ParseDuration(text); limit > 0 && (err != nil || own > limit) {
		d[key] = fmt.Sprintf("%.0fs", math.Max(math.Floor(limit.Seconds()), 1))
	}
}

// JSON leaves a script's <, > and & as they are.
func (d Document) JSON() (json.RawMessage, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(d)
	return text.Bytes(), err
}
