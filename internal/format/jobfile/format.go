package jobfile

import (
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/skypilot"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "gonogo"

// Format returns gonogo's own job file.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "gonogo job file", Own: true, Portable: true,
			Runnable: true,
			Paths:    job.Paths{Labels: "labels", Subnetworks: "subnetwork", Buckets: "staging"},
		},
		Rules:  rules(),
		Detect: detect,
		Read:   readFile,
		Words:  []string{"gonogo:"},
		Mark:   scan.Mark{Needs: "gonogo:", What: "gonogo job", Pattern: `(?ms)^gonogo:.*`},
	}
}

func request() format.Request {
	return format.Request{Name: Name, Keys: []string{"gonogo"}, Wrappers: []string{"job"}, Reader: read}
}

func detect(in *field.Input) format.Match {
	if unmarkedKey(in.Root) != nil {
		return format.Likely
	}
	return request().Detect(in)
}

// unmarkedKey returns a key that gives away a job file without the line "gonogo: 1", or nil.
func unmarkedKey(top *source.Node) *source.Node {
	hasWork := top.Get("run").Is(source.Scalar) || top.Has("jobs") && top.Has("engine", "regions")
	if top.Has("gonogo") || !hasWork || skypilot.HasOwnKeys(top) {
		return nil
	}
	return tellingKey(top)
}

// readFile fails on any fault in the keys and values, which in another's format would be a finding.
func readFile(in *field.Input) ([]*job.Group, error) {
	if key := unmarkedKey(in.Root); key != nil {
		return nil, source.Errorf(key.At, "%q belongs to a gonogo job file, but the file is not marked as one", key.Text).
			WithRemedy(`add the line "gonogo: 1"`)
	}
	groups, err := request().Read(in)
	if err != nil {
		return nil, err
	}
	var faults field.Reader
	faults.Add(groups[0].Remarks...)
	if err := faults.Err(); err != nil {
		return nil, err
	}
	return groups, nil
}

func rules() []check.Rule {
	return []check.Rule{
		{ID: check.NoCommandRule, Job: noCommand},
		{ID: check.ShellSyntaxRule, Job: func(p *check.Pass, j *job.Job) { p.ShellSyntax(j.Native.Get("run"), false) }},
	}
}

func noCommand(p *check.Pass, j *job.Job) {
	hasEntryPoint := j.Image.Given() && (!j.Supports.SharesFiles || !p.NoContainer)
	if strings.TrimSpace(j.Script.V) == "" && !hasEntryPoint && !j.Template.Given() {
		p.Fail(j.At, "%s has no command, so there is nothing to run", j.Name).WithRemedy(`add "run:" with the command`)
	}
}
