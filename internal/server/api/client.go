package api

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/gonogo-run/gonogo/internal/run"
)

// ServerClient calls a server. What the server refuses comes back as an *Error.
type ServerClient struct {
	base, token string
	http        http.Client
}

// NewServerClient returns a client for a server's address.
func NewServerClient(address, token string) (*ServerClient, error) {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("the server must be a URL such as https://gonogo.example.org, not %q", address)
	}
	// A redirect would turn a POST into a GET.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &ServerClient{strings.TrimSuffix(address, "/") + Root, token, http.Client{CheckRedirect: stay}}, nil
}

// Path joins segments, each of which may hold any character.
func Path(segments ...string) (path string) {
	for _, segment := range segments {
		path += "/" + url.PathEscape(segment)
	}
	return path
}

// Open makes a request, and returns the body of a good answer.
func (c *ServerClient) Open(ctx context.Context, method, path string, query any, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.base+path+"?"+Encode(query).Encode(), body)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	response, err := c.doWithRetries(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, fmt.Errorf("the server %s cannot be reached: %w", request.URL.Host, failed.Err)
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode < http.StatusMultipleChoices {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Error{Status: response.StatusCode}
	if json.NewDecoder(response.Body).Decode(refusal) != nil || refusal.Message == "" {
		refusal.Message = fmt.Sprintf("%s answered %s, and not as a gonogo server does", request.URL.Host, response.Status)
	}
	return nil, refusal
}

// doWithRetries waits out the server's rate, which a folder's checks or a run's files can reach. What it refused has had no effect.
func (c *ServerClient) doWithRetries(request *http.Request) (*http.Response, error) {
	const tries = 30
	for try := 1; ; try++ {
		response, err := c.http.Do(request)
		if err != nil || response.StatusCode != http.StatusTooManyRequests || try == tries || request.Body != nil && request.GetBody == nil {
			return response, err
		}
		seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
		if err != nil {
			return response, nil //nolint:nilerr // waiting would not help
		}
		_ = response.Body.Close() // it was not read
		select {
		case <-request.Context().Done():
			return nil, request.Context().Err()
		case <-time.After(min(time.Duration(seconds)*time.Second, time.Minute)):
		}
		if request.Body != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// Call makes a request, and decodes its answer.
func Call[Answer any](ctx context.Context, c *ServerClient, method, path string, query any, body io.Reader) (answer Answer, err error) {
	content, err := c.Open(ctx, method, path, query, body)
	if err != nil {
		return answer, err
	}
	defer content.Close()
	if err := json.NewDecoder(content).Decode(&answer); err != nil {
		return answer, fmt.Errorf("the server's answer cannot be read: %w", err)
	}
	return answer, nil
}

// Get is Call with only a query.
func Get[Answer any](ctx context.Context, c *ServerClient, path string, query any) (Answer, error) {
	return Call[Answer](ctx, c, http.MethodGet, path, query, nil)
}

// Send is Call with a body of JSON.
func Send[Answer any](ctx context.Context, c *ServerClient, method, path string, request any) (answer Answer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	return Call[Answer](ctx, c, method, path, Nothing{}, bytes.NewReader(body))
}

// Follow passes a run's feed to an observer.
func (c *ServerClient) Follow(ctx context.Context, run string, feed Feed, o run.Observer) error {
	content, err := c.Open(ctx, http.MethodGet, Path("runs", run, "feed"), feed, nil)
	if err != nil {
		return err
	}
	defer content.Close()
	for decoder := json.NewDecoder(content); err == nil; {
		var news News
		switch err = decoder.Decode(&news); {
		case err != nil:
			return fmt.Errorf("the server broke off, which does not stop the run: %w", err)
		case news.Done:
			return nil
		case news.Error != "":
			return errors.New(news.Error)
		case news.Line != nil:
			news.Line.End = news.End
			err = o.Line(*news.Line)
		case news.Event != nil:
			o.Event(*news.Event)
		case news.Status != nil:
			err = o.Status(*news.Status)
		}
	}
	return err
}
