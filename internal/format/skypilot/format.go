package skypilot

import (
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
)

// Name is the format's name in results.
const Name job.Format = "skypilot"

// Format returns SkyPilot's task.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "SkyPilot", Portable: true, OtherClouds: Engine, NoCustomTypes: "sky launch",
			Runnable: true,
			Paths:    job.Paths{Labels: "resources.labels", URLs: "file_mounts.* file_mounts.*.source"},
		},
		Rules:  rules(),
		Detect: detect,
		Read: func(in *field.Input) ([]*job.Group, error) {
			return []*job.Group{format.ReadFunc(readFile).Group(in)}, nil
		},
		Work:    work,
		Restore: restore,
		Convert: convert.Format{Work: convertWork, Structural: []string{"execution", "config"}},
		Commands: []command.Program{{
			Names: []string{"sky launch", "sky jobs launch", "sky spot launch", "sky exec", "sky gpunode", "sky cpunode", "sky tpunode"},
			Read:  readCommand,
		}},
		Words: []string{"accelerators:", "sky launch"},
		Mark: scan.Mark{
			Needs: "run:", What: "SkyPilot task",
			Pattern: `(?ms)^resources:\s.*?^[ \t]+(?:accelerators|infra|cloud|instance_type|use_spot):.*`,
		},
	}
}

func detect(in *field.Input) format.Match {
	if isTaskFile(in.Docs) {
		return format.Likely
	}
	return format.No
}
