package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
)

func accessRules() []Rule {
	return []Rule{{
		ID: "access/secret", Summary: "a secret's variable is not in the environment",
		Detail: "It is a warning in a check, which may run in another shell, and an error at launch.",
		Job:    missingSecret,
	}}
}

func missingSecret(p *Pass, j *job.Job) {
	for _, secret := range j.Secrets {
		if variable, ok := strings.CutPrefix(secret.Value, job.SecretFromEnv); ok && !p.HasEnv(variable) {
			p.Report(ErrorIf(p.Launching), secret.At, "the secret %s comes from $%s, which is not set", secret.Name, variable).WithRemedy("export %s before the launch", variable)
		}
	}
}

// notHonoured finds the fields of a file that its engine would have to drop.
func notHonoured(p *Pass, j *job.Job) {
	if j.Template.Given() && j.Engine != job.Dataflow {
		p.Fail(j.Template.At, "only Dataflow runs a template").WithRemedy("set engine: dataflow, or give the job a command")
	}
	notHonouredLocally(p, j)
	notHonouredOnCluster(p, j)
	if !slices.Contains([]job.Engine{job.Batch, job.Vertex, job.Dataflow}, j.Engine) {
		return
	}
	if !p.Group.Traits.Own {
		return
	}
	for _, secret := range j.Secrets {
		if strings.HasPrefix(secret.Value, "k8s:") || j.Engine == job.Dataflow && (j.Template.Given() || !strings.HasPrefix(secret.Value, job.SecretFromEnv)) {
			p.Fail(secret.At, "%s cannot give a task this kind of secret", p.Service(j)).WithRemedy("use env:NAME, or on Batch and Vertex AI a version in Secret Manager")
		}
	}
	if hasFiles := len(j.Inputs)+len(j.Outputs) > 0; !j.Script.Given() && j.Engine != job.Dataflow && j.Image.Given() && (hasFiles || j.TaskCount() > 1 || len(j.Secrets) > 0 && j.Engine == job.Vertex) {
		p.Fail(j.Image.At, "an image's own entry point runs without gonogo's launcher, which tasks, inputs, outputs and secrets need on a cloud").WithRemedy("write its command under run")
	}
	if g := p.Group; j.Engine == job.Vertex && j == g.Jobs[0] && (g.Subnetwork.Given() || !g.PublicIP.Or(true)) {
		p.Warn(g.Subnetwork.At.Or(g.PublicIP.At), "Vertex AI's machines are in Google's own network, where subnetwork and public_ip have no effect").WithRemedy("peer a network, and name it under network")
	}
	if mode := j.Pools[0].Options[0].Mode; j.Engine == job.Dataflow && (mode.V == job.Spot || mode.V == job.FlexStart) {
		p.Fail(mode.At, "Dataflow has no %s workers, so the run is refused", mode.V).
			WithRemedy("leave this out; --flexrs_goal=COST_OPTIMIZED in the command is Dataflow's own discount")
	} else if mode.V == job.Reservation && (p.Launching || j.Engine == job.Dataflow) {
		p.Warn(mode.At, "gonogo asks %s for ordinary machines here, which use a matching open reservation if there is one", p.Service(j)).WithRemedy("use the service's own request or options for more")
	}
}
