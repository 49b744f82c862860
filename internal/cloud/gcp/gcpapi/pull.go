package gcpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/cloudbilling/v1"
	"google.golang.org/api/cloudresourcemanager/v3"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/orgpolicy/v2"
	"google.golang.org/api/serviceusage/v1"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
)

func (c *Client) compute() *compute.Service {
	return Open(c, compute.NewService, "compute", "compute.googleapis.com/compute/v1")
}

// Pull reads a project. A part that is refused is left unknown, with the reason; only a lack of credentials is an error.
// permissions are those to test, and wanted tells the quotas that are worth keeping.
func (c *Client) Pull(ctx context.Context, project string, permissions []string, wanted func(metric string) bool) (gcpaccount.File, error) {
	if _, err := c.Token(ctx); err != nil {
		return gcpaccount.File{}, err
	}
	file := gcpaccount.File{Project: project, Date: time.Now().UTC().Format(time.RFC3339)}
	p := puller{c, project, "projects/" + project}
	var quotas [4][]gcpaccount.Quota
	parts := []struct {
		name string
		read func() error
	}{
		{"billing", func() (err error) { file.Billing, err = p.billing(ctx); return err }},
		{"apis", func() (err error) { file.APIs, err = known(p.apis(ctx)); return err }},
		{"permissions", func() (err error) { file.Permissions, err = known(p.permissions(ctx, permissions)); return err }},
		{"service accounts", func() (err error) { file.ServiceAccounts, err = known(p.serviceAccounts(ctx)); return err }},
		{"policies", func() (err error) { file.Policies, err = p.policies(ctx); return err }},
		{"subnets", func() (err error) { file.Subnets, err = known(p.subnets(ctx)); return err }},
		// Later entries replace earlier ones, and only the last two have the usage.
		{"Compute Engine's newer quotas", func() (err error) { quotas[0], err = p.limits(ctx, "compute.googleapis.com"); return err }},
		{"Vertex AI's quotas", func() (err error) { quotas[1], err = p.limits(ctx, "aiplatform.googleapis.com"); return err }},
		{"global quotas", func() (err error) { quotas[2], err = p.globalQuotas(ctx); return err }},
		{"regional quotas", func() (err error) { quotas[3], err = p.regionalQuotas(ctx); return err }},
	}
	errs := make([]error, len(parts)+1)
	var usage map[gcpaccount.Quota]float64
	var all sync.WaitGroup
	for i, part := range parts {
		all.Go(func() { errs[i] = describe(part.name, part.read()) })
	}
	usage, err := p.usage(ctx)
	all.Wait()
	errs[len(parts)] = describe("the use of the newer quotas and Vertex AI's", err)
	for _, err := range errs {
		if err != nil {
			file.Unknown = append(file.Unknown, err.Error())
		}
	}
	file.Quotas = merge(slices.Concat(quotas[:]...), usage, wanted)
	return file, ctx.Err()
}

func describe(part string, err error) error {
	if err == nil {
		return nil
	}
	reason, _ := Refused(err)
	return fmt.Errorf("%s: %s", part, cmp.Or(reason, err.Error()))
}

func known[T any](items []T, err error) (*[]T, error) {
	if err != nil {
		return nil, err
	}
	return new(append([]T{}, items...)), nil
}

type puller struct {
	*Client
	project, resource string
}

func (p puller) billing(ctx context.Context) (*bool, error) {
	info, err := Open(p.Client, cloudbilling.NewService, "cloudbilling", "").Projects.GetBillingInfo(p.resource).Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	return &info.BillingEnabled, nil
}

func (p puller) apis(ctx context.Context) (names []string, err error) {
	service := Open(p.Client, serviceusage.NewService, "serviceusage", "")
	list := service.Services.List(p.resource).Filter("state:ENABLED").PageSize(200).Fields("nextPageToken", "services(name)")
	err = list.Pages(ctx, func(page *serviceusage.ListServicesResponse) error {
		for _, service := range page.Services {
			names = append(names, path.Base(service.Name))
		}
		return nil
	})
	return names, err
}

func (p puller) permissions(ctx context.Context, asked []string) ([]string, error) {
	request := &cloudresourcemanager.TestIamPermissionsRequest{Permissions: asked}
	service := Open(p.Client, cloudresourcemanager.NewService, "cloudresourcemanager", "")
	held, err := service.Projects.TestIamPermissions(p.resource, request).Context(Repeatable(ctx)).Do()
	if err != nil {
		return nil, err
	}
	return held.Permissions, nil
}

// serviceAccounts leaves out those that are disabled.
func (p puller) serviceAccounts(ctx context.Context) (emails []string, err error) {
	list := Open(p.Client, iam.NewService, "iam", "").Projects.ServiceAccounts.List(p.resource).PageSize(100)
	err = list.Pages(ctx, func(page *iam.ListServiceAccountsResponse) error {
		for _, a := range page.Accounts {
			if !a.Disabled {
				emails = append(emails, a.Email)
			}
		}
		return nil
	})
	return emails, err
}

// policies leaves out one that has a condition, which may or may not hold for a job.
func (p puller) policies(ctx context.Context) (map[string]gcpaccount.Policy, error) {
	all, service := map[string]gcpaccount.Policy{}, Open(p.Client, orgpolicy.NewService, "orgpolicy", "")
	for _, name := range []string{gcpaccount.ExternalIPPolicy, gcpaccount.TrustedImagesPolicy, gcpaccount.LocationsPolicy} {
		found, err := service.Projects.Policies.GetEffectivePolicy(p.resource + "/policies/" + name).Context(ctx).Do()
		if Status(err) == http.StatusNotFound || err == nil && found.Spec == nil {
			continue
		} else if err != nil {
			return nil, err
		}
		var policy gcpaccount.Policy
		for _, rule := range found.Spec.Rules {
			policy.DenyAll = policy.DenyAll || rule.DenyAll
			if rule.Values != nil {
				policy.Allowed, policy.Denied = append(policy.Allowed, rule.Values.AllowedValues...), append(policy.Denied, rule.Values.DeniedValues...)
			}
		}
		if !slices.ContainsFunc(found.Spec.Rules, func(r *orgpolicy.GoogleCloudOrgpolicyV2PolicySpecPolicyRule) bool {
			return r.AllowAll || r.Condition != nil
		}) {
			all[name] = policy
		}
	}
	return all, nil
}

func (p puller) subnets(ctx context.Context) (all []gcpaccount.Subnet, err error) {
	err = p.compute().Subnetworks.AggregatedList(p.project).Pages(ctx, func(page *compute.SubnetworkAggregatedList) error {
		for _, scope := range page.Items {
			for _, s := range scope.Subnetworks {
				all = append(all, gcpaccount.Subnet{
					Name: s.Name, Network: path.Base(s.Network), Region: path.Base(s.Region),
					PrivateAccess: s.PrivateIpGoogleAccess,
				})
			}
		}
		if len(page.Unreachables) > 0 {
			return errors.New("some regions did not answer: " + strings.Join(page.Unreachables, ", "))
		}
		return nil
	})
	slices.SortFunc(all, func(a, b gcpaccount.Subnet) int {
		return cmp.Or(cmp.Compare(a.Region, b.Region), cmp.Compare(a.Name, b.Name))
	})
	return all, err
}
