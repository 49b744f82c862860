package vertex

import (
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the format's name in results.
const Name job.Format = "vertex"

// Format returns Vertex AI's custom and tuning jobs.
func Format() format.Format {
	request := format.Request{
		Name: Name, Reader: Read,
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
		Rules:  rules(),
		Detect: request.Detect,
		Read:   request.Read,
		Commands: []command.Program{{
			Names: []string{"gcloud ai custom-jobs create", "gcloud ai hp-tuning-jobs create"},
			Read:  readCommand,
		}},
		Words: []string{"workerPoolSpecs"},
	}
}
