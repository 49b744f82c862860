package server

import (
	"encoding/json"
	"path"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/ledger"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

// object is a part of an OpenAPI document.
type object = map[string]any

func (c *call) describe(api.Nothing) (object, error) { return openAPI(c.isTeam), nil }

// openAPI describes a server's operations from their routes and their types, so it cannot differ from them.
func openAPI(isTeam bool) object {
	paths, types := object{}, schemas{}
	for _, r := range routesOf(isTeam) {
		if !r.isOperation() {
			continue
		}
		method, path, _ := strings.Cut(strings.Replace(r.pattern, "...}", "}", 1), " ")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path].(object)[strings.ToLower(method)] = types.operation(r, path)
	}
	const description = "Checks, places, runs and explains ML and batch jobs. Answers are the command line's JSON."
	return object{
		"openapi": "3.1.0", "paths": paths,
		"info":       object{"title": "gonogo", "version": "1", "description": description},
		"components": object{"schemas": types, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
		"security":   []object{{"token": []string{}}},
	}
}

// schemas has each struct's, by name. They are not invopop/jsonschema's, which does not allow the null of a nil slice, map or pointer.
type schemas map[string]object

func (s schemas) operation(r route, path string) object {
	content := func(mediaType string, schema object) object { return object{mediaType: object{"schema": schema}} }
	parameters := []object{}
	for segment := range strings.SplitSeq(path, "/") {
		if name, ok := wildcard(segment); ok {
			parameters = append(parameters, object{"name": name, "in": "path", "required": true, "schema": object{"type": "string"}})
		}
	}
	o := object{"summary": r.summary, "responses": object{
		strconv.Itoa(r.status): object{"description": "Done.", "content": content(r.mediaType, s.of(r.answer))},
		"default":              object{"description": "Refused.", "content": content("application/json", s.of(reflect.TypeFor[api.Error]()))},
	}}
	fields := object{}
	for _, f := range api.Fields(r.request) {
		fields[f.Key] = s.of(f.Type)
		if r.body != jsonBody {
			parameters = append(parameters, object{"name": f.Key, "in": "query", "schema": fields[f.Key]})
		}
	}
	o["parameters"] = parameters
	switch {
	case r.body == textBody || r.body == fileBody:
		o["requestBody"] = object{"required": true, "content": content("*/*", object{"type": "string", "format": "binary"})}
	case r.body == jsonBody && len(fields) > 0:
		schema := object{"type": "object", "properties": fields, "additionalProperties": false}
		o["requestBody"] = object{"content": content("application/json", schema)}
	}
	switch r.role {
	case anyone:
		o["security"] = []object{}
	case admin:
		o["description"] = "For admins."
	case member:
	}
	return o
}

func (s schemas) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[ledger.AllowanceAmount](), reflect.TypeFor[json.Number]():
		return object{"type": "number"}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "format": "binary"}
	case reflect.TypeFor[json.RawMessage](), reflect.TypeFor[any]():
		return object{}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return object{"anyOf": []object{s.of(t.Elem()), {"type": "null"}}}
	case reflect.Slice:
		return object{"type": []string{"array", "null"}, "items": s.of(t.Elem())}
	case reflect.Map:
		return object{"type": []string{"object", "null"}, "additionalProperties": s.of(t.Elem())}
	case reflect.Struct:
		return object{"$ref": "#/components/schemas/" + s.define(t)}
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Float64:
		return object{"type": "number"}
	default:
		return object{"type": "integer"}
	}
}

func (s schemas) define(t reflect.Type) (name string) {
	name = schemaName(t)
	if s[name] != nil {
		return name
	}
	s[name] = object{"type": "object"}
	properties, required := object{}, []string{}
	for _, f := range api.Fields(t) {
		properties[f.Key] = s.of(f.Type)
		if !f.Optional {
			required = append(required, f.Key)
		}
	}
	s[name]["properties"], s[name]["required"] = properties, required
	return name
}

// schemaName leaves out the type's package, which is no part of the API. A diagnosis has parts that are named like others.
func schemaName(t reflect.Type) string {
	if path.Base(t.PkgPath()) == "explain" {
		return "Diagnosed" + t.Name()
	}
	return t.Name()
}
