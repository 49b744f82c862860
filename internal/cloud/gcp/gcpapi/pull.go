package gcpapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/cloudbilling/v1"
	"google.golang.org/api/cloudresourcemanager/v3"
	"google.golang.org/api/compute/v1"
	"google.golang.org/api/iam/v1"
	"google.golang.org/api/monitoring/v3"
	"google.golang.org/api/orgpolicy/v2"
	"google.golang.org/api/serviceusage/v1"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp/gcpaccount"
)

func (c *Client) compute() *compute.Service {
	return Open(c, compute.NewService, "compute", "compute.googleapis.com/compute/v1")
}

// Pull reads a project. A part that is refused is left unknown, with the reason; only a lack of credentials is an error.
// permissions are those to test, and wanted tells the quotas that are worth keeping.
func (c *Client) Pull(
	ctx context.Context, project string, permissions []string, wanted func(metric string) bool,
) (gcpaccount.ProjectFile, error) {
	if _, err := c.Token(ctx); err != nil {
		return gcpaccount.ProjectFile{}, err
	}
	file := gcpaccount.ProjectFile{Project: project, Date: time.Now().UTC().Format(time.RFC3339)}
	p := puller{c, project, "projects/" + project}
	var newer, vertex, global, regional []gcpaccount.Quota
	var usage map[gcpaccount.Quota]float64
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
		{"Compute Engine's newer quotas", func() (err error) { newer, err = p.limits(ctx, computeService); return err }},
		{"Vertex AI's quotas", func() (err error) { vertex, err = p.limits(ctx, vertexService); return err }},
		{"global quotas", func() (err error) { global, err = p.globalQuotas(ctx); return err }},
		{"regional quotas", func() (err error) { regional, err = p.regionalQuotas(ctx); return err }},
		{"the use of the newer quotas and Vertex AI's", func() (err error) { usage, err = p.usage(ctx); return err }},
	}
	errs := make([]error, len(parts))
	var all sync.WaitGroup
	for i, part := range parts {
		all.Go(func() { errs[i] = part.read() })
	}
	all.Wait()
	for i, err := range errs {
		if err != nil {
			file.Unknown = append(file.Unknown, parts[i].name+": "+plain(err).Error())
		}
	}
	// Later entries replace earlier ones, and only the last two kinds have the usage.
	file.Quotas = merge(slices.Concat(newer, vertex, global, regional), usage, wanted)
	return file, ctx.Err()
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
func (p puller) policies(ctx context.Context) (map[string]gcpaccount.OrgPolicy, error) {
	all, service := map[string]gcpaccount.OrgPolicy{}, Open(p.Client, orgpolicy.NewService, "orgpolicy", "")
	for _, name := range []string{gcpaccount.ExternalIPPolicy, gcpaccount.TrustedImagesPolicy, gcpaccount.LocationsPolicy} {
		found, err := service.Projects.Policies.GetEffectivePolicy(p.resource + "/policies/" + name).Context(ctx).Do()
		if Status(err) == http.StatusNotFound || err == nil && found.Spec == nil {
			continue
		} else if err != nil {
			return nil, err
		}
		var policy gcpaccount.OrgPolicy
		mayAllowAll := false
		for _, rule := range found.Spec.Rules {
			mayAllowAll = mayAllowAll || rule.AllowAll || rule.Condition != nil
			policy.DenyAll = policy.DenyAll || rule.DenyAll
			if rule.Values != nil {
				policy.Allowed = append(policy.Allowed, rule.Values.AllowedValues...)
				policy.Denied = append(policy.Denied, rule.Values.DeniedValues...)
			}
		}
		if !mayAllowAll {
			all[name] = policy
		}
	}
	return all, nil
}

func (p puller) subnets(ctx context.Context) (all []gcpaccount.Subnet, err error) {
	err = p.compute().Subnetworks.AggregatedList(p.project).Pages(ctx, func(page *compute.SubnetworkAggregatedList) error {
		for _, scope := range page.Items {
			for _, s := range scope.Subnetworks {
				network, region := path.Base(s.Network), path.Base(s.Region)
				all = append(all, gcpaccount.Subnet{Name: s.Name, Network: network, Region: region, PrivateAccess: s.PrivateIpGoogleAccess})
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

// limits lists each quota's entries from the least specific to the most, which is the reverse of the API's order.
func (p puller) limits(ctx context.Context, service string) (all []gcpaccount.Quota, err error) {
	infos, err := p.quotaInfos(ctx, p.project, service)
	for _, q := range infos {
		for _, entry := range slices.Backward(q.DimensionsInfos) {
			metric, family := metricName(q.Metric), entry.Dimensions[q.familyKey()]
			limit, _ := strconv.ParseFloat(entry.Details.Value, 64) // zero is left out
			regions := entry.ApplicableLocations
			if region := entry.Dimensions["region"]; region != "" || len(regions) == 0 || !slices.Contains(q.Dimensions, "region") {
				regions = []string{region}
			}
			for _, region := range regions {
				all = append(all, gcpaccount.Quota{Metric: metric, Region: region, Family: family, Limit: limit})
			}
		}
	}
	return all, err
}

func inUse(quotas []*compute.Quota, region string) (all []gcpaccount.Quota) {
	for _, q := range quotas {
		if strings.HasSuffix(q.Metric, "_ALL_REGIONS") == (region == "") {
			all = append(all, gcpaccount.Quota{Metric: q.Metric, Region: region, Limit: q.Limit, Usage: &q.Usage})
		}
	}
	return all
}

func (p puller) globalQuotas(ctx context.Context) ([]gcpaccount.Quota, error) {
	project, err := p.compute().Projects.Get(p.project).Fields("quotas").Context(ctx).Do()
	if err != nil {
		return nil, err
	}
	return inUse(project.Quotas, ""), nil
}

// regionalQuotas leaves unknown a region that comes without any.
func (p puller) regionalQuotas(ctx context.Context) (all []gcpaccount.Quota, err error) {
	err = p.compute().Regions.List(p.project).Pages(ctx, func(page *compute.RegionList) error {
		for _, region := range page.Items {
			all = append(all, inUse(region.Quotas, region.Name)...)
		}
		return nil
	})
	return all, err
}

// usage reads Monitoring, whose points are sparse. It cannot tell families apart, so their use stays unknown.
func (p puller) usage(ctx context.Context) (map[gcpaccount.Quota]float64, error) {
	now, usage := time.Now().UTC(), map[gcpaccount.Quota]float64{}
	list := Open(p.Client, monitoring.NewService, "monitoring", "").Projects.TimeSeries.List(p.resource).
		Filter(`metric.type="serviceruntime.googleapis.com/quota/allocation/usage" resource.type="consumer_quota"`).
		IntervalStartTime(now.Add(-25 * time.Hour).Format(time.RFC3339)).IntervalEndTime(now.Format(time.RFC3339))
	err := list.Pages(ctx, func(page *monitoring.ListTimeSeriesResponse) error {
		for _, series := range page.TimeSeries {
			if len(series.Points) > 0 && series.Points[0].Value != nil && series.Points[0].Value.Int64Value != nil &&
				series.Metric != nil && series.Resource != nil {
				key := gcpaccount.Quota{Metric: metricName(series.Metric.Labels["quota_metric"]), Region: series.Resource.Labels["location"]}
				usage[key] = float64(*series.Points[0].Value.Int64Value)
			}
		}
		return nil
	})
	return usage, err
}

// merge keeps the last entry for each quota.
func merge(quotas []gcpaccount.Quota, usage map[gcpaccount.Quota]float64, wanted func(metric string) bool) []gcpaccount.Quota {
	last := map[gcpaccount.Quota]gcpaccount.Quota{}
	for _, q := range quotas {
		key := gcpaccount.Quota{Metric: q.Metric, Region: q.Region, Family: q.Family}
		if used, ok := usage[key]; ok && q.Usage == nil {
			q.Usage = &used
		}
		if wanted(q.Metric) {
			last[key] = q
		}
	}
	return slices.SortedFunc(maps.Values(last), func(a, b gcpaccount.Quota) int {
		return cmp.Or(cmp.Compare(a.Metric, b.Metric), cmp.Compare(a.Family, b.Family), cmp.Compare(a.Region, b.Region))
	})
}
