package command

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/format/batch"
	"github.com/gonogo-run/gonogo/internal/format/mlengine"
	"github.com/gonogo-run/gonogo/internal/format/vertex"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// Flags that every gcloud command has.
const (
	gcloudValues   = " project account configuration format verbosity billing-project impersonate-service-account"
	gcloudSwitches = " quiet q async log-http"
)

// config returns the document that --config names, an empty one without the flag, and nil if it cannot be read.
func (l *launch) config(f *source.Node) *source.Node {
	if !f.Has("config") {
		return source.NewMap(l.at)
	}
	if docs := l.documents(f.Get("config"), "the config file"); len(docs) > 0 {
		return docs[0]
	}
	return nil
}

func (l *launch) viaGcloud(g *job.Group, format job.Format, f *source.Node, regionFlag string) *job.Group {
	g.Format, g.Via = format, job.ViaGcloud
	g.Project, g.Endpoint = l.Name(f, "project").Else(g.Project), l.Name(f, regionFlag).Else(g.Endpoint)
	return g
}

func (l *launch) batch() *job.Group {
	p := l.parse(grammar{
		values:   "config location job-prefix machine-type priority provisioning-model network subnetwork container-image-uri container-entrypoint container-commands-file script-text script-file-path" + gcloudValues,
		switches: "no-external-ip-address" + gcloudSwitches,
	})
	f := p.flags
	root := l.config(f)
	if root == nil {
		return l.viaGcloud(l.unseen(job.BatchFormat, job.Batch), job.BatchFormat, f, "location")
	}
	if f.Has("container-image-uri", "script-text", "script-file-path") {
		runnable := source.NewMap(l.at).With("container.imageUri", f.Get("container-image-uri")).With("container.entrypoint", f.Get("container-entrypoint")).
			With("script.text", f.Get("script-text")).With("script.path", f.Get("script-file-path"))
		root = root.With("taskGroups", root.Get("taskGroups").First().With("taskSpec.runnables", runnable))
	}
	if f.Has("machine-type", "provisioning-model") {
		root = root.With("allocationPolicy.instances", root.Get("allocationPolicy", "instances").First().
			With("policy.machineType", f.Get("machine-type")).With("policy.provisioningModel", f.Get("provisioning-model")))
	}
	if f.Has("network", "subnetwork", "no-external-ip-address") {
		root = root.With("allocationPolicy.network.networkInterfaces", source.NewMap(l.at).
			With("network", f.Get("network")).With("subnetwork", f.Get("subnetwork")).With("noExternalIpAddress", f.Get("no-external-ip-address")))
	}
	call := source.NewMap(l.at)
	if len(p.positional) > 0 {
		id := p.positional[0]
		call = call.With("jobId", id.Slice(strings.LastIndex(id.Text, "/")+1, len(id.Text)).Node())
	}
	in := l.input(call)
	in.Root = root.With("priority", f.Get("priority"))
	return l.viaGcloud(batch.Read(l.Reader, in), job.BatchFormat, f, "location")
}

func (l *launch) vertex() *job.Group {
	p := l.parse(grammar{
		values: `config region display-name labels service-account network python-package-uris persistent-resource-id kms-key
			max-trial-count parallel-trial-count algorithm` + gcloudValues,
		switches: "enable-web-access enable-dashboard-access" + gcloudSwitches,
		repeated: "worker-pool-spec args command",
	})
	f, isTuning := p.flags, strings.Contains(l.at.Text(), "hp-tuning")
	l.require(f, "display-name")
	root := l.config(f)
	if root == nil && !f.Has("worker-pool-spec") {
		return l.viaGcloud(l.unseen(job.VertexFormat, job.Vertex), job.VertexFormat, f, "region")
	}
	if isTuning {
		root = root.With("maxTrialCount", f.Get("max-trial-count")).With("parallelTrialCount", f.Get("parallel-trial-count"))
	} else {
		spec := root.With("serviceAccount", f.Get("service-account")).With("network", f.Get("network")).
			With("persistentResourceId", f.Get("persistent-resource-id")).With("workerPoolSpecs", l.workerPools(p))
		root = source.NewMap(l.at).With("jobSpec", spec)
	}
	root = root.With("displayName", cmp.Or(f.Get("display-name"), source.Text(l.in.JobName(), l.at))).With("labels", pairs(list(p.words["labels"]...)))
	g := vertex.Read(l.Reader, l.input(root))
	g.Jobs[0].Workdir = l.Text(dicts(p.words["worker-pool-spec"]).First(), "local-package-path")
	return l.viaGcloud(g, job.VertexFormat, f, "region")
}

func (l *launch) workerPools(p parsed) *source.Node {
	var pools []*source.Node
	specs := dicts(p.words["worker-pool-spec"])
	for _, spec := range specs.List() {
		l.Keys(spec, "--worker-pool-spec", strings.Fields(`replica-count machine-type accelerator-type accelerator-count container-image-uri
			executor-image-uri output-image-uri python-module local-package-path script requirements extra-packages extra-dirs`)...)
		pool := source.NewMap(spec.At).With("replicaCount", spec.Get("replica-count")).With("machineSpec.machineType", spec.Get("machine-type"))
		if spec.Has("accelerator-type") {
			pool = pool.With("machineSpec.acceleratorType", spec.Get("accelerator-type")).
				With("machineSpec.acceleratorCount", cmp.Or(spec.Get("accelerator-count"), source.Text("1", spec.At)))
		}
		args := nodes(list(p.words["args"]...))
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
				With("containerSpec.command", nodes(list(p.words["command"]...))).With("containerSpec.args", args)
		case spec.Has("executor-image-uri", "python-module"):
			pool = pool.With("pythonPackageSpec", source.NewMap(spec.At).With("executorImageUri", spec.Get("executor-image-uri")).
				With("pythonModule", spec.Get("python-module")).With("packageUris", nodes(list(p.words["python-package-uris"]...))).With("args", args))
		}
		pools = append(pools, pool)
	}
	return source.NewList(pools...)
}

func (l *launch) mlengine() *job.Group {
	g := grammar{
		values:   "config region scale-tier job-dir module-name package-path packages staging-bucket runtime-version python-version labels service-account" + gcloudValues,
		switches: "stream-logs enable-web-access" + gcloudSwitches,
	}
	roles := map[string]string{"master": "master", "worker": "worker", "parameter-server": "parameterServer"}
	for role := range roles {
		g.values += strings.ReplaceAll(" R-machine-type R-count R-accelerator R-image-uri", "R", role)
	}
	p := l.parse(g)
	f, root := p.flags, cmp.Or(l.config(p.flags), source.NewMap(l.at))
	input := cmp.Or(root.Get("trainingInput"), source.NewMap(l.at)).With("scaleTier", upper(f.Get("scale-tier"))).With("region", f.Get("region")).
		With("jobDir", f.Get("job-dir")).With("pythonModule", f.Get("module-name")).With("runtimeVersion", f.Get("runtime-version")).
		With("serviceAccount", f.Get("service-account")).With("args", nodes(p.words["--"]))
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		key, accelerator := roles[role], pairs(list(p.words[role+"-accelerator"]...))
		input = input.With(key+"Type", f.Get(role+"-machine-type")).With(key+"Count", f.Get(role+"-count")).With(key+"Config.imageUri", f.Get(role+"-image-uri")).
			With(key+"Config.acceleratorConfig.type", upper(accelerator.Get("type"))).With(key+"Config.acceleratorConfig.count", accelerator.Get("count"))
	}
	if root = root.With("trainingInput", input).With("labels", pairs(list(p.words["labels"]...))); len(p.positional) > 0 {
		root = root.With("jobId", p.positional[0].Node())
	}
	return l.viaGcloud(mlengine.Read(l.Reader, l.input(root)), job.MLEngineFormat, f, "region")
}

// upper turns a flag's basic-gpu into the API's BASIC_GPU.
func upper(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	return source.Text(strings.ToUpper(strings.ReplaceAll(n.Text, "-", "_")), n.At)
}
