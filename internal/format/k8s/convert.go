package k8s

import (
	"strconv"
	"strings"

	"github.com/gonogo-run/gonogo/internal/convert"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func convertWork(v *convert.Converter, j *job.Job, e *convert.Entry) {
	spec := j.Native.Get("spec")
	pod := j.Pools[0].Pod.Template.Get("spec")
	v.Container(pod.Get("containers").First(), e)
	e.Run = strings.ReplaceAll(e.Run, "JOB_COMPLETION_INDEX", job.TaskIndexVariable)
	e.Retries, _ = strconv.Atoi(v.Text(spec.Get("backoffLimitPerIndex")))
	seconds := pod.Get("activeDeadlineSeconds")
	// The Job's own deadline spans all its pods, and so is a task's only where there is one.
	if seconds == nil && j.TaskCount() == 1 {
		seconds = spec.Get("activeDeadlineSeconds")
	}
	if seconds != nil {
		v.Timeout(source.Text(seconds.Text+"s", seconds.At), e)
	}
	if len(e.Resources.Accelerator) > 0 {
		for _, amounts := range pod.Find("containers.resources.*") {
			v.Text(amounts.Get(nvidiaGPU))
		}
	}
}
