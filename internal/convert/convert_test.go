package convert_test

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/gonogo-run/gonogo/internal/builtin"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestJobFile(t *testing.T) {
	for _, c := range []struct{ name, text, has, lacks, omitted string }{
		{name: "local.sh", text: "dsub --provider local --logging logs --command 'make all'", has: "run: make all"},
		{name: "env.sh", text: "sky launch --env KEY=$TOKEN make", has: "KEY: env:TOKEN", lacks: "hunter2"},
		{
			name: "clusters.sbatch", text: "#!/bin/sh\n#SBATCH --clusters=east --partition=gpu\nmake\n",
			has: "partition: gpu", lacks: "kubernetes", omitted: "clusters",
		},
		{name: "context.yaml", text: "run: make\nresources: {infra: k8s/east}", has: "context: east"},
		{name: "listed.yaml", text: "run: make\nsecrets: [KEY]", has: "KEY: env:KEY"},
		{name: "written.yaml", text: "run: make\nsecrets: {KEY: hunter2}", has: "KEY: env:KEY", lacks: "hunter2"},
	} {
		set := builtin.Adapters()
		request := convert.Original{
			Catalog: set.Sellers(), Formats: set.Conversions,
			Env: func(name string) (string, bool) { return map[string]string{"TOKEN": "hunter2"}[name], name == "TOKEN" },
			Read: func(env convert.Env) (*job.Group, error) {
				file := &source.File{Name: c.name, Text: c.text}
				groups, err := set.Read(field.Input{File: file, Files: fstest.MapFS{}, Catalog: set.Sellers(), Env: env})
				if err != nil {
					return nil, err
				}
				return groups[0], nil
			},
		}
		text, omitted, err := request.JobFile()
		if err != nil || !strings.Contains(text, c.has) || c.lacks != "" && strings.Contains(text, c.lacks) {
			t.Errorf("%s: got %v and\n%s\nwant it with %q and without %q", c.name, err, text, c.has, c.lacks)
		}
		if c.omitted != "" && (len(omitted) != 1 || omitted[0].What != c.omitted) {
			t.Errorf("%s: left out %v; want only %s", c.name, omitted, c.omitted)
		}
	}
}
