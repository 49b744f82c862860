package batch

import (
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
)

// Name is the format's name in results.
const Name job.Format = "batch"

// Format returns the job of Google Cloud Batch.
func Format() format.Format {
	request := format.Request{
		Name: Name, Reader: Read,
		Keys:     []string{"taskGroups", "allocationPolicy"},
		Wrappers: []string{"job"},
	}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title:    "Batch",
			Runnable: true,
			Paths: job.Paths{
				Images:      runnables + ".container.imageUri",
				Labels:      "labels allocationPolicy.labels " + runnables + ".labels",
				Timeouts:    timeouts,
				Subnetworks: "allocationPolicy.network.networkInterfaces.subnetwork",
			},
		},
		Rules:   rules(),
		Detect:  request.Detect,
		Read:    request.Read,
		Work:    work,
		Restore: restore,
		Convert: convert.Format{Work: convertWork, Structural: []string{"jobId", "config"}},
		Commands: []command.Program{{
			Names: []string{"gcloud batch jobs submit"},
			Read:  readCommand,
		}},
		Words: []string{"taskGroups"},
		Mark:  scan.Mark{Needs: "taskGroups task_groups", What: "Batch job", Pattern: `(?s)\b(?:taskGroups|task_groups)"?:.*`},
	}
}
