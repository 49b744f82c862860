package mlengine

import (
	"cmp"
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "mlengine"

// Format returns AI Platform's training job.
func Format() format.Format {
	request := format.Request{
		Name: Name, Reader: read,
		Keys:     []string{"trainingInput", "scaleTier", "masterType"},
		Wrappers: []string{"job"},
	}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "AI Platform",
			Paths: job.Paths{Labels: "labels", Buckets: "trainingInput.jobDir"},
		},
		Rules:   rules(),
		Detect:  request.Detect,
		Read:    request.Read,
		Convert: convert.Format{Work: convertWork, Structural: []string{"jobId", "config", "scaleTier", "scale-tier"}},
		Commands: []command.Program{{
			Names: []string{"gcloud ai-platform jobs submit training", "gcloud ml-engine jobs submit training"},
			Read:  readCommand,
		}},
		Words: []string{"trainingInput"},
		Mark:  scan.Mark{Needs: "trainingInput", What: "AI Platform job", Pattern: `(?s)\btrainingInput"?:.*`},
	}
}

var jobID = lazyregexp.New(`^[A-Za-z]\w*$`)

func rules() []check.Rule {
	return []check.Rule{check.Names(check.Naming{
		Path: "jobId", What: "job id", Longest: 128, Filler: "_",
		Form: jobID, Wanted: "letters, digits and underscores, with a letter first",
	})}
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	input := j.Native.Get("trainingInput")
	v.Network(input.Get("network"), nil)
	v.Timeout(input.Get("scheduling", "maxRunningTime"), e)
	if dir := input.Get("jobDir"); dir != nil {
		args := append(slices.Clone(input.Get("args").List()), source.Text("--job-dir", dir.At), dir)
		input = input.With("args", source.NewList(args...))
	}
	if input.Has("pythonModule") {
		vertex.ConvertPython(v, input, e)
		return
	}
	master := input.Get("masterConfig")
	args := cmp.Or(master.Get("containerArgs"), input.Get("args"))
	v.Container(source.NewMap(input.Span()).With("command", master.Get("containerCommand")).With("args", args), e)
}
