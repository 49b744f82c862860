package kubeapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/gonogo-run/gonogo/internal/cluster"
	"github.com/gonogo-run/gonogo/internal/engine/kubernetes/kubecheck"
	"github.com/gonogo-run/gonogo/internal/prose"
)

const kueueGroup = "kueue.x-k8s.io"

// Only the fields that are read. The API's own types would keep a large cluster's whole state in memory.
type (
	named   struct{ Metadata struct{ Name string } }
	amounts = map[string]kubecheck.Quantity
)

// puller's parts run side by side, and each writes fields of its own.
type puller struct {
	*Client
	facts *kubecheck.Facts
	// groups has the preferred version of each API group.
	groups map[string]string
}

// Pull reads the cluster and the client's namespace. What the user may not read stays unknown.
func (c *Client) Pull(ctx context.Context) (*kubecheck.Facts, error) {
	p := puller{c, &kubecheck.Facts{Info: cluster.Info{Name: c.Context, Namespace: c.Namespace}}, map[string]string{}}
	if err := p.discover(ctx); err != nil {
		return nil, fmt.Errorf("the Kubernetes cluster cannot be read: %w", err)
	}
	parts := []struct {
		name string
		read func(context.Context) error
	}{
		{"nodes", p.nodes}, {"resource quotas", p.quotas}, {"limit ranges", p.limitRanges}, {"queues", p.queues},
		{"claims", p.claims}, {"rights", p.rights}, {"namespace", p.namespace},
	}
	errs := make([]error, len(parts))
	var all sync.WaitGroup
	for i, part := range parts {
		all.Go(func() { errs[i] = part.read(ctx) })
	}
	all.Wait()
	for i, err := range errs {
		if err != nil {
			p.facts.Unknown = append(p.facts.Unknown, parts[i].name+": "+err.Error())
		}
	}
	return p.facts, ctx.Err()
}

func (p puller) discover(ctx context.Context) error {
	var version struct{ GitVersion string }
	var apis metav1.APIGroupList
	if err := p.Call(ctx, http.MethodGet, "/apis", nil, &apis); err != nil {
		return err
	}
	for _, group := range apis.Groups {
		p.groups[group.Name] = group.PreferredVersion.GroupVersion
	}
	err := p.Call(ctx, http.MethodGet, "/version", nil, &version)
	p.facts.Version = version.GitVersion
	return err
}

// namespace can tell only a user who may read it. For any other, the dry run does.
func (p puller) namespace(ctx context.Context) error {
	err := p.Call(ctx, http.MethodGet, "/api/v1/namespaces/"+url.PathEscape(p.Namespace), nil, nil)
	p.facts.NoNamespace = Status(err) == http.StatusNotFound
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
	p.facts.Quotas = []kubecheck.ResourceQuota{}
	for _, item := range items {
		q := kubecheck.ResourceQuota{Name: item.Metadata.Name, Hard: item.Spec.Hard, Used: item.Status.Used, Scopes: item.Spec.Scopes}
		for _, match := range item.Spec.ScopeSelector.MatchExpressions {
			q.Scopes = append(q.Scopes, strings.Join(append([]string{match.ScopeName, match.Operator}, match.Values...), " "))
		}
		p.facts.Quotas = append(p.facts.Quotas, q)
	}
	return nil
}

func (p puller) limitRanges(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct{ Limits []kubecheck.LimitRange }
	}](ctx, p.Client, p.Path("limitranges"), nil)
	if err != nil {
		return err
	}
	p.facts.LimitRanges = []kubecheck.LimitRange{}
	for _, item := range items {
		for _, l := range item.Spec.Limits {
			if l.Type == "Container" || l.Type == "Pod" {
				l.Name = item.Metadata.Name
				p.facts.LimitRanges = append(p.facts.LimitRanges, l)
			}
		}
	}
	return nil
}

func (p puller) queues(ctx context.Context) error {
	p.facts.NoKueue = p.groups[kueueGroup] == ""
	if p.facts.NoKueue {
		return nil
	}
	items, err := List[named](ctx, p.Client, p.Path(p.groups[kueueGroup]+"/localqueues"), nil)
	if err == nil {
		p.facts.Queues = prose.Names(items, func(queue named) string { return queue.Metadata.Name })
	}
	return err
}

func (p puller) claims(ctx context.Context) error {
	items, err := List[struct {
		named
		Spec struct{ AccessModes []string }
	}](ctx, p.Client, p.Path("persistentvolumeclaims"), nil)
	if err != nil {
		return err
	}
	p.facts.Claims = map[string][]string{}
	for _, item := range items {
		p.facts.Claims[item.Metadata.Name] = item.Spec.AccessModes
	}
	return nil
}

// rights asks about each verb, as a review of the rules misses what a webhook such as Google's IAM grants.
func (p puller) rights(ctx context.Context) error {
	var all sync.WaitGroup
	var mu sync.Mutex
	var failure error
	denied := []string{}
	for _, right := range kubecheck.Rights() {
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
	all.Wait()
	if failure == nil {
		slices.Sort(denied)
		p.facts.Denied = denied
	}
	return failure
}
