package k8s

import (
	"strings"

	"github.com/robfig/cron/v3"

	"github.com/gonogo-run/gonogo/internal/field"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

// checkSchedule tests a CronJob's schedule with the parser that the API server uses.
func checkSchedule(r *field.Reader, spec *source.Node, mayBePatch bool) {
	const remedy = `write minute, hour, day of month, month and day of week, as in "0 3 * * *"`
	switch schedule := r.Name(spec, "schedule"); {
	case !schedule.Given() && spec != nil && !mayBePatch:
		r.Fail(job.MissingField, spec.At, "a CronJob without a schedule is refused", remedy)
	case !schedule.Known():
	case job.IsVariableName(schedule.V) && schedule.V == strings.ToUpper(schedule.V):
		r.Doubt(job.Placeholder, schedule.At, "schedule is a placeholder, so it was not checked", remedy)
	case strings.Contains(schedule.V, "TZ="):
		r.Doubt(job.BadValue, schedule.At,
			"since Kubernetes 1.29, a new CronJob with a time zone in its schedule is refused", "move it to timeZone")
	default:
		if _, err := cron.ParseStandard(schedule.V); err != nil {
			r.Fail(job.BadValue, schedule.At, "this is no schedule ("+err.Error()+"), so the CronJob is refused", remedy)
		}
	}
}
