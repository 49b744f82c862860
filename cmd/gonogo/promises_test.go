//go:build linux || darwin

package main

import (
	"cmp"
	"encoding/json"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cli"
	"github.com/gonogo-run/gonogo/internal/cloud"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/config"
	"github.com/gonogo-run/gonogo/internal/doctor"
	"github.com/gonogo-run/gonogo/internal/dsub/dropin"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/engine/slurm/slurmcheck"
	"github.com/gonogo-run/gonogo/internal/lookup"
	"github.com/gonogo-run/gonogo/internal/preflight"
	"github.com/gonogo-run/gonogo/internal/run"
	"github.com/gonogo-run/gonogo/internal/server/api"
)

const interfaceFile = "testdata/releases/interface.txt"

var promise = flag.Bool("promise", false, "write what this version documents to "+interfaceFile+", for a release")

// pulledProject is the JSON of a snapshot.Snapshot of Google Cloud.
type pulledProject struct {
	gcpaccount.ProjectFile
	Path string `json:"file"`
}

// pulledCluster has the fields of a snapshot.ClusterSnapshot of either engine. The aliases let both be embedded.
type pulledCluster struct {
	*kubernetesFacts
	*slurmFacts
	Path string `json:"file"`
}

type (
	kubernetesFacts = kubecheck.Facts
	slurmFacts      = slurmcheck.Facts
)

// results are what the commands print as JSON.
var results = map[string]any{
	"check": preflight.Report{}, "plan": preflight.Plan{}, "run": run.Status{}, "status": run.RunList{}, "run-dry": run.DryRun{},
	"explain": preflight.Explanation{}, "logs": run.Line{}, "fetch": run.Fetched{}, "convert": preflight.Conversion{},
	"doctor":  doctor.Checkup{},
	"account": pulledProject{}, "account-cluster": pulledCluster{}, "account-request": cloud.Increases{},
	"catalog": cloud.CatalogRefresh{}, "gpus": lookup.GPUs{}, "machines": lookup.MachineList{},
	"version": config.Version{}, "rules": check.Rule{},
}

func TestWhatAReleaseDocumentedStaysOrHasAnUpgradeStep(t *testing.T) {
	now := currentInterface(t)
	if *promise {
		must(t, os.WriteFile(interfaceFile, []byte(strings.Join(documented(t, now), "\n")+"\n"), 0o644))
	}
	_, steps, _ := strings.Cut(readText(t, "../../CHANGELOG.md"), "## Upgrading\n")
	steps, _, _ = strings.Cut(steps, "\n## ")
	for line := range strings.Lines(readText(t, interfaceFile)) {
		line = strings.TrimSpace(line)
		if !now[line] && !strings.Contains(steps, "`"+lastName(line)+"`") {
			t.Errorf("a release documented %q: keep it, or name `%s` in an upgrade step of CHANGELOG.md", line, lastName(line))
		}
	}
}

// lastName returns the flag, rule, route or field that a line of the interface ends in.
func lastName(line string) string {
	name := line[strings.LastIndex(line, " ")+1:]
	if !strings.HasPrefix(name, "/") {
		name = name[strings.LastIndex(name, ".")+1:]
	}
	return strings.TrimPrefix(name, "?")
}

// documented leaves out the JSON fields that the manual never names. Help, the schemas and the list of rules show all the rest.
func documented(t *testing.T, all map[string]bool) []string {
	pages, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	words := map[string]bool{}
	for _, page := range pages {
		for _, word := range regexp.MustCompile(`\w+`).FindAllString(readText(t, page), -1) {
			words[word] = true
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(line string) bool {
		return strings.HasPrefix(line, "json ") && !words[lastName(line)]
	})
}

// currentInterface has a line for each command, flag, rule, JSON field, route and job file key.
func currentInterface(t *testing.T) map[string]bool {
	now := map[string]bool{}
	add := func(words ...string) { now[strings.Join(words, " ")] = true }
	addCommands(add, cli.Commands(builtin.Adapters(), dropin.Programs()...))
	for _, rule := range builtin.Adapters().Rules().Declared() {
		add("rule", rule.ID)
	}
	for command, result := range results {
		addFields(add, command, reflect.TypeOf(result))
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
	return now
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

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func readJSON[T any](t *testing.T, path string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(readText(t, path)), &value))
	return value
}
