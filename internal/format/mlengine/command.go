package mlengine

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/command"
	"github.com/gonogo-run/gonogo/internal/format/gcloud"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func readCommand(l *command.Launch) *job.Group {
	g := command.Grammar{
		Values:   "config region scale-tier job-dir module-name package-path packages staging-bucket runtime-version python-version labels service-account" + gcloud.Values,
		Switches: "stream-logs enable-web-access" + gcloud.Switches,
	}
	roles := map[string]string{"master": "master", "worker": "worker", "parameter-server": "parameterServer"}
	for role := range roles {
		g.Values += strings.ReplaceAll(" R-machine-type R-count R-accelerator R-image-uri", "R", role)
	}
	p := l.Parse(g)
	f, root := p.Flags, cmp.Or(gcloud.Config(l, p.Flags), source.NewMap(l.At))
	input := cmp.Or(root.Get("trainingInput"), source.NewMap(l.At)).With("scaleTier", upper(f.Get("scale-tier"))).With("region", f.Get("region")).
		With("jobDir", f.Get("job-dir")).With("pythonModule", f.Get("module-name")).With("runtimeVersion", f.Get("runtime-version")).
		With("serviceAccount", f.Get("service-account")).With("args", command.Nodes(p.Words["--"]))
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		key, accelerator := roles[role], command.Pairs(gcloud.List(p.Words[role+"-accelerator"]...))
		input = input.With(key+"Type", f.Get(role+"-machine-type")).With(key+"Count", f.Get(role+"-count")).With(key+"Config.imageUri", f.Get(role+"-image-uri")).
			With(key+"Config.acceleratorConfig.type", upper(accelerator.Get("type"))).With(key+"Config.acceleratorConfig.count", accelerator.Get("count"))
	}
	if root = root.With("trainingInput", input).With("labels", command.Pairs(gcloud.List(p.Words["labels"]...))); len(p.Positional) > 0 {
		root = root.With("jobId", p.Positional[0].Node())
	}
	return gcloud.Sends(l, Read(l.Reader, l.Request(root)), f, "region")
}

// upper turns a flag's basic-gpu into the API's BASIC_GPU.
func upper(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	return source.Text(strings.ToUpper(strings.ReplaceAll(n.Text, "-", "_")), n.At)
}
