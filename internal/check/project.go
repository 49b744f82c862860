package check

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

// staleCatalog is the age at which a catalog draws a note.
const staleCatalog = 90 * 24 * time.Hour

func projectRules() []Rule {
	return []Rule{{
		ID: "access/policy", Summary: "a policy of the organisation forbids the job's machines",
		Detail: "It may forbid external addresses, Batch's boot images or a location. A job that may go to several regions is placed in those that are allowed.",
		Job:    forbiddenByPolicy,
	}, {
		ID: "access/unknown-account", Summary: "the project has no such service account, or it is disabled",
		Detail: "Only an account of the job's own project is judged.",
		Group:  unknownServiceAccount,
	}, {
		ID: "network/subnet", Summary: "the region has no subnet for the job, or one that cannot reach Google",
		Detail: "A job that names no network needs the one called default. A machine without an external address needs Private Google Access or Cloud NAT.",
		Job:    subnets,
	}, {
		ID: "cost/old-catalog", Summary: "the catalog is more than 90 days old",
		Detail: "Prices and zones change. `gonogo catalog refresh` reads them anew.",
		Group:  oldCatalog,
	}}
}

// subnetsIn returns those that a job could use in a region, and false if that is not known, as for a Shared VPC or another tool's request.
func (p *Pass) subnetsIn(j *job.Job, region *offering.Region) (found []account.Subnet, known bool) {
	g := p.Group
	foreign := func(v job.Value[string]) bool {
		return v.Origin == job.Unknown || strings.Contains(v.V, "projects/") && !strings.Contains(v.V, "projects/"+p.projectName()+"/")
	}
	if !p.Account.Subnets.Known() || j.Engine != job.Batch || g.Format != job.GonogoFormat && g.Format != job.SkyPilotFormat || foreign(g.Network) || foreign(g.Subnetwork) {
		return nil, false
	}
	name := path.Base(cmp.Or(g.Subnetwork.V, g.Network.V, "default"))
	return slices.DeleteFunc(slices.Clone(p.Account.Subnets.V), func(s account.Subnet) bool { return s.Region != region.Name || s.Name != name }), true
}

// barred returns the rule that keeps a job out of a region, or "".
func (p *Pass) barred(j *job.Job, region *offering.Region) string {
	if found, known := p.subnetsIn(j, region); known && len(found) == 0 {
		return "network/subnet"
	}
	if p.Account.ForbidsRegion(region) {
		return "access/policy"
	}
	return ""
}

func forbiddenByPolicy(p *Pass, j *job.Job) {
	may, must := p.usesGoogleCloud(j)
	if !may {
		return
	}
	policies := p.Account.Policies
	// An allowed address is one machine's, by a name that no job's machine will have.
	if j.Engine != job.Vertex && p.Group.PublicIP.Origin != job.Unknown && p.Group.PublicIP.Or(true) && !j.Pools[0].Options[0].Elsewhere.Given() &&
		policies[account.ExternalIPPolicy].Forbids(func(string) (bool, bool) { return false, j.Engine != job.Compute }) {
		p.Report(ErrorIf(must), p.Group.PublicIP.At.Or(j.At), "the policy %s forbids external addresses, and the job's machines would have them", account.ExternalIPPolicy).
			WithRemedy("turn them off (public_ip: false in a job file), on a subnet with Private Google Access")
	}
	ownImage := len(p.in(j, job.BatchFormat, batchPolicy+".bootDisk.image allocationPolicy.instances.instanceTemplate")) > 0
	if j.Engine == job.Batch && !ownImage && policies[account.TrustedImagesPolicy].Forbids(func(v string) (bool, bool) {
		return v == "projects/batch-custom-image", strings.HasPrefix(v, "projects/")
	}) {
		p.Report(ErrorIf(must), j.At, "the policy %s does not allow Batch's boot images", account.TrustedImagesPolicy).WithRemedy("ask its admin to allow projects/batch-custom-image")
	}
	if region, at := p.chosenRegion(j); region != nil && p.Account.ForbidsRegion(region) {
		p.Report(ErrorIf(must), at.Or(j.At), "the policy %s forbids %s", account.LocationsPolicy, region.Name).WithRemedy("choose a region that it allows; `gonogo account show` lists them")
	}
}

func unknownServiceAccount(p *Pass) {
	named, known := p.Group.ServiceAccount, p.Account.ServiceAccounts
	if named.Known() && known.Known() && strings.HasSuffix(named.V, "@"+p.projectName()+".iam.gserviceaccount.com") && !slices.Contains(known.V, named.V) {
		p.Fail(named.At, "the project has no service account %s, or it is disabled", named.V).
			WithRemedy("%s", cmp.Or(suggest.Hint(named.V, known.V), "create it, or name another"))
	}
}

func subnets(p *Pass, j *job.Job) {
	choice, placed := p.choiceFor(j.Pools[0])
	if !placed {
		return
	}
	g := p.Group
	switch found, known := p.subnetsIn(j, choice.Region); {
	case !known:
	case len(found) == 0:
		p.Fail(g.Subnetwork.At.Or(g.Network.At, j.At), "the project has no subnet called %s in %s, so no machine can be created", path.Base(cmp.Or(g.Subnetwork.V, g.Network.V, "default")), choice.Region.Name).
			WithRemedy("name one under subnetwork; `gonogo account show` lists them")
	case !g.PublicIP.Or(true) && !found[0].PrivateAccess:
		p.Warn(g.PublicIP.At, "the subnet %s has no Private Google Access, so without Cloud NAT the machines never reach Batch", found[0].Name).
			WithRemedy("gcloud compute networks subnets update %s --region %s --project %s --enable-private-ip-google-access", found[0].Name, choice.Region.Name, p.projectName())
	}
}

func oldCatalog(p *Pass) {
	compiled, err := time.Parse(time.DateOnly, p.Catalog.Dates().Compiled)
	if err == nil && p.Day.Sub(compiled) > staleCatalog && len(p.pools) > 0 {
		p.Report(Note, p.Group.Jobs[0].At, "the catalog is from %s, so its prices and zones may have changed", p.Catalog.Dates().Compiled).WithRemedy("gonogo catalog refresh")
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
			p.Fail(secret.At, "%s cannot give a task this kind of secret", p.taker(j)).WithRemedy("use env:NAME, or on Batch and Vertex AI a version in Secret Manager")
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
		p.Warn(mode.At, "gonogo asks %s for ordinary machines here, which use a matching open reservation if there is one", p.taker(j)).WithRemedy("use the service's own request or options for more")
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
