package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/check"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/catalog"
	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/suggest"
)

func projectRules() []check.Rule {
	return []check.Rule{{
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
	}}
}

// subnetsIn returns those that a job could use in a region, and false if that is not known, as for a Shared VPC or another tool's request.
func subnetsIn(p *check.Pass, j *job.Job, region *offering.Region) (found []gcpaccount.Subnet, known bool) {
	g := p.Group
	foreign := func(v job.Value[string]) bool {
		return v.Origin == job.Unknown || strings.Contains(v.V, "projects/") && !strings.Contains(v.V, "projects/"+projectName(p)+"/")
	}
	if !projectOf(p).Subnets.Known() || j.Supports.Service != catalog.Batch || !g.Traits.Portable || foreign(g.Network) || foreign(g.Subnetwork) {
		return nil, false
	}
	name := path.Base(cmp.Or(g.Subnetwork.V, g.Network.V, "default"))
	return slices.DeleteFunc(slices.Clone(projectOf(p).Subnets.V), func(s gcpaccount.Subnet) bool { return s.Region != region.Name || s.Name != name }), true
}

// barred returns the rule that keeps a job out of a region, or "".
func barred(p *check.Pass, j *job.Job, region *offering.Region) string {
	if found, known := subnetsIn(p, j, region); known && len(found) == 0 {
		return "network/subnet"
	}
	if projectOf(p).ForbidsRegion(region) {
		return "access/policy"
	}
	return ""
}

func forbiddenByPolicy(p *check.Pass, j *job.Job) {
	may, must := usesProject(p, j)
	if !may {
		return
	}
	policies := projectOf(p).Policies
	// An allowed address is one machine's, by a name that no job's machine will have.
	if j.Supports.Service != catalog.Vertex && p.Group.PublicIP.Origin != job.Unknown && p.Group.PublicIP.Or(true) && !j.Pools[0].Options[0].Elsewhere.Given() &&
		policies[gcpaccount.ExternalIPPolicy].Forbids(func(string) (bool, bool) { return false, !isOneVM(j) }) {
		p.Report(check.ErrorIf(must), p.Group.PublicIP.At.Or(j.At), "the policy %s forbids external addresses, and the job's machines would have them", gcpaccount.ExternalIPPolicy).
			WithRemedy("turn them off (public_ip: false in a job file), on a subnet with Private Google Access")
	}
	ownImage := len(j.Native.Find("allocationPolicy.instances.policy.bootDisk.image")) > 0 || len(j.Native.Find("allocationPolicy.instances.instanceTemplate")) > 0
	if j.Supports.Service == catalog.Batch && !ownImage && policies[gcpaccount.TrustedImagesPolicy].Forbids(func(v string) (bool, bool) {
		return v == "projects/batch-custom-image", strings.HasPrefix(v, "projects/")
	}) {
		p.Report(check.ErrorIf(must), j.At, "the policy %s does not allow Batch's boot images", gcpaccount.TrustedImagesPolicy).WithRemedy("ask its admin to allow projects/batch-custom-image")
	}
	if region, at := chosenRegion(p, j); region != nil && projectOf(p).ForbidsRegion(region) {
		p.Report(check.ErrorIf(must), at.Or(j.At), "the policy %s forbids %s", gcpaccount.LocationsPolicy, region.Name).WithRemedy("choose a region that it allows; `gonogo account show` lists them")
	}
}

func unknownServiceAccount(p *check.Pass) {
	named, known := p.Group.ServiceAccount, projectOf(p).ServiceAccounts
	if named.Known() && known.Known() && strings.HasSuffix(named.V, "@"+projectName(p)+".iam.gserviceaccount.com") && !slices.Contains(known.V, named.V) {
		p.Fail(named.At, "the project has no service account %s, or it is disabled", named.V).
			WithRemedy("%s", cmp.Or(suggest.Hint(named.V, known.V), "create it, or name another"))
	}
}

func subnets(p *check.Pass, j *job.Job) {
	choice, placed := p.Chosen(j.Pools[0])
	if !placed {
		return
	}
	g := p.Group
	switch found, known := subnetsIn(p, j, choice.Region); {
	case !known:
	case len(found) == 0:
		p.Fail(g.Subnetwork.At.Or(g.Network.At, j.At), "the project has no subnet called %s in %s, so no machine can be created", path.Base(cmp.Or(g.Subnetwork.V, g.Network.V, "default")), choice.Region.Name).
			WithRemedy("name one under subnetwork; `gonogo account show` lists them")
	case !g.PublicIP.Or(true) && !found[0].PrivateAccess:
		p.Warn(g.PublicIP.At, "the subnet %s has no Private Google Access, so without Cloud NAT the machines never reach Batch", found[0].Name).
			WithRemedy("gcloud compute networks subnets update %s --region %s --project %s --enable-private-ip-google-access", found[0].Name, choice.Region.Name, projectName(p))
	}
}

// isOneVM reports whether the job is a request to Compute Engine itself, for a machine whose name it knows.
func isOneVM(j *job.Job) bool { return j.Supports.Service == catalog.Compute && !j.Supports.Pipelines }
