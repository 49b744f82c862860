package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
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
	if p.Group.Format == job.SkyPilotFormat && p.Launching {
		p.skyPilotOnCloud(j)
	}
	if p.Group.Format != job.GonogoFormat {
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

func (p *Pass) skyPilotOnCloud(j *job.Job) {
	for _, n := range p.in(j, job.SkyPilotFormat, "service pool volumes volume_mounts managed_secrets workdir.url resources.volumes") {
		p.Fail(n.At, "this needs SkyPilot's own server, and Batch has nothing like it").WithRemedy("launch the task with sky, or take this out")
	}
	for _, n := range p.in(j, job.SkyPilotFormat, "resources.ports resources.autostop resources.job_recovery resources.disk_tier resources.network_tier config event_callback") {
		p.Warn(n.At, "this has no effect on Batch, which opens no ports, ends its machines with the task and starts a pre-empted one again").WithRemedy("launch the task with sky if it matters")
	}
	for _, n := range p.in(j, job.SkyPilotFormat, "resources.image_id") {
		if !j.Image.Given() {
			p.Fail(n.At, "Batch boots its own image, so the task would not find what this one has").WithRemedy("name a container, as docker:IMAGE")
		}
	}
	for _, n := range p.in(j, job.SkyPilotFormat, "file_mounts.* file_mounts.*.source") {
		if n.Is(source.List) || job.IsURL(n.String()) && !strings.HasPrefix(n.Text, "gs://") || !slices.Contains([]string{"", "gcs"}, strings.ToLower(n.Get("store").String())) {
			p.Fail(n.At, "only a local path or a Cloud Storage bucket can be mounted on Batch").WithRemedy("copy the data to a bucket, or in setup")
		}
	}
}
