package check

import (
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
)

func accessRules() []Rule {
	return []Rule{{
		ID: "access/api", Summary: "an API that the job needs is not enabled",
		Detail: "The account's apis list is taken as complete. Batch needs Compute Engine's API too, and Cloud Logging's for its logs.",
		Job:    disabledAPI,
	}, {
		ID: "access/billing", Summary: "the project has no billing account",
		Detail: "No machine can be created without one.",
		Job:    noBilling,
	}, {
		ID: "access/permission", Summary: "the caller lacks a permission",
		Detail: "The account's permissions list is taken as complete. The right to act as a service account can be granted on that account alone, so its absence is a warning.",
		Job:    missingPermission,
	}, {
		ID: "access/project", Summary: "the account file is about another project",
		Detail: "Its quotas, APIs and permissions say nothing about the job's project, so they are not used.",
		Group:  otherProject,
	}, {
		ID: "access/secret", Summary: "a secret's variable is not in the environment",
		Detail: "It is a warning in a check, which may run in another shell, and an error at launch.",
		Job:    missingSecret,
	}}
}

// entry is what a caller needs to submit a job to a service.
type entry struct {
	apis             []string
	permission, role string
}

// Entry returns the APIs that an engine needs, and the permission that submits a job, with a role that has it.
func Entry(e job.Engine) (apis []string, permission, role string) {
	j := &job.Job{}
	j.SetEngine(e)
	need := entryTo(j)
	return need.apis, need.permission, need.role
}

// Permissions returns all that the rules ask about.
func Permissions() []string {
	return strings.Fields(`batch.jobs.create aiplatform.customJobs.create aiplatform.hyperparameterTuningJobs.create dataflow.jobs.create
		compute.instances.create iam.serviceAccounts.actAs logging.logEntries.list storage.buckets.create cloudquotas.quotas.update`)
}

func entryTo(j *job.Job) entry {
	const compute = "compute.googleapis.com"
	switch {
	case j.Service == catalog.Batch:
		return entry{[]string{"batch.googleapis.com", compute}, "batch.jobs.create", "roles/batch.jobsEditor"}
	case j.Service == catalog.Vertex && j.Tasks.Given() && j.Pools[0].Options[0].Naming == catalog.VertexName:
		return entry{[]string{"aiplatform.googleapis.com"}, "aiplatform.hyperparameterTuningJobs.create", "roles/aiplatform.user"}
	case j.Service == catalog.Vertex:
		return entry{[]string{"aiplatform.googleapis.com"}, "aiplatform.customJobs.create", "roles/aiplatform.user"}
	case j.Service == catalog.MLEngine:
		return entry{[]string{"ml.googleapis.com"}, "ml.jobs.create", "roles/ml.developer"}
	case j.Engine == job.Dataflow:
		return entry{[]string{"dataflow.googleapis.com", compute}, "dataflow.jobs.create", "roles/dataflow.developer"}
	}
	return entry{[]string{compute}, "compute.instances.create", "roles/compute.instanceAdmin.v1"}
}

func (p *Pass) projectName() string { return p.Group.Project.Or(p.Account.Project.Or("PROJECT")) }

func disabledAPI(p *Pass, j *job.Job) {
	may, must := p.usesGoogleCloud(j)
	enabled := p.Account.APIs
	if !may || !enabled.Known() {
		return
	}
	isEnabled := func(api string) bool {
		return slices.Contains(enabled.V, api) || slices.Contains(enabled.V, strings.TrimSuffix(api, ".googleapis.com"))
	}
	const logging = "logging.googleapis.com"
	if missing := slices.DeleteFunc(entryTo(j).apis, isEnabled); len(missing) > 0 {
		p.Report(ErrorIf(must), j.At, "the project has not enabled %s, so %s refuses the job", prose.And(missing), catalog.Title(j.Service)).
			WithRemedy("gcloud services enable %s --project %s", strings.Join(missing, " "), p.projectName())
	} else if j.Service == catalog.Batch && !isEnabled(logging) {
		p.Report(Note, j.At, "the project has not enabled %s, so Batch cannot keep the job's logs there", logging).
			WithRemedy("gcloud services enable %s --project %s", logging, p.projectName())
	}
}

func noBilling(p *Pass, j *job.Job) {
	if may, must := p.usesGoogleCloud(j); may && !p.Account.Billing.Or(true) {
		p.Report(ErrorIf(must), j.At, "billing is off for the project, so %s refuses the job", catalog.Title(j.Service)).
			WithRemedy("gcloud billing projects link %s --billing-account ACCOUNT", p.projectName())
	}
}

func missingPermission(p *Pass, j *job.Job) {
	const actAs = "iam.serviceAccounts.actAs"
	may, must := p.usesGoogleCloud(j)
	held, need := p.Account.Permissions, entryTo(j)
	if !may || !held.Known() {
		return
	}
	if !slices.Contains(held.V, need.permission) {
		p.Report(ErrorIf(must), j.At, "the caller lacks %s, so %s refuses the job", need.permission, catalog.Title(j.Service)).
			WithRemedy("ask an owner of %s for %s", p.projectName(), need.role)
	}
	runsAs := p.Group.ServiceAccount
	if (runsAs.Given() || j.Service != catalog.Vertex && j.Service != catalog.MLEngine) && !slices.Contains(held.V, actAs) {
		name := runsAs.Or("the default Compute Engine service account")
		p.Warn(runsAs.At.Or(j.At), "the caller lacks %s on the project, so the job is refused unless it is granted on %s itself", actAs, name).
			WithRemedy("ask for roles/iam.serviceAccountUser on %s", name)
	}
}

func otherProject(p *Pass) {
	if p.foreignProject != "" {
		p.Warn(p.Group.Project.At.Or(p.Group.Jobs[0].At), "the job is for project %s and the account file is about %s, so the account was not used", p.Group.Project.V, p.foreignProject).
			WithRemedy("give the account file of %s", p.Group.Project.V)
	}
}

func missingSecret(p *Pass, j *job.Job) {
	for _, secret := range j.Secrets {
		if variable, ok := strings.CutPrefix(secret.Value, job.SecretFromEnv); ok && !p.HasEnv(variable) {
			p.Report(ErrorIf(p.Launching), secret.At, "the secret %s comes from $%s, which is not set", secret.Name, variable).WithRemedy("export %s before the launch", variable)
		}
	}
}
