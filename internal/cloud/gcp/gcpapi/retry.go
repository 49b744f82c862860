package gcpapi

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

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
	return patient().RoundTrip(request)
}
