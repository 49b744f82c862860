package rules

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/gonogo-run/gonogo/internal/account"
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
		Detail: "Only an account of the job's own project is checked.",
		Group:  unknownServiceAccount,
	}, {
		ID: "network/subnet", Summary: "the region has no subnet for the job, or one that cannot reach Google",
		Detail: "A job that names no network needs the one called default. A machine without an external address needs Private Google Access or Cloud NAT.",
		Job:    subnets,
	}}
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
	var buckets []account.Bucket
	if len(r.Named) == 0 {
		buckets = existingBuckets(p)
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
		isFar := func(b account.Bucket) bool { return !b.Holds(region) }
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

// existingBuckets returns those of the whole group that a live check has found.
func existingBuckets(p *check.Pass) (buckets []account.Bucket) {
	if p.Live == nil {
		return nil
	}
	for _, j := range p.Group.Jobs {
		for _, v := range bucketsOf(p.Group, j) {
			if bucket := p.Live.Buckets[v.Value].Value; bucket.Exists {
				buckets = append(buckets, bucket)
			}
		}
	}
	return buckets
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
	ownImages := findAll(j, "allocationPolicy.instances.policy.bootDisk.image", "allocationPolicy.instances.instanceTemplate")
	isBatchs := func(v string) (covers, known bool) {
		return v == "projects/batch-custom-image", strings.HasPrefix(v, "projects/")
	}
	if j.Supports.Service == catalog.Batch && len(ownImages) == 0 && project.Policies[gcpaccount.TrustedImagesPolicy].Forbids(isBatchs) {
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
	isProjects := strings.HasSuffix(named.V, "@"+projectName(p)+".iam.gserviceaccount.com")
	if named.Known() && known.Known() && isProjects && !slices.Contains(known.V, named.V) {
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
