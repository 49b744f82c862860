package mlengine

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/lazyregexp"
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
		Name: Name,
		Traits: job.FormatTraits{
			Title: "AI Platform",
			Paths: job.Paths{Labels: "labels", Buckets: "trainingInput.jobDir"},
		},
		Rules:  rules(),
		Detect: request.Detect,
		Read:   request.Read,
		Commands: []command.Program{{
			Names: []string{"gcloud ai-platform jobs submit training", "gcloud ml-engine jobs submit training"},
			Read:  readCommand,
		}},
		Words: []string{"trainingInput"},
	}
}

var jobID = lazyregexp.New(`^[A-Za-z]\w*$`)

func rules() []check.Rule {
	return []check.Rule{check.Names(check.Naming{
		Path: "jobId", What: "job id", Longest: 128, Filler: "_",
		Form: jobID, Wanted: "letters, digits and underscores, with a letter first",
	})}
}
