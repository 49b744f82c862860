package k8s

import (
	"slices"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/format"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/scan"
	"github.com/gonogo-run/gonogo/internal/shell"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Name is the format's name in results.
const Name job.Format = "kubernetes"

// Format returns Kubernetes' manifests.
func Format() format.Format {
	return format.Format{
		Name: Name,
		Traits: job.FormatTraits{
			Title: "Kubernetes",
			Paths: job.Paths{
				Images: podContainer + ".image " + initContainer + ".image",
				Labels: "metadata.labels " + check.EachPod + ".metadata.labels",
			},
		},
		Rules:    append(jobRules(), podRules()...),
		Detect:   detect,
		Read:     readManifests,
		Convert:  convert.Format{Work: convertWork, Structural: []string{"apiVersion", "kind", "restartPolicy", "completionMode"}},
		Commands: []command.Program{{Names: []string{"kubectl"}, StartsNothing: appliesNoWorkload}},
		Words:    []string{"kind: Job"},
	}
}

func hasKind(object *source.Node) bool { return object.Has("kind") }

func detect(in *field.Input) format.Match {
	if slices.ContainsFunc(objectsIn(in.Docs), hasKind) {
		return format.Partial
	}
	return format.No
}

// readManifests returns a group for each Job, and skips the other workloads.
func readManifests(in *field.Input) (groups []*job.Group, _ error) {
	for _, manifest := range objectsIn(in.Docs) {
		if isJob(manifest) {
			in.Root = manifest
			groups = append(groups, format.ReadFunc(readJob).Group(in))
		}
	}
	in.Skipped.Add(scan.Workloads(others(in.Docs), len(groups) > 0)...)
	return groups, nil
}

// appliesNoWorkload is true only if every manifest that kubectl is given can be read, and starts no job.
func appliesNoWorkload(l *command.Launch) bool {
	var manifests []shell.Word
	for i, word := range l.Args {
		flag, value, joined := word.Cut("=")
		switch {
		case flag.Text != "-f" && flag.Text != "--filename":
		case joined:
			manifests = append(manifests, value)
		case i+1 < len(l.Args):
			manifests = append(manifests, l.Args[i+1])
		}
	}
	mayStartJob := func(name shell.Word) bool {
		objects := objectsIn(l.Documents(name.Node(), "the manifest"))
		return !slices.ContainsFunc(objects, hasKind) || slices.ContainsFunc(objects, isJob) || len(scan.Workloads(objects, false)) > 0
	}
	return len(manifests) > 0 && !slices.ContainsFunc(manifests, mayStartJob)
}
