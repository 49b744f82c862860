package adapter_test

import (
	"errors"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/check/checktest"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
)

// FuzzAnyFile holds that every input gets a verdict or an error with a place. The rules' fixtures are its seeds.
func FuzzAnyFile(f *testing.F) {
	for _, path := range checktest.All("..") {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for _, file := range archive.Files {
			f.Add(filepath.Ext(file.Name), file.Data)
		}
	}
	facts := check.Facts{Rules: builtin.Adapters().Rules(),
		Catalog: builtin.Adapters().Sellers(), Accounts: builtin.Adapters().NewAccounts(), Day: time.Date(2026, time.December, 25, 0, 0,
			0, 0, time.UTC),
		Local: func() account.Host { return account.Host{CPUs: 2} }, HasEnv: func(string) bool { return false },
	}
	const quotas = "quotas: [{metric: CPUS, limit: 8, usage: 2}, {metric: GPUS_ALL_REGIONS, limit: 1}, {metric: custom_model_training_cpus, limit: 8}]"
	if _, err := facts.Accounts.Add(&source.File{Text: quotas}); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, name string, data []byte) {
		isPlaced := func(err error) bool {
			placed, ok := errors.AsType[*source.Error](err)
			if err != nil && (!ok || placed.At.Position().Line == 0) {
				t.Errorf("the error has no place: %v", err)
			}
			return err != nil
		}
		file, err := source.Decode(name, data)
		if isPlaced(err) {
			return
		}
		_, err = builtin.Adapters().NewAccounts().Add(file)
		isPlaced(err)
		_, err = tasktable.Read(&source.File{Name: "tasks.tsv", Text: file.Text})
		isPlaced(err)
		noEnv := func(string) (string, bool) { return "", false }
		groups, err := builtin.Adapters().Read(field.Input{File: file, Files: fstest.MapFS{}, Catalog: facts.Catalog, Env: noEnv})
		if isPlaced(err) {
			return
		}
		var findings []check.Finding
		for _, g := range groups {
			findings = append(findings, check.Run(g, facts).Findings...)
			request := convert.Original{
				Catalog: facts.Catalog, Formats: builtin.Adapters().Conversions,
				Read: func(convert.Env) (*job.Group, error) { return g, nil },
			}
			if _, _, err := request.JobFile(); err != nil {
				t.Error(err)
			}
		}
		for _, finding := range findings {
			if finding.At.IsZero() {
				t.Errorf("the finding has no place: %+v", finding)
			} else {
				finding.At.Line()
			}
		}
	})
}
