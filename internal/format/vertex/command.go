package vertex

import (
	"cmp"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/engine/vertexai"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func readCommand(l *command.Launch) *job.Group {
	p := l.Parse(command.Grammar{
		Values: `config region display-name labels service-account network python-package-uris persistent-resource-id kms-key
			max-trial-count parallel-trial-count algorithm` + gcloud.Values,
		Switches: "enable-web-access enable-dashboard-access" + gcloud.Switches,
		Repeated: "worker-pool-spec args command",
	})
	f, isTuning := p.Flags, strings.Contains(l.At.Text(), "hp-tuning")
	l.Require(f, "display-name")
	root := gcloud.Config(l, f)
	if root == nil && !f.Has("worker-pool-spec") {
		return gcloud.Sends(l, l.Unseen(vertexai.Name), f, "region")
	}
	if isTuning {
		root = command.Overlay(root, f, "maxTrialCount=max-trial-count parallelTrialCount=parallel-trial-count")
	} else {
		spec := command.Overlay(root, f, "serviceAccount=service-account network=network persistentResourceId=persistent-resource-id")
		root = source.NewMap(l.At).With("jobSpec", spec.With("workerPoolSpecs", workerPools(l, p)))
	}
	name := cmp.Or(f.Get("display-name"), source.Text(l.In.JobName(), l.At))
	root = root.With("displayName", name).With("labels", gcloud.Dict(p, "labels"))
	g := read(l.Reader, l.Request(root))
	g.Jobs[0].Workdir = l.Text(gcloud.Dicts(p, "worker-pool-spec").First(), "local-package-path")
	return gcloud.Sends(l, g, f, "region")
}

func workerPools(l *command.Launch, p command.Parsed) *source.Node {
	var pools []*source.Node
	specs := gcloud.Dicts(p, "worker-pool-spec")
	for _, spec := range specs.List() {
		l.Keys(spec, "--worker-pool-spec", strings.Fields(`replica-count machine-type accelerator-type accelerator-count container-image-uri
			executor-image-uri output-image-uri python-module local-package-path script requirements extra-packages extra-dirs`)...)
		pool := command.Overlay(source.NewMap(spec.At), spec, "replicaCount=replica-count machineSpec.machineType=machine-type")
		if spec.Has("accelerator-type") {
			pool = pool.With("machineSpec.acceleratorType", spec.Get("accelerator-type")).
				With("machineSpec.acceleratorCount", cmp.Or(spec.Get("accelerator-count"), source.Text("1", spec.At)))
		}
		args := gcloud.List(p, "args")
		switch {
		case spec.Has("local-package-path") || len(pools) > 0 && !spec.Has("container-image-uri", "executor-image-uri") && len(spec.Fields) > 0:
			// gcloud builds one image for every pool, from the first one's.
			first := specs.First()
			image := cmp.Or(first.Get("executor-image-uri"), first.Get("container-image-uri"))
			pool = pool.With("containerSpec.imageUri", image).With("containerSpec.command", pythonCommand(first)).With("containerSpec.args", args)
		case spec.Has("container-image-uri"):
			pool = pool.With("containerSpec.imageUri", spec.Get("container-image-uri")).
				With("containerSpec.command", gcloud.List(p, "command")).With("containerSpec.args", args)
		case spec.Has("executor-image-uri", "python-module"):
			python := command.Overlay(source.NewMap(spec.At), spec, "executorImageUri=executor-image-uri pythonModule=python-module")
			pool = pool.With("pythonPackageSpec", python.With("packageUris", gcloud.List(p, "python-package-uris")).With("args", args))
		}
		pools = append(pools, pool)
	}
	return source.NewList(pools...)
}

// pythonCommand is the entry point of an image that gcloud builds.
func pythonCommand(spec *source.Node) *source.Node {
	word := func(text string) *source.Node { return source.Text(text, spec.At) }
	if script := spec.Get("script"); script != nil {
		return source.NewList(word("python"), script)
	}
	return source.NewList(word("python"), word("-m"), cmp.Or(spec.Get("python-module"), word("")))
}
