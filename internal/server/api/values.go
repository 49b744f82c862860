package api

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/gonogo-run/gonogo/internal/suggest"
)

// JSONField is a field of a struct that JSON has, those of embedded structs too.
type JSONField struct {
	reflect.StructField
	Key string
	// Optional means that an answer may lack it.
	Optional bool
}

// Fields returns a struct type's, in order.
func Fields(t reflect.Type) iter.Seq[JSONField] {
	return func(yield func(JSONField) bool) {
		for _, f := range reflect.VisibleFields(t) {
			key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
			behindPointer := len(f.Index) > 1 && t.Field(f.Index[0]).Type.Kind() == reflect.Pointer
			if key != "" && key != "-" && !yield(JSONField{f, key, options != "" || behindPointer}) {
				return
			}
		}
	}
}

// Encode returns a request as a query, without what is zero.
func Encode(request any) url.Values {
	values, v := url.Values{}, reflect.ValueOf(request)
	for f := range Fields(v.Type()) {
		switch field := v.FieldByIndex(f.Index); {
		case field.IsZero():
		case field.Kind() == reflect.Slice:
			values[f.Key] = field.Interface().([]string)
		case field.Kind() == reflect.String:
			values.Set(f.Key, field.String())
		default:
			text, _ := json.Marshal(field.Interface()) // a number or a bool
			values.Set(f.Key, string(text))
		}
	}
	return values
}

// Decode fills a request from a query or a form, where an empty value is an absent one. It passes over other keys.
func Decode(values url.Values, request any) error {
	v := reflect.ValueOf(request).Elem()
	for f := range Fields(v.Type()) {
		text := strings.TrimSpace(strings.Join(values[f.Key], " "))
		switch field := v.FieldByIndex(f.Index); {
		case text == "":
		case field.Kind() == reflect.String:
			field.SetString(text)
		case field.Kind() == reflect.Slice:
			field.Set(reflect.ValueOf(strings.FieldsFunc(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })))
		case field.Kind() == reflect.Bool:
			on, err := strconv.ParseBool(text)
			field.SetBool(on)
			if err != nil {
				return fmt.Errorf("%s must be true or false, not %q", f.Key, text)
			}
		default:
			// A browser lets ".5" and "007" through, which JSON does not.
			n, err := strconv.ParseFloat(text, 64)
			if err != nil || json.Unmarshal(strconv.AppendFloat(nil, n, 'f', -1, 64), field.Addr().Interface()) != nil {
				return fmt.Errorf("%s cannot be %q; it must be a number of the right kind and size", f.Key, text)
			}
		}
	}
	return nil
}

// DecodeQuery is Decode for a program's query, in which a key that the request does not have is a mistake.
func DecodeQuery(values url.Values, request any) error {
	if len(values) == 0 {
		return nil
	}
	var known []string
	for f := range Fields(reflect.TypeOf(request).Elem()) {
		known = append(known, f.Key)
	}
	for key := range values {
		if !slices.Contains(known, key) {
			return errors.New(strings.TrimSuffix(fmt.Sprintf("there is no parameter %q; %s", key, suggest.Hint(key, known)), "; "))
		}
	}
	return Decode(values, request)
}
