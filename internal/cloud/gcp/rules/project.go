package rules

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// projectRules test a job against what is known of its project.
func projectRules() []check.Rule {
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
	}, {
		ID: "access/policy", Summary: "a policy of the organisation forbids the job's machines",
		Detail: "It may forbid external addresses, Batch's boot images or a location. A job that may go to several regions is placed in those that are allowed.",
		Job:    forbiddenByPolicy,
	}, {
		ID: "access/unknown-account", Summary: "the project has no such service account, or it is disabled",
		Detail: "Only an account of the job's own project is checked.",
		Group:  unknownServiceAccount,
	}, {
		ID: "network/subnet", Summary: "the region has no subnet for the job, or one that cannot reach Google",
		Detail: "A job that names no network needs the one called default. A machine without an external address needs Private Google Access or Cloud NAT.",
		Job:    subnets,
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
	apis, _, _ := requirements(first)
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
		regions = prose.Add(regions, region)
		unknown[region] = append(unknown[region], strings.TrimPrefix(line.Metric.String(), catalog.VertexMetricPrefix))
	}
	for _, region := range regions {
		p.NotChecked("quota", "%s for %s, which the account does not hold; add the output of `%s`", prose.And(unknown[region]), region, command)
	}
	for _, a := range p.Alternatives(catalog.Cloud) {
		if _, isPlaced := p.Chosen(a.Pool); !isPlaced {
			p.NotChecked("quota", "that of %s, whose machine is not settled", a.Job.Name)
		}
	}
}

// Entry returns the APIs that an engine needs, and the permission that submits a job, with a role that has it.
func Entry(engine job.Support) (apis []string, permission, role string) {
	return requirements(&job.Job{Supports: engine, Service: engine.Service})
}

// Permissions returns all that the rules ask about.
func Permissions() []string {
	return strings.Fields(`batch.jobs.create aiplatform.customJobs.create aiplatform.hyperparameterTuningJobs.create dataflow.jobs.create
		compute.instances.create iam.serviceAccounts.actAs logging.logEntries.list storage.buckets.create cloudquotas.quotas.update`)
}

// requirements returns what a caller needs to submit a job to its service.
func requirements(j *job.Job) (apis []string, permission, role string) {
	const compute = "compute.googleapis.com"
	switch {
	case j.Service == catalog.Batch:
		return []string{"batch.googleapis.com", compute}, "batch.jobs.create", "roles/batch.jobsEditor"
	case j.Service == catalog.Vertex && j.Tasks.Given() && j.Pools[0].Options[0].Naming == catalog.VertexName:
		return []string{"aiplatform.googleapis.com"}, "aiplatform.hyperparameterTuningJobs.create", "roles/aiplatform.user"
	case j.Service == catalog.Vertex:
		return []string{"aiplatform.googleapis.com"}, "aiplatform.customJobs.create", "roles/aiplatform.user"
	case j.Service == catalog.MLEngine:
		return []string{"ml.googleapis.com"}, "ml.jobs.create", "roles/ml.developer"
	case j.Supports.Pipelines:
		return []string{"dataflow.googleapis.com", compute}, "dataflow.jobs.create", "roles/dataflow.developer"
	}
	return []string{compute}, "compute.instances.create", "roles/compute.instanceAdmin.v1"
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
	needed, _, _ := requirements(j)
	if missing := slices.DeleteFunc(needed, isEnabled); len(missing) > 0 {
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
	held := projectOf(p).Permissions
	if !may || !held.Known() {
		return
	}
	if _, permission, role := requirements(j); !slices.Contains(held.V, permission) {
		p.Report(check.ErrorIf(must), j.At, "the caller lacks %s, so %s refuses the job", permission, catalog.Title(j.Service)).
			WithRemedy("ask an owner of %s for %s", projectName(p), role)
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

// subnetName is the job's own, or else that of its network.
func subnetName(g *job.Group) string {
	return path.Base(cmp.Or(g.Subnetwork.V, g.Network.V, "default"))
}

// subnetIn returns the one that a job would use in a region, or nil. That is not known for a Shared VPC, or for another tool's request.
func subnetIn(p *check.Pass, j *job.Job, region *offering.Region) (found *gcpaccount.Subnet, known bool) {
	g, all := p.Group, projectOf(p).Subnets
	foreign := func(v job.Value[string]) bool {
		return v.Origin == job.Unknown || strings.Contains(v.V, "projects/") && !strings.Contains(v.V, "projects/"+projectName(p)+"/")
	}
	if !all.Known() || j.Supports.Service != catalog.Batch || !g.Traits.Portable || foreign(g.Network) || foreign(g.Subnetwork) {
		return nil, false
	}
	if i := slices.IndexFunc(all.V, func(s gcpaccount.Subnet) bool { return s.Region == region.Name && s.Name == subnetName(g) }); i >= 0 {
		return &all.V[i], true
	}
	return nil, true
}

// narrow keeps a request that may go to several regions within those that its project allows, and if it names none, with its buckets.
// It changes nothing where no region would be left, so that a rule can say why.
func narrow(p *check.Pass, r *offering.Request) {
	var buckets []account.BucketInfo // those of the whole group that a live check has found
	if len(r.Named) == 0 && p.Live != nil {
		for _, j := range p.Group.Jobs {
			for _, v := range bucketsOf(p.Group, j) {
				buckets = append(buckets, p.Live.Buckets[v.Value].Value)
			}
		}
		buckets = slices.DeleteFunc(buckets, func(b account.BucketInfo) bool { return !b.Exists })
	}
	project := projectOf(p)
	if len(r.Named) == 1 || len(buckets) == 0 && len(project.Policies) == 0 && !project.Subnets.Known() {
		return
	}
	all := r.Named
	if len(all) == 0 {
		for _, region := range r.Catalog.Regions() {
			all = append(all, job.Imply(region.Name, r.Job.At, "where its buckets are and its project allows"))
		}
	}
	isBarred := func(name job.Value[string]) bool {
		region, _ := r.Catalog.Locate(name.V)
		if region == nil {
			return false
		}
		subnet, isKnown := subnetIn(p, r.Job, region)
		isFar := func(b account.BucketInfo) bool { return !b.Holds(region) }
		return isKnown && subnet == nil || project.ForbidsRegion(region) || slices.ContainsFunc(buckets, isFar)
	}
	kept := slices.DeleteFunc(slices.Clone(all), isBarred)
	// Buckets in several locations leave the choice to the first, which is an input's if there is one.
	for len(kept) == 0 && len(buckets) > 0 {
		buckets = buckets[:len(buckets)-1]
		kept = slices.DeleteFunc(slices.Clone(all), isBarred)
	}
	if len(kept) > 0 && len(kept) < len(all) {
		r.Narrow(kept)
	}
}

func forbiddenByPolicy(p *check.Pass, j *job.Job) {
	may, must := usesProject(p, j)
	if !may {
		return
	}
	project, severity, publicIP := projectOf(p), check.ErrorIf(must), p.Group.PublicIP
	hasAddress := j.Supports.Service != catalog.Vertex && publicIP.Or(!publicIP.Given()) && !j.Pools[0].Options[0].Elsewhere.Given()
	// An allowed address is one machine's, by a name that only a request to Compute Engine itself can give.
	namesItsVM := j.Supports.Service == catalog.Compute && !j.Supports.Pipelines
	if hasAddress && project.Policies[gcpaccount.ExternalIPPolicy].Forbids(func(string) (bool, bool) { return false, !namesItsVM }) {
		p.Report(severity, publicIP.At.Or(j.At),
			"the policy %s forbids external addresses, and the job's machines would have them", gcpaccount.ExternalIPPolicy).
			WithRemedy("turn them off (public_ip: false in a job file), on a subnet with Private Google Access")
	}
	ownImages := findAll(j, p.Group.Traits.Paths.BootImages)
	isBatchImage := func(v string) (covers, known bool) {
		return v == "projects/batch-custom-image", strings.HasPrefix(v, "projects/")
	}
	if j.Supports.Service == catalog.Batch && len(ownImages) == 0 && project.Policies[gcpaccount.TrustedImagesPolicy].Forbids(isBatchImage) {
		p.Report(severity, j.At, "the policy %s does not allow Batch's boot images", gcpaccount.TrustedImagesPolicy).
			WithRemedy("ask its admin to allow projects/batch-custom-image")
	}
	if region, at := chosenRegion(p, j); region != nil && project.ForbidsRegion(region) {
		p.Report(severity, at.Or(j.At), "the policy %s forbids %s", gcpaccount.LocationsPolicy, region.Name).
			WithRemedy("choose a region that it allows; `gonogo account show` lists them")
	}
}

func unknownServiceAccount(p *check.Pass) {
	named, known := p.Group.ServiceAccount, projectOf(p).ServiceAccounts
	isInProject := strings.HasSuffix(named.V, "@"+projectName(p)+".iam.gserviceaccount.com")
	if named.Known() && known.Known() && isInProject && !slices.Contains(known.V, named.V) {
		p.Fail(named.At, "the project has no service account %s, or it is disabled", named.V).
			WithRemedy("%s", cmp.Or(suggest.Hint(named.V, known.V), "create it, or name another"))
	}
}

func subnets(p *check.Pass, j *job.Job) {
	choice, placed := chosen(p, j)
	if !placed {
		return
	}
	g := p.Group
	switch found, known := subnetIn(p, j, choice.Region); {
	case !known:
	case found == nil:
		p.Fail(g.Subnetwork.At.Or(g.Network.At, j.At), "the project has no subnet called %s in %s, so no machine can be created",
			subnetName(g), choice.Region.Name).
			WithRemedy("name one under subnetwork; `gonogo account show` lists them")
	case !g.PublicIP.Or(true) && !found.PrivateAccess:
		p.Warn(g.PublicIP.At, "the subnet %s has no Private Google Access, so without Cloud NAT the machines never reach Batch", found.Name).
			WithRemedy("gcloud compute networks subnets update %s --region %s --project %s --enable-private-ip-google-access",
				found.Name, choice.Region.Name, projectName(p))
	}
}
