package gcptest

import (
	"cmp"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/api/cloudbilling/v1"
	"google.golang.org/api/cloudresourcemanager/v3"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/orgpolicy/v2"
	"google.golang.org/api/serviceusage/v1"
)

// The accounts that jobs run as unless they name another.
const (
	ComputeAccount = ProjectNumber + "-compute@developer.gserviceaccount.com"
	VertexAccount  = "service-" + ProjectNumber + "@gcp-sa-aiplatform-cc.iam.gserviceaccount.com"
)

var (
	usualRegions   = []string{"asia-northeast3", "europe-west4", "us-central1", "us-east1", "us-east4", "us-west1"}
	permissionName = regexp.MustCompile(`^[a-z]+\.[a-zA-Z]+\.[a-zA-Z]+$`)
)

// PolicyRule is one of an organization policy.
type PolicyRule = orgpolicy.GoogleCloudOrgpolicyV2PolicySpecPolicyRule

type projectState struct {
	disabled, denied map[string]bool
	unbilled         bool
	accounts         []*iam.ServiceAccount
	subnets          []*compute.Subnetwork
	policies         map[string][]*PolicyRule
}

// DisableAPI takes a name such as batch.googleapis.com, or only its first word.
func (g *Google) DisableAPI(name string) {
	g.locked(func() { g.project.disabled[strings.TrimSuffix(name, ".googleapis.com")+".googleapis.com"] = true })
}

// DenyPermission takes one from the caller, and has the calls that need it refused.
func (g *Google) DenyPermission(name string) { g.locked(func() { g.project.denied[name] = true }) }

// SetBilling turns it on or off. Without it, no job or bucket is created.
func (g *Google) SetBilling(on bool) { g.locked(func() { g.project.unbilled = !on }) }

// AddServiceAccount adds one to the caller's own and Compute Engine's.
func (g *Google) AddServiceAccount(email string) {
	g.locked(func() { g.project.accounts = append(g.project.accounts, &iam.ServiceAccount{Email: email}) })
}

// AddSubnet adds one to the subnets named default.
func (g *Google) AddSubnet(network, name, region string, privateAccess bool) {
	const link = "https://www.googleapis.com/compute/v1/projects/" + Project
	subnet := &compute.Subnetwork{
		Name: name, Network: link + "/global/networks/" + network, Region: link + "/regions/" + region,
		PrivateIpGoogleAccess: privateAccess,
	}
	g.locked(func() { g.project.subnets = append(g.project.subnets, subnet) })
}

// SetPolicy sets the effective one of a constraint, such as compute.vmExternalIpAccess. The fake does not enforce it.
func (g *Google) SetPolicy(constraint string, rules ...*PolicyRule) {
	g.locked(func() { g.project.policies[constraint] = rules })
}

func denied(permission string) *apiError {
	return errorf(http.StatusForbidden, "Permission '%s' denied on resource (or it may not exist).",
		permission).because("IAM_PERMISSION_DENIED")
}

// permit checks a project and a permission, either of which may be "".
func (g *Google) permit(project, permission string) *apiError {
	if project != "" && project != Project && project != ProjectNumber {
		return errorf(http.StatusForbidden, "Permission denied on resource project %s.", project).because("CONSUMER_INVALID")
	}
	if g.project.denied[permission] {
		return denied(permission)
	}
	return nil
}

func (g *Google) billed() *apiError {
	if g.project.unbilled {
		return errorf(http.StatusForbidden, "This API method requires billing to be enabled. Please enable billing on project #%s.",
			ProjectNumber).because("BILLING_DISABLED")
	}
	return nil
}

// mayCreate holds for a job of any service.
func (g *Google) mayCreate(r request) *apiError {
	return cmp.Or(g.billed(),
		require(regionSyntax.MatchString(r.PathValue("region")), "Location %s is not found or access is unauthorized.",
			r.PathValue("region")))
}

func (g *Google) serveProject() {
	g.project = projectState{disabled: map[string]bool{}, denied: map[string]bool{}, policies: map[string][]*PolicyRule{}}
	g.AddServiceAccount(Caller)
	g.AddServiceAccount(ComputeAccount)
	for _, region := range usualRegions {
		g.AddSubnet("default", "default", region, false)
	}
	g.route("GET /cloudbilling/v1/projects/{project}/billingInfo", "resourcemanager.projects.get", func(request) (any, *apiError) {
		return &cloudbilling.ProjectBillingInfo{ProjectId: Project, BillingEnabled: !g.project.unbilled}, nil
	})
	g.route("GET /serviceusage/v1/projects/{project}/services", "serviceusage.services.list", g.listServices)
	g.route("GET /cloudresourcemanager/v3/projects/{project}", "resourcemanager.projects.get", func(request) (any, *apiError) {
		return &cloudresourcemanager.Project{Name: "projects/" + ProjectNumber, ProjectId: Project, State: "ACTIVE"}, nil
	})
	g.route("POST /cloudresourcemanager/v3/projects/{call}", "", g.testPermissions)
	g.route("GET /iam/v1/projects/{project}/serviceAccounts", "iam.serviceAccounts.list", func(r request) (any, *apiError) {
		reply := &iam.ListServiceAccountsResponse{}
		reply.Accounts, reply.NextPageToken = page(g.project.accounts, r.query("pageToken"), 1)
		return reply, nil
	})
	g.route("GET /orgpolicy/v2/projects/{project}/policies/{call}", "orgpolicy.policy.get", func(r request) (any, *apiError) {
		constraint := strings.TrimSuffix(r.PathValue("call"), ":getEffectivePolicy")
		spec := &orgpolicy.GoogleCloudOrgpolicyV2PolicySpec{Rules: g.project.policies[constraint]}
		if spec.Rules == nil {
			spec.Rules = []*PolicyRule{{AllowAll: true}}
		}
		return &orgpolicy.GoogleCloudOrgpolicyV2Policy{Name: "projects/" + ProjectNumber + "/policies/" + constraint, Spec: spec}, nil
	})
	g.route("GET /compute/v1/projects/{project}/aggregated/subnetworks", "compute.subnetworks.list", func(r request) (any, *apiError) {
		subnets, next := page(g.project.subnets, r.query("pageToken"), 4)
		reply := &compute.SubnetworkAggregatedList{NextPageToken: next, Items: map[string]compute.SubnetworksScopedList{}}
		for _, subnet := range subnets {
			scope := "regions/" + path.Base(subnet.Region)
			reply.Items[scope] = compute.SubnetworksScopedList{Subnetworks: append(reply.Items[scope].Subnetworks, subnet)}
		}
		return reply, nil
	})
}

func (g *Google) listServices(r request) (any, *apiError) {
	var all []*serviceusage.GoogleApiServiceusageV1Service
	filter := r.query("filter")
	for _, api := range apis {
		name, state := api+".googleapis.com", "ENABLED"
		if g.project.disabled[name] {
			state = "DISABLED"
		}
		if filter == "" || filter == "state:"+state {
			all = append(all, &serviceusage.GoogleApiServiceusageV1Service{Name: "projects/" + ProjectNumber + "/services/" + name, State: state})
		}
	}
	reply := &serviceusage.ListServicesResponse{}
	reply.Services, reply.NextPageToken = page(all, r.query("pageToken"), 8)
	return reply, require(slices.Contains([]string{"", "state:ENABLED", "state:DISABLED"}, filter), "Invalid filter %q", filter)
}

func (g *Google) testPermissions(r request) (any, *apiError) {
	var asked cloudresourcemanager.TestIamPermissionsRequest
	if err := cmp.Or(g.permit(strings.TrimSuffix(r.PathValue("call"), ":testIamPermissions"), ""), decode(r.body, &asked)); err != nil {
		return nil, err
	}
	reply := &cloudresourcemanager.TestIamPermissionsResponse{}
	for _, name := range asked.Permissions {
		if !permissionName.MatchString(name) || name == "batch.jobs.cancel" {
			return nil, invalid("Permission %s is not valid for this resource.", name)
		}
		if !g.project.denied[name] {
			reply.Permissions = append(reply.Permissions, name)
		}
	}
	return reply, require(len(asked.Permissions) <= 100, "At most 100 permissions can be tested at once.")
}
