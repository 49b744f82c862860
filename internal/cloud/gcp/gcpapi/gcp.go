// Package gcpapi reaches Google's APIs: credentials, endpoints, retries and paging.
//
// Nothing looks for credentials until a call is made.
package gcpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"cloud.google.com/go/auth"
	"cloud.google.com/go/auth/credentials"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"

	"github.com/gonogo-run/gonogo/internal/cloud"
)

const (
	scope = "https://www.googleapis.com/auth/cloud-platform"
	// endpointVariable is gcloud's, with the API's name after it.
	endpointVariable = "CLOUDSDK_API_ENDPOINT_OVERRIDES_"
)

// Client calls Google with Application Default Credentials. It is safe for concurrent use.
type Client struct {
	getenv func(string) string
	// FirstWait is the pause before the first repeat of a call. It doubles with each.
	FirstWait time.Duration
	// billed pays for requests, such as those to a requester-pays bucket.
	billed string

	mu    sync.Mutex
	found *auth.Credentials
}

// NewClient returns a client that reads its endpoints from the environment.
func NewClient() *Client { return NewClientIn(os.Getenv) }

// NewClientIn returns a client for another environment than the process's.
func NewClientIn(getenv func(string) string) *Client {
	return &Client{getenv: getenv, FirstWait: 250 * time.Millisecond}
}

// BilledTo returns a client whose requests a project pays for. With "" that is the credentials' own.
func (c *Client) BilledTo(project string) *Client {
	if project == c.billed {
		return c
	}
	return &Client{getenv: c.getenv, FirstWait: c.FirstWait, billed: project}
}

// Endpoint returns the address of an API, which ends in a slash. host is its usual one, with any path.
func (c *Client) Endpoint(api, host string) string {
	return strings.TrimSuffix(cmp.Or(c.getenv(endpointVariable+strings.ToUpper(api)), "https://"+host), "/") + "/"
}

func (c *Client) http() *http.Client { return &http.Client{Transport: retrier{c, true}} }

// Open returns a generated client that calls an API through this one. Given its own HTTP client, none can fail to open.
func Open[S any](c *Client, newService func(context.Context, ...option.ClientOption) (*S, error), api, host string) *S {
	service, _ := newService(context.Background(), option.WithHTTPClient(c.http()),
		option.WithEndpoint(c.Endpoint(api, cmp.Or(host, api+".googleapis.com"))))
	return service
}

// Call sends JSON as it is, for a request whose every field must arrive and for an API that has no generated client. body may be nil.
func (c *Client) Call(ctx context.Context, method, url string, body []byte, reply any) error {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.http().Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if err := googleapi.CheckResponse(response); err != nil {
		return err
	}
	return json.NewDecoder(response.Body).Decode(reply)
}

// List returns the items of all the pages of a collection, for an API that is reached through Call.
func List[T any](ctx context.Context, c *Client, collection string, query url.Values) (all []T, err error) {
	for {
		var page struct {
			CustomJobs, HyperparameterTuningJobs, QuotaInfos, QuotaPreferences []T // only the collection's own is set
			NextPageToken                                                      string
		}
		err = c.Call(ctx, http.MethodGet, collection+"?"+query.Encode(), nil, &page)
		all = slices.Concat(all, page.CustomJobs, page.HyperparameterTuningJobs, page.QuotaInfos, page.QuotaPreferences)
		if err != nil || page.NextPageToken == "" {
			return all, err
		}
		query.Set("pageToken", page.NextPageToken)
	}
}

// Refused returns Google's words for an error that proves that a call did nothing, and that waiting a moment will not cure.
func Refused(err error) (reason string, ok bool) {
	if errors.Is(err, ErrNoCredentials) {
		if wrapped, ok := errors.AsType[*url.Error](err); ok {
			err = wrapped.Err
		}
		return err.Error(), true
	}
	refused, ok := errors.AsType[*googleapi.Error](err)
	if !ok || refused.Code < 400 || refused.Code >= 500 ||
		slices.Contains([]int{http.StatusRequestTimeout, http.StatusConflict, 499}, refused.Code) {
		return "", false
	}
	if body := strings.ToLower(refused.Body); strings.Contains(body, "rate_limit_exceeded") || strings.Contains(body, "ratelimitexceeded") {
		return "", false
	}
	// A refusal by the front end, such as a 413, is a page of HTML.
	return fmt.Sprintf("HTTP error %d: %s", refused.Code, cmp.Or(refused.Message, http.StatusText(refused.Code))), true
}

// plain returns a refusal in Google's words alone, and any other error as it is.
func plain(err error) error {
	if reason, ok := Refused(err); ok {
		return errors.New(reason)
	}
	return err
}

// ErrNoCredentials marks an error that came before any request was sent.
var ErrNoCredentials error = &cloud.SetupError{
	Lacks:   cloud.ErrNoCredentials,
	Message: "there are no usable Google credentials; `gcloud auth application-default login` makes them",
}

// credentials looks for them once. renew drops the token that they hold.
func (c *Client) credentials(renew bool) (*auth.Credentials, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.found == nil || renew {
		options := credentials.DetectOptions{Scopes: []string{scope}}
		options.CredentialsFile = c.getenv("GOOGLE_APPLICATION_CREDENTIALS") //nolint:staticcheck // the user's own file
		found, err := credentials.DetectDefault(&options)
		if err != nil {
			return nil, fmt.Errorf("%w (%w)", ErrNoCredentials, err)
		}
		c.found = found
	}
	return c.found, nil
}

// Token returns an access token.
func (c *Client) Token(ctx context.Context) (string, error) {
	found, err := c.credentials(false)
	if err != nil {
		return "", err
	}
	token, err := found.Token(ctx)
	if refused, ok := errors.AsType[*auth.Error](err); ok && !refused.Temporary() {
		return "", fmt.Errorf("%w (%w)", ErrNoCredentials, err)
	} else if err != nil {
		return "", err
	}
	return token.Value, nil
}

func (c *Client) sign(request *http.Request, renew bool) error {
	found, err := c.credentials(renew)
	if err != nil {
		return err
	}
	token, err := c.Token(request.Context())
	request.Header.Set("Authorization", "Bearer "+token)
	if project, _ := found.QuotaProjectID(request.Context()); project+c.billed != "" {
		request.Header.Set("X-Goog-User-Project", cmp.Or(c.billed, project))
	}
	return err
}

// baseTransport is the usual one, but gives up on a server that takes a request and never answers.
var baseTransport = sync.OnceValue(func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.ResponseHeaderTimeout, t.MaxIdleConnsPerHost = 2*time.Minute, 16
	return t
})

// Status returns the HTTP status of an API's error, or 0.
func Status(err error) int {
	if refused, ok := errors.AsType[*googleapi.Error](err); ok {
		return refused.Code
	}
	return 0
}

const maxTries = 5

// retrier repeats the calls that are safe to repeat, which Google's generated clients never do.
// A backoff library would replace only the wait: the rest is what may be repeated, and handing back the last response.
type retrier struct {
	client *Client
	signs  bool
}

type repeatableKey struct{}

// Repeatable marks the calls of a context as safe to send twice, as a create is with a request id.
func Repeatable(ctx context.Context) context.Context {
	return context.WithValue(ctx, repeatableKey{}, true)
}

func (r retrier) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	safe := request.Method == http.MethodGet || request.Method == http.MethodDelete || ctx.Value(repeatableKey{}) != nil
	rewinds := request.Body == nil || request.Body == http.NoBody || request.GetBody != nil
	for try, renew := 1, false; ; try++ {
		response, err := r.send(request, renew)
		if errors.Is(err, ErrNoCredentials) {
			return nil, err
		}
		// An expired token is refused before anything is done, so any call may follow it, once.
		renew = err == nil && response.StatusCode == http.StatusUnauthorized && !renew
		transient := err != nil || slices.Contains([]int{408, 429, 500, 502, 503, 504}, response.StatusCode)
		repeats := rewinds && (renew || safe && transient)
		if !repeats || try == maxTries || ctx.Err() != nil {
			return response, err
		}
		if err == nil {
			_, _ = io.Copy(io.Discard, response.Body) // so that the connection serves again
			_ = response.Body.Close()
		}
		request = request.Clone(ctx)
		if request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		if !renew {
			wait := r.client.FirstWait << (try - 1)
			select {
			case <-ctx.Done():
			case <-time.After(wait + rand.N(wait/2+1)):
			}
		}
	}
}

func (r retrier) send(request *http.Request, renew bool) (*http.Response, error) {
	if r.signs {
		request = request.Clone(request.Context())
		if err := r.client.sign(request, renew); err != nil {
			return nil, err
		}
	}
	return baseTransport().RoundTrip(request)
}
