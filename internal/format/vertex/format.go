package vertex

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "vertex"

// Format returns Vertex AI's custom and tuning jobs.
func Format() format.Format {
	request := format.Request{
		Name: Name, Reader: read,
		Keys:     []string{"jobSpec", "trialJobSpec", "workerPoolSpecs"},
		Wrappers: []string{"job", "customJob", "hyperparameterTuningJob"},
	}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Vertex AI",
			Paths: job.Paths{
				Images:   container + ".imageUri " + pythonPackage + ".executorImageUri",
				Labels:   "labels",
				Timeouts: "jobSpec.scheduling.timeout",
				Buckets:  "jobSpec.baseOutputDirectory.outputUriPrefix " + pythonPackage + ".packageUris",
			},
		},
		Rules:   rules(),
		Detect:  request.Detect,
		Read:    request.Read,
		Convert: convert.Format{Work: convertWork, Structural: []string{"displayName", "display-name", "config"}},
		Commands: []command.Program{{
			Names: []string{"gcloud ai custom-jobs create", "gcloud ai hp-tuning-jobs create"},
			Read:  readCommand,
		}},
		Words: []string{"workerPoolSpecs"},
		Mark: scan.Mark{
			Needs: "workerPoolSpecs worker_pool_specs", What: "Vertex AI job", Pattern: `(?s)\b(?:workerPoolSpecs|worker_pool_specs)"?:.*`,
		},
	}
}

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	spec := j.Native.Get("jobSpec")
	v.Network(spec.Get("network"), nil)
	v.Timeout(spec.Get("scheduling", "timeout"), e)
	pool := spec.Get("workerPoolSpecs").First()
	v.Container(pool.Get("containerSpec"), e)
	if python := pool.Get("pythonPackageSpec"); python != nil {
		e.Image = v.Text(python.Get("executorImageUri"))
		ConvertPython(v, python, e)
	}
}

// ConvertPython writes the command that installs a trainer's packages and runs its module.
func ConvertPython(v *convert.Converter, spec *source.Node, e *convert.Entry) {
	v.Variables(spec, e)
	var lines []string
	for i, uri := range spec.Get("packageUris").List() {
		variable := fmt.Sprint("PACKAGE_", i)
		e.Inputs[variable] = v.Text(uri)
		lines = append(lines, `pip install "$`+variable+`"`)
	}
	words := slices.Concat(spec.Get("pythonModule").List(), spec.Get("args").List())
	e.Run = strings.Join(append(lines, "python -m "+v.Line(words)), "\n")
}
