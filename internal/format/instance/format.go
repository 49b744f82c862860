package instance

import (
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
)

// Name is the format's name in results.
const Name job.Format = "instance"

// Format returns Compute Engine's instance, which is read from a command or an audit log.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Compute Engine",
			Paths: job.Paths{Labels: "labels", Subnetworks: "networkInterfaces.subnetwork"},
		},
		Rules:   rules(),
		Convert: convert.Format{Structural: []string{"kind"}},
		Commands: []command.Program{{
			Names: []string{"gcloud compute instances create", "gcloud compute instances create-with-container"},
			Read:  readCommand,
		}},
	}
}
