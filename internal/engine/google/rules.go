package google

import (
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/job"
)

// NotHonoured finds what a job file asks for, and gonogo cannot ask of a service that runs its tasks.
// secretsNeedLauncher is for one that does not put secrets into variables itself.
func NotHonoured(p *check.Pass, j *job.Job, secretsNeedLauncher bool) {
	if !p.Group.Traits.Own {
		return
	}
	needsLauncher := len(j.Inputs)+len(j.Outputs) > 0 || j.TaskCount() > 1 || len(j.Secrets) > 0 && secretsNeedLauncher
	if needsLauncher && !j.Script.Given() && j.Image.Given() {
		p.Fail(j.Image.At, "an image's own entry point runs without gonogo's launcher, which tasks, inputs, outputs and secrets need on a cloud").
			WithRemedy("write its command under run")
	}
	if p.Launching {
		NoReservation(p, j)
	}
}

// NoReservation warns that a job which asks for a reservation is sent without one.
func NoReservation(p *check.Pass, j *job.Job) {
	if mode := j.Pools[0].Options[0].Mode; mode.V == job.Reservation {
		p.Warn(mode.At, "gonogo asks %s for ordinary machines here, which use a matching open reservation if there is one", j.Supports.Title).
			WithRemedy("use the service's own request or options for more")
	}
}
