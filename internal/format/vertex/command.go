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
		root = root.With("maxTrialCount", f.Get("max-trial-count")).With("parallelTrialCount", f.Get("parallel-trial-count"))
	} else {
		spec := root.With("serviceAccount", f.Get("service-account")).With("network", f.Get("network")).
			With("persistentResourceId", f.Get("persistent-resource-id")).With("workerPoolSpecs", workerPools(l, p))
		root = source.NewMap(l.At).With("jobSpec", spec)
	}
	root = root.With("displayName", cmp.Or(f.Get("display-name"), source.Text(l.In.JobName(), l.At))).With("labels", command.Pairs(gcloud.List(p.Words["labels"]...)))
	g := Read(l.Reader, l.Request(root))
	g.Jobs[0].Workdir = l.Text(gcloud.Dicts(p.Words["worker-pool-spec"]).First(), "local-package-path")
	return gcloud.Sends(l, g, f, "region")
}

func workerPools(l *command.Launch, p command.Parsed) *source.Node {
	var pools []*source.Node
	specs := gcloud.Dicts(p.Words["worker-pool-spec"])
	for _, spec := range specs.List() {
		l.Keys(spec, "--worker-pool-spec", strings.Fields(`replica-count machine-type accelerator-type accelerator-count container-image-uri
			executor-image-uri output-image-uri python-module local-package-path script requirements extra-packages extra-dirs`)...)
		pool := source.NewMap(spec.At).With("replicaCount", spec.Get("replica-count")).With("machineSpec.machineType", spec.Get("machine-type"))
		if spec.Has("accelerator-type") {
			pool = pool.With("machineSpec.acceleratorType", spec.Get("accelerator-type")).
				With("machineSpec.acceleratorCount", cmp.Or(spec.Get("accelerator-count"), source.Text("1", spec.At)))
		}
		args := command.Nodes(gcloud.List(p.Words["args"]...))
		switch {
		case spec.Has("local-package-path") || len(pools) > 0 && !spec.Has("container-image-uri", "executor-image-uri") && len(spec.Fields) > 0:
			// gcloud builds one image for every pool, from the first one's.
			first := specs.First()
			command := source.NewList(source.Text("python", first.At), first.Get("script"))
			if first.Get("script") == nil {
				command = source.NewList(source.Text("python", first.At), source.Text("-m", first.At), cmp.Or(first.Get("python-module"), source.Text("", first.At)))
			}
			pool = pool.With("containerSpec.imageUri", cmp.Or(first.Get("executor-image-uri"), first.Get("container-image-uri"))).With("containerSpec.command", command).With("containerSpec.args", args)
		case spec.Has("container-image-uri"):
			pool = pool.With("containerSpec.imageUri", spec.Get("container-image-uri")).
				With("containerSpec.command", command.Nodes(gcloud.List(p.Words["command"]...))).With("containerSpec.args", args)
		case spec.Has("executor-image-uri", "python-module"):
			pool = pool.With("pythonPackageSpec", source.NewMap(spec.At).With("executorImageUri", spec.Get("executor-image-uri")).
				With("pythonModule", spec.Get("python-module")).With("packageUris", command.Nodes(gcloud.List(p.Words["python-package-uris"]...))).With("args", args))
		}
		pools = append(pools, pool)
	}
	return source.NewList(pools...)
}
