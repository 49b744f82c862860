package beam

import (
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the format's name in results.
const Name job.Format = "dataflow"

// Format returns Dataflow's job, and the options of a Beam pipeline.
func Format() format.Format {
	request := format.Request{Name: Name, Reader: readJobFile, Is: isJobFile, Wrappers: []string{"job"}}
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Dataflow",
			Paths: job.Paths{
				Labels: "labels", Subnetworks: "subnetwork",
				Buckets: "temp_location staging_location", URLs: "input output template_location",
			},
		},
		Rules:    rules(),
		Detect:   request.Detect,
		Read:     request.Read,
		Convert:  convert.Format{Work: convertWork, Structural: []string{"job_name", "runner"}},
		Commands: []command.Program{{Read: readAnyCommand}},
		Words:    []string{"DataflowRunner"},
	}
}

func convertWork(v *convert.Converter, j *job.Job, _ *convert.Entry) {
	v.Network(j.Native.Get("network"), j.Native.Get("subnetwork"))
	v.KeepsCommand()
}
