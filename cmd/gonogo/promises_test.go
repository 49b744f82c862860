//go:build linux || darwin

package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/app"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

const interfaceFile = "testdata/releases/interface.txt"

var promise = flag.Bool("promise", false, "add the new parts of the interface to "+interfaceFile)

// results are what the commands print as JSON.
var results = []any{
	app.Report{}, app.Plan{}, app.Status{}, app.RunList{}, app.DryRun{}, app.Explanation{}, app.Line{}, app.Fetched{}, app.Conversion{}, app.Checkup{},
	app.Snapshot{}, app.ClusterSnapshot{}, app.Increases{}, app.CatalogRefresh{}, app.GPUs{}, app.Machines{}, app.Version{}, check.Rule{},
}

func TestTheInterfaceOnlyGrows(t *testing.T) {
	now := map[string]bool{}
	add := func(words ...string) { now[strings.Join(words, " ")] = true }
	addCommands(add, cli.Commands())
	for _, rule := range check.Rules() {
		add("rule", rule.ID)
	}
	for _, result := range results {
		addFields(add, reflect.TypeOf(result).Name(), reflect.TypeOf(result))
	}
	s := serve(t, nil, "--team")
	described := ask[document](s.join(s.AdminLink, "admin"), "GET /openapi.json", api.Nothing{})
	for path, methods := range described["paths"].(document) {
		for method, operation := range methods.(document) {
			add("route", strings.ToUpper(method), path)
			addProperties(func(field string) { add("route", strings.ToUpper(method), path, field) }, "", operation)
		}
	}
	for name, schema := range described["components"].(document)["schemas"].(document) {
		addProperties(func(field string) { add("schema", name, field) }, "", schema)
	}
	addProperties(func(key string) { add("job-file", key) }, "", readJSON[any](t, "../../docs/gonogo.schema.json"))

	text, _ := os.ReadFile(interfaceFile) // without it, everything is new
	promised := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' })
	for _, line := range promised {
		if !now[line] {
			t.Errorf("a release had this, so it must stay: %s", line)
		}
		delete(now, line)
	}
	if added := slices.Sorted(maps.Keys(now)); *promise {
		must(t, os.WriteFile(interfaceFile, []byte(strings.Join(slices.Sorted(slices.Values(append(promised, added...))), "\n")+"\n"), 0o644))
	} else if len(added) > 0 {
		t.Errorf("these are new; once their names are right for good, run this test with -promise:\n%s", strings.Join(added, "\n"))
	}
}

func addCommands(add func(...string), cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	add("command", cmd.CommandPath())
	cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
		if add("command", cmd.CommandPath(), "--"+f.Name); f.Shorthand != "" {
			add("command", cmd.CommandPath(), "-"+f.Shorthand)
		}
	})
	for _, child := range cmd.Commands() {
		addCommands(add, child)
	}
}

func addFields(add func(...string), path string, of reflect.Type) {
	for of.Kind() == reflect.Pointer || of.Kind() == reflect.Slice || of.Kind() == reflect.Map {
		of = of.Elem()
	}
	if of.Kind() != reflect.Struct || strings.Count(path, ".") > 6 {
		return
	}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "" && field.Anonymous:
			addFields(add, path, field.Type)
		case name != "-" && field.IsExported():
			name = path + "." + cmp.Or(name, field.Name)
			add("json", name)
			addFields(add, name, field.Type)
		}
	}
}

// addProperties finds the fields and the parameters in a part of a schema.
func addProperties(add func(string), path string, part any) {
	if list, ok := part.([]any); ok {
		for _, item := range list {
			addProperties(add, path, item)
		}
	}
	object, _ := part.(document)
	if name, ok := object["name"].(string); ok && object["in"] == "query" {
		add("?" + name)
	}
	for key, value := range object {
		if key != "properties" {
			addProperties(add, path, value)
			continue
		}
		for name, property := range value.(document) {
			add(path + name)
			addProperties(add, path+name+".", property)
		}
	}
}

type document = map[string]any

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	must(t, json.Unmarshal(text, &value))
	return value
}
