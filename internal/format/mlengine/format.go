package mlengine

import (
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the format's name in results.
const Name job.Format = "mlengine"

// Format returns AI Platform's training job.
func Format() format.Format {
	request := format.Request{
		Name: Name, Reader: Read,
		Keys:     []string{"trainingInput", "scaleTier", "masterType"},
		Wrappers: []string{"job"},
	}
	return format.Format{
		Name:   Name,
		Traits: job.FormatTraits{Title: "AI Platform"},
		Detect: request.Detect,
		Read:   request.Read,
		Commands: []command.Program{{
			Names: []string{"gcloud ai-platform jobs submit training", "gcloud ml-engine jobs submit training"},
			Read:  readCommand,
		}},
		Words: []string{"trainingInput"},
	}
}
