package batch

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	nic := j.Native.Get("allocationPolicy", "network", "networkInterfaces").First()
	v.Network(nic.Get("network"), nic.Get("subnetwork"))
	task := j.Native.Get("taskGroups").First().Get("taskSpec")
	v.Timeout(task.Get("maxRunDuration"), e)
	e.Env = v.Pairs(task.Get("environment", "variables"), task.Get("environments"))
	e.Secrets = v.Pairs(task.Get("environment", "secretVariables"))
	convertRunnables(v, task.Get("runnables").List(), e)
	e.Run = strings.NewReplacer("BATCH_TASK_INDEX", job.TaskIndexVariable, "BATCH_TASK_COUNT", job.TaskCountVariable).Replace(e.Run)
}

// convertRunnables joins scripts, or takes one container. A job has one image, so a mix keeps only the first container.
func convertRunnables(v *convert.Converter, all []*source.Node, e *convert.Entry) {
	if i := slices.IndexFunc(all, func(n *source.Node) bool { return n.Has("container") }); i >= 0 {
		container := all[i].Get("container")
		maps.Copy(e.Env, v.Pairs(all[i].Get("environment", "variables")))
		v.Container(source.NewMap(container.Span()).With("command", container.Get("entrypoint")).With("args", container.Get("commands")), e)
		return
	}
	var scripts []string
	for _, n := range all {
		if !n.Has("background", "alwaysRun", "ignoreExitStatus") {
			scripts = append(scripts, v.Text(cmp.Or(n.Get("script", "text"), n.Get("script", "path"))))
		}
	}
	e.Run = strings.Join(scripts, "\n")
}
