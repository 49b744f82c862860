package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

func accessRules() []check.Rule {
	return []check.Rule{{
		ID: "quota/spot", Summary: "Spot VMs are assumed to draw on standard quota",
		Detail: "They do until a project asks for preemptible quota, and never after. A preemptible limit of 0 does not say which is the case.",
		Group:  spotGuess,
	}, {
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
	}}
}

func spotGuess(p *check.Pass) {
	for _, line := range p.Quotas(catalog.Cloud, quota.Fits, quota.Narrow, quota.Waits, quota.MayWait) {
		for _, use := range line.Uses {
			if use.Guess != "" {
				f := p.Report(check.Note, use.Offering.Request.Mode.At,
					"%s, so this counts on %s; that is a guess, and wrong if the project has ever asked for preemptible quota", use.Guess, line.Metric)
				f.Job = use.Job().Name
			}
		}
	}
}

func uncheckedQuota(p *check.Pass, first *job.Job) {
	apis := requirementOf(first).apis
	command := "gcloud beta quotas info list --service=" + apis[len(apis)-1] + " --format=json"
	if p.Ignores(check.QuotaLimitRule) {
		p.NotChecked("quota", "all of it, as %s is ignored", check.QuotaLimitRule)
		return
	}
	if !projectOf(p).HasQuotas() {
		p.NotChecked("quota", "no quotas are known; run `gonogo account pull`, or pass --account with the output of `%s`", command)
		return
	}
	var regions []string
	unknown := map[string][]string{}
	for _, line := range p.Quotas(catalog.Cloud, quota.Unknown) {
		if line.Metric.Name == "" {
			p.NotChecked("quota", "that for %ss on %s, which has no name in the catalog", line.Uses[0].Resource, line.Uses[0].Offering.Machine.Name)
			continue
		}
		region := line.Uses[0].Offering.Region.Name
		if unknown[region] == nil {
			regions = append(regions, region)
		}
		unknown[region] = append(unknown[region], strings.TrimPrefix(line.Metric.String(), catalog.VertexMetricPrefix))
	}
	for _, region := range regions {
		p.NotChecked("quota", "%s for %s, which the account does not hold; add the output of `%s`", prose.And(unknown[region]), region, command)
	}
	for a := range p.Alternatives(catalog.Cloud) {
		if _, isPlaced := p.Chosen(a.Pool); !isPlaced {
			p.NotChecked("quota", "that of %s, whose machine is not settled", a.Job.Name)
		}
	}
}

// requirement is what a caller needs to submit a job to a service.
type requirement struct {
	apis             []string
	permission, role string
}

// Entry returns the APIs that an engine needs, and the permission that submits a job, with a role that has it.
func Entry(engine job.Support) (apis []string, permission, role string) {
	need := requirementOf(&job.Job{Supports: engine, Service: engine.Service})
	return need.apis, need.permission, need.role
}

// Permissions returns all that the rules ask about.
func Permissions() []string {
	return strings.Fields(`batch.jobs.create aiplatform.customJobs.create aiplatform.hyperparameterTuningJobs.create dataflow.jobs.create
		compute.instances.create iam.serviceAccounts.actAs logging.logEntries.list storage.buckets.create cloudquotas.quotas.update`)
}

func requirementOf(j *job.Job) requirement {
	const compute = "compute.googleapis.com"
	switch {
	case j.Service == catalog.Batch:
		return requirement{[]string{"batch.googleapis.com", compute}, "batch.jobs.create", "roles/batch.jobsEditor"}
	case j.Service == catalog.Vertex && j.Tasks.Given() && j.Pools[0].Options[0].Naming == catalog.VertexName:
		return requirement{[]string{"aiplatform.googleapis.com"}, "aiplatform.hyperparameterTuningJobs.create", "roles/aiplatform.user"}
	case j.Service == catalog.Vertex:
		return requirement{[]string{"aiplatform.googleapis.com"}, "aiplatform.customJobs.create", "roles/aiplatform.user"}
	case j.Service == catalog.MLEngine:
		return requirement{[]string{"ml.googleapis.com"}, "ml.jobs.create", "roles/ml.developer"}
	case j.Supports.Pipelines:
		return requirement{[]string{"dataflow.googleapis.com", compute}, "dataflow.jobs.create", "roles/dataflow.developer"}
	}
	return requirement{[]string{compute}, "compute.instances.create", "roles/compute.instanceAdmin.v1"}
}

// projectOf returns what is known of the group's project. An account file about another says nothing of it.
func projectOf(p *check.Pass) *gcpaccount.Project {
	if held := gcpaccount.In(p.Accounts); held.Is(p.Group.Project.Or("")) {
		return held
	}
	return &gcpaccount.Project{}
}

func projectName(p *check.Pass) string { return p.Group.Project.Or(projectOf(p).ID.Or("PROJECT")) }

func disabledAPI(p *check.Pass, j *job.Job) {
	may, must := usesProject(p, j)
	enabled := projectOf(p).APIs
	if !may || !enabled.Known() {
		return
	}
	isEnabled := func(api string) bool {
		return slices.Contains(enabled.V, api) || slices.Contains(enabled.V, strings.TrimSuffix(api, ".googleapis.com"))
	}
	const logging = "logging.googleapis.com"
	if missing := slices.DeleteFunc(requirementOf(j).apis, isEnabled); len(missing) > 0 {
		p.Report(check.ErrorIf(must), j.At, "the project has not enabled %s, so %s refuses the job",
			prose.And(missing), catalog.Title(j.Service)).
			WithRemedy("gcloud services enable %s --project %s", strings.Join(missing, " "), projectName(p))
	} else if j.Service == catalog.Batch && !isEnabled(logging) {
		p.Report(check.Note, j.At, "the project has not enabled %s, so Batch cannot keep the job's logs there", logging).
			WithRemedy("gcloud services enable %s --project %s", logging, projectName(p))
	}
}

func noBilling(p *check.Pass, j *job.Job) {
	if may, must := usesProject(p, j); may && !projectOf(p).Billing.Or(true) {
		p.Report(check.ErrorIf(must), j.At, "billing is off for the project, so %s refuses the job", catalog.Title(j.Service)).
			WithRemedy("gcloud billing projects link %s --billing-account ACCOUNT", projectName(p))
	}
}

func missingPermission(p *check.Pass, j *job.Job) {
	const actAs = "iam.serviceAccounts.actAs"
	may, must := usesProject(p, j)
	held, need := projectOf(p).Permissions, requirementOf(j)
	if !may || !held.Known() {
		return
	}
	if !slices.Contains(held.V, need.permission) {
		p.Report(check.ErrorIf(must), j.At, "the caller lacks %s, so %s refuses the job", need.permission, catalog.Title(j.Service)).
			WithRemedy("ask an owner of %s for %s", projectName(p), need.role)
	}
	runsAs := p.Group.ServiceAccount
	if (runsAs.Given() || j.Service != catalog.Vertex && j.Service != catalog.MLEngine) && !slices.Contains(held.V, actAs) {
		name := runsAs.Or("the default Compute Engine service account")
		p.Warn(runsAs.At.Or(j.At), "the caller lacks %s on the project, so the job is refused unless it is granted on %s itself", actAs, name).
			WithRemedy("ask for roles/iam.serviceAccountUser on %s", name)
	}
}

func otherProject(p *check.Pass) {
	if held := gcpaccount.In(p.Accounts); !held.Is(p.Group.Project.Or("")) {
		p.Warn(p.Group.Project.At.Or(p.Group.Jobs[0].At),
			"the job is for project %s and the account file is about %s, so the account was not used", p.Group.Project.V, held.ID.V).
			WithRemedy("give the account file of %s", p.Group.Project.V)
	}
}

func uncheckedAccess(p *check.Pass) {
	project := projectOf(p)
	isKnown := map[string]bool{"apis": project.APIs.Known(), "billing": project.Billing.Known(), "permissions": project.Permissions.Known()}
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(isKnown)), func(part string) bool { return isKnown[part] })
	if len(missing) > 0 {
		p.NotChecked("access", "the project's %s; `gonogo account pull` reads them", prose.And(missing))
	}
}
