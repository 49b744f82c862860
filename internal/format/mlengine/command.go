package mlengine

import (
	"cmp"
	"fmt"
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
		Values: `config region scale-tier job-dir module-name package-path packages staging-bucket runtime-version python-version
			labels service-account` + gcloud.Values,
		Switches: "stream-logs enable-web-access" + gcloud.Switches,
	}
	roles := map[string]string{"master": "master", "worker": "worker", "parameter-server": "parameterServer"}
	for role := range roles {
		g.Values += strings.ReplaceAll(" R-machine-type R-count R-accelerator R-image-uri", "R", role)
	}
	p := l.Parse(g)
	f := p.Flags
	root := cmp.Or(gcloud.Config(l, f), source.NewMap(l.At))
	input := cmp.Or(root.Get("trainingInput"), source.NewMap(l.At)).With("scaleTier", upper(f.Get("scale-tier")))
	input = command.Overlay(input, f, `region=region jobDir=job-dir pythonModule=module-name runtimeVersion=runtime-version
		serviceAccount=service-account`).With("args", command.Nodes(p.Words["--"]))
	for _, role := range slices.Sorted(maps.Keys(roles)) {
		key := roles[role]
		pairs := fmt.Sprintf("%[1]sType=%[2]s-machine-type %[1]sCount=%[2]s-count %[1]sConfig.imageUri=%[2]s-image-uri", key, role)
		accelerator := gcloud.Dict(p, role+"-accelerator")
		input = command.Overlay(input, f, pairs).
			With(key+"Config.acceleratorConfig.type", upper(accelerator.Get("type"))).
			With(key+"Config.acceleratorConfig.count", accelerator.Get("count"))
	}
	root = root.With("trainingInput", input).With("labels", gcloud.Dict(p, "labels"))
	if len(p.Positional) > 0 {
		root = root.With("jobId", p.Positional[0].Node())
	}
	return gcloud.Sends(l, read(l.Reader, l.Request(root)), f, "region")
}

// upper turns a flag's basic-gpu into the API's BASIC_GPU.
func upper(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	return source.Text(strings.ToUpper(strings.ReplaceAll(n.Text, "-", "_")), n.At)
}
