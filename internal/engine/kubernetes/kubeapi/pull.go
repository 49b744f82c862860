package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/unit"
)

const kueueGroup = "kueue.x-k8s.io"

// Only the fields that are read. The API's own types would keep a large cluster's whole state in memory.
type (
	named   struct{ Metadata struct{ Name string } }
	amounts map[string]string
)

func (a amounts) of(name string) float64 {
	n, _ := unit.Quantity(a[name]) // the server has validated it
	return n
}

func (a amounts) quantities() (all map[string]account.Quantity) {
	for name := range a {
		if all == nil {
			all = map[string]account.Quantity{}
		}
		all[name] = account.Quantity(a.of(name))
	}
	return all
}

// puller's parts run side by side, and each writes fields of its own.
type puller struct {
	*Client
	cluster *account.Cluster
	// groups has the preferred version of each API group.
	groups map[string]string
}

// Pull reads the cluster and the client's namespace. What the user may not read stays unknown.
func (c *Client) Pull(ctx context.Context) (*account.Cluster, error) {
	p := puller{c, &account.Cluster{Engine: job.Kubernetes, Name: c.Context, Date: time.Now().UTC().Format(time.RFC3339)}, map[string]string{}}
	p.cluster.Namespace = c.Namespace
	if err := p.discover(ctx); err != nil {
		return nil, fmt.Errorf("the Kubernetes cluster cannot be read: %w", err)
	}
	parts := []struct {
		name string
		read func(context.Context) error
	}{{"nodes", p.nodes}, {"resource quotas", p.quotas}, {"limit ranges", p.limitRanges}, {"queues", p.queues}, {"claims", p.claims}, {"rights", p.rights}, {"namespace", p.namespace}}
	errs := make([]error, len(parts))
	var all sync.WaitGroup
	for i, part := range parts {
		all.Go(func() { errs[i] = part.read(ctx) })
	}
	all.Wait()
	for i, err := range errs {
		if err != nil {
			p.cluster.Unknown = append(p.cluster.Unknown, parts[i].name+": "+err.Error())
		}
	}
	return p.cluster, ctx.Err()
}

func (p puller) discover(ctx context.Context) error {
	var version struct{ GitVersion string }
	var apis struct {
		Groups []struct {
			Name             string
			PreferredVersion struct{ GroupVersion string }
		}
	}
	if err := p.Call(ctx, http.MethodGet, "/apis", nil, &apis); err != nil {
		return err
	}
	for _, group := range apis.Groups {
		p.groups[group.Name] = group.PreferredVersion.GroupVersion
	}
	err := p.Call(ctx, http.MethodGet, "/version", nil, &version)
	p.cluster.Version = version.GitVersion
	return err
}

// namespace can tell only a user who may read it. For any other, the dry run does.
func (p puller) namespace(ctx context.Context) error {
	p.cluster.NoNamespace = Status(p.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+url.PathEscape(p.Namespace), nil, nil)) == http.StatusNotFound
	return nil
}

func (p puller) quotas(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct {
			Hard          amounts
			Scopes        []string
			ScopeSelector struct {
				MatchExpressions []struct {
					ScopeName, Operator string
					Values              []string
				}
			}
		}
		Status struct{ Used amounts }
	}](ctx, p.Client, p.Path("resourcequotas"), nil)
	if err != nil {
		return err
	}
	p.cluster.Quotas = []account.ResourceQuota{}
	for _, item := range items {
		q := account.ResourceQuota{Name: item.Metadata.Name, Hard: item.Spec.Hard.quantities(), Used: item.Status.Used.quantities(), Scopes: item.Spec.Scopes}
		for _, match := range item.Spec.ScopeSelector.MatchExpressions {
			q.Scopes = append(q.Scopes, strings.Join(append([]string{match.ScopeName, match.Operator}, match.Values...), " "))
		}
		p.cluster.Quotas = append(p.cluster.Quotas, q)
	}
	return nil
}

func (p puller) limitRanges(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct {
			Limits []struct {
				Type                              string
				Min, Max, Default, DefaultRequest amounts
			}
		}
	}](ctx, p.Client, p.Path("limitranges"), nil)
	if err != nil {
		return err
	}
	p.cluster.LimitRanges = []account.LimitRange{}
	for _, item := range items {
		for _, l := range item.Spec.Limits {
			if l.Type == "Container" || l.Type == "Pod" {
				p.cluster.LimitRanges = append(p.cluster.LimitRanges, account.LimitRange{
					Name: item.Metadata.Name, Type: l.Type, Min: l.Min.quantities(), Max: l.Max.quantities(), Default: l.Default.quantities(), DefaultRequest: l.DefaultRequest.quantities(),
				})
			}
		}
	}
	return nil
}

func (p puller) queues(ctx context.Context) error {
	if p.cluster.NoKueue = p.groups[kueueGroup] == ""; p.cluster.NoKueue {
		return nil
	}
	items, err := List[named](ctx, p.Client, p.Path(p.groups[kueueGroup]+"/localqueues"), nil)
	if err != nil {
		return err
	}
	p.cluster.Queues = []string{}
	for _, item := range items {
		p.cluster.Queues = append(p.cluster.Queues, item.Metadata.Name)
	}
	return nil
}

func (p puller) claims(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct{ AccessModes []string }
	}](ctx, p.Client, p.Path("persistentvolumeclaims"), nil)
	if err != nil {
		return err
	}
	p.cluster.Claims = map[string][]string{}
	for _, item := range items {
		p.cluster.Claims[item.Metadata.Name] = item.Spec.AccessModes
	}
	return nil
}

// rights asks about each verb, as a review of the rules misses what a webhook such as Google's IAM grants.
func (p puller) rights(ctx context.Context) error {
	var all sync.WaitGroup
	var mu sync.Mutex
	var failure error
	denied := []string{}
	for _, right := range account.Rights() {
		for _, verb := range right.Verbs {
			all.Go(func() {
				allowed, err := p.May(ctx, verb, right.Group, right.Resource)
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					failure = err
				} else if !allowed {
					denied = append(denied, verb+" "+right.Resource)
				}
			})
		}
	}
	if all.Wait(); failure == nil {
		slices.Sort(denied)
		p.cluster.Denied = denied
	}
	return failure
}
