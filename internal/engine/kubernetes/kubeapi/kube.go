// Package kubeapi calls a Kubernetes API server as the user's kubeconfig says.
//
// It sends the API's own types as plain JSON. A generated client would register every kind there is at each start of the program.
package kubeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/streaming/pkg/httpstream"
)

// callTimeout ends a call that a dead connection would hold for ever.
const callTimeout = 30 * time.Second

// ErrNoCluster means that the kubeconfig names none.
var ErrNoCluster = errors.New("no Kubernetes cluster is set up; set KUBECONFIG, or choose one with `kubectl config use-context`")

// Client reaches one namespace of one cluster. It is safe for concurrent use.
type Client struct {
	Context, Namespace string

	config *rest.Config
	server *url.URL
	http   *http.Client
}

// Locate fills in the context and the namespace that the kubeconfig has for those that are "". It reads files and runs nothing.
func Locate(context, namespace string) (string, string, error) {
	_, context, namespace, err := load(context, namespace)
	return context, namespace, err
}

func load(context, namespace string) (_ clientcmd.ClientConfig, _, _ string, err error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	config := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: context})
	raw, err := config.RawConfig()
	if err != nil {
		return nil, "", "", err
	}
	if context = cmp.Or(context, raw.CurrentContext); context != "" && raw.Contexts[context] == nil {
		return nil, "", "", fmt.Errorf("the kubeconfig has no context %q; `kubectl config get-contexts` lists them", context)
	}
	usual, _, err := config.Namespace()
	if clientcmd.IsEmptyConfig(err) {
		err = ErrNoCluster
	}
	return config, context, cmp.Or(namespace, usual), err
}

// Connect calls nobody yet. In a pod that has no kubeconfig, the context is "" and the pod's own service account is used.
func Connect(context, namespace string) (*Client, error) {
	config, context, namespace, err := load(context, namespace)
	if err != nil {
		return nil, err
	}
	c := &Client{Context: context, Namespace: namespace}
	if c.config, err = config.ClientConfig(); clientcmd.IsEmptyConfig(err) {
		return nil, ErrNoCluster
	} else if err != nil {
		return nil, err
	}
	c.config.UserAgent = "gonogo"
	if c.server, _, err = rest.DefaultServerUrlFor(c.config); err != nil {
		return nil, err
	}
	c.http, err = rest.HTTPClientFor(c.config)
	return c, err
}

// Path returns the path of one of the namespace's collections, such as "pods" or "batch/v1/jobs", or of something in it.
func (c *Client) Path(collection string, names ...string) string {
	path, kind := "/api/v1", collection
	if i := strings.LastIndex(collection, "/"); i >= 0 {
		path, kind = "/apis/"+collection[:i], collection[i+1:]
	}
	for _, part := range append([]string{"namespaces", c.Namespace, kind}, names...) {
		path += "/" + url.PathEscape(part)
	}
	return path
}

// APIError is the server's own answer to a call that failed.
type APIError struct {
	Status  int
	Message string
}

func (e *APIError) Error() string { return e.Message }

// Status returns an error's HTTP status, or 0 if the server gave none.
func Status(err error) int {
	if answer, ok := errors.AsType[*APIError](err); ok {
		return answer.Status
	}
	return 0
}

// UnlessGone drops the error of a call to something that does not exist.
func UnlessGone(err error) error {
	if Status(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// Refused reports whether the server certainly did nothing, and would answer the same again.
func Refused(err error) bool {
	status := Status(err)
	isTransient := status == http.StatusUnauthorized || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests
	return status/100 == 4 && !isTransient &&
		!strings.Contains(err.Error(), "the object has been modified") // two callers drew on one quota at once
}

func (c *Client) address(path string) string {
	return strings.TrimSuffix(c.server.String(), "/") + path
}

// Open returns the body of a call's answer, which may take as long as it needs.
func (c *Client) Open(ctx context.Context, method, path string, body any) (io.ReadCloser, error) {
	var text []byte
	var err error
	if body != nil {
		if text, err = json.Marshal(body); err != nil {
			return nil, err
		}
	}
	request, err := http.NewRequestWithContext(ctx, method, c.address(path), bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		request.Header.Set("Content-Type", "application/merge-patch+json")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	var status metav1.Status
	_ = json.NewDecoder(response.Body).Decode(&status) // a proxy's answer has only its status line
	return nil, &APIError{response.StatusCode, cmp.Or(status.Message, response.Status)}
}

// Call sends a body, unless it is nil, and reads the answer into a value, unless that is. A PATCH is a merge patch.
func (c *Client) Call(ctx context.Context, method, path string, body, into any) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	answer, err := c.Open(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer answer.Close()
	if into == nil {
		_, err = io.Copy(io.Discard, answer)
		return err
	}
	return json.NewDecoder(answer).Decode(into)
}

// Delete removes an object with what it owns. One that is gone already is no error.
func (c *Client) Delete(ctx context.Context, path string) error {
	return UnlessGone(c.Call(ctx, http.MethodDelete, path+"?propagationPolicy=Background", nil, nil))
}

// List reads every page of a collection. The query may be nil.
func List[T any](ctx context.Context, c *Client, path string, query url.Values) (all []T, err error) {
	for next := ""; ; {
		var page struct {
			Metadata metav1.ListMeta
			Items    []T
		}
		paging := url.Values{"limit": {"500"}, "continue": {next}}
		if err := c.Call(ctx, http.MethodGet, path+"?"+paging.Encode()+"&"+query.Encode(), nil, &page); err != nil {
			return nil, err
		}
		all = append(all, page.Items...)
		next = page.Metadata.Continue
		if next == "" {
			return all, nil
		}
	}
}

// May asks whether the user may do something in the namespace. The resource may be such as pods/exec.
func (c *Client) May(ctx context.Context, verb, group, resource string) (bool, error) {
	resource, part, _ := strings.Cut(resource, "/")
	review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: c.Namespace, Verb: verb, Group: group, Resource: resource, Subresource: part,
		},
	}}
	err := c.Call(ctx, http.MethodPost, "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews", review, &review)
	return review.Status.Allowed, err
}

// Exec runs a command in a pod's container. stdin may be nil.
func (c *Client) Exec(ctx context.Context, pod, container string, command []string, stdin io.Reader, stdout io.Writer) error {
	query := url.Values{
		"container": {container}, "command": command, "stdout": {"true"}, "stderr": {"true"}, "stdin": {fmt.Sprint(stdin != nil)},
	}
	address, err := url.Parse(c.address(c.Path("pods", pod, "exec")) + "?" + query.Encode())
	if err != nil {
		return err
	}
	// As kubectl does: WebSockets pass more proxies, and older servers have only SPDY.
	sockets, socketsErr := remotecommand.NewWebSocketExecutor(c.config, http.MethodGet, address.String())
	spdy, spdyErr := remotecommand.NewSPDYExecutor(c.config, http.MethodPost, address)
	if err := cmp.Or(socketsErr, spdyErr); err != nil {
		return err
	}
	executor, err := remotecommand.NewFallbackExecutor(sockets, spdy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
	if err != nil {
		return err
	}
	var complaints bytes.Buffer
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout, Stderr: &complaints}); err != nil {
		return fmt.Errorf("in pod %s: %w%s", pod, err, strings.TrimRight(" "+complaints.String(), " \n"))
	}
	return nil
}
