//go:build linux || darwin

package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"text/tabwriter"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gonogo-run/gonogo/internal/engine"
	"github.com/gonogo-run/gonogo/internal/ledger"
)

const (
	checksPerSecond = 1000
	runsPageTime    = 50 * time.Millisecond
	listedRuns      = 10_000

	clients  = 4
	loadTime = 3 * time.Second
)

const serverToken = "for-the-benchmark"

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: clients}}

// serve measures a server over loopback, beside a Go server that only reads the same request and writes the same answer.
func serve(ctx context.Context, dir, gonogo string) error {
	home := filepath.Join(dir, "served")
	if err := os.Mkdir(home, 0o700); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, gonogo, "serve", "--listen", "127.0.0.1:0", "--format", "json")
	cmd.Env = append(os.Environ(), "GONOGO_HOME="+home, "GONOGO_TOKEN="+serverToken)
	out, err := cmd.StdoutPipe()
	if err = errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	defer func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() }()
	var server struct{ URL string }
	if err := json.NewDecoder(out).Decode(&server); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	err = errors.Join(checks(ctx, table, server.URL), runsPage(ctx, table, server.URL, home))
	return errors.Join(table.Flush(), err)
}

func checks(ctx context.Context, table io.Writer, url string) (missed error) {
	fmt.Fprintf(table, "\nCHECKS A SECOND, %d CLIENTS\tGONOGO\tBARE SERVER\n", clients)
	paths := []string{"bench/testdata/batch.json", "examples/no-go/detector.yaml", "examples/skypilot.yaml", "bench/testdata/anywhere.yaml"}
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		rates, err := beside(ctx, url+"/api/v1/check", text, throughput)
		if err != nil {
			return err
		}
		if fmt.Fprintf(table, "%s\t%.0f\t%.0f\n", path, rates[0], rates[1]); rates[0] < checksPerSecond {
			missed = errors.Join(missed, errors.New("under its target: checks of "+path))
		}
	}
	return missed
}

func runsPage(ctx context.Context, table io.Writer, url, home string) (missed error) {
	l, err := ledger.Open(ctx, filepath.Join(home, "ledger.db"))
	if err != nil {
		return err
	}
	defer l.Close()
	fmt.Fprintf(table, "\nTHE RUNS PAGE, MEDIAN MS\tGONOGO\tBARE SERVER\n")
	recorded := 0
	for _, count := range []int{listedRuns, 10 * listedRuns} {
		for ; recorded < count && err == nil; recorded++ {
			err = recordRun(ctx, l, recorded)
		}
		for _, page := range []string{"/runs", "/runs?before=run-100", "/runs?live=true"} {
			times, timeErr := beside(ctx, url+page, nil, latency)
			if err = errors.Join(err, timeErr); err != nil {
				return err
			}
			if fmt.Fprintf(table, "%s of %d\t%.1f\t%.1f\n", page, count, times[0].Seconds()*1000, times[1].Seconds()*1000); times[0] > runsPageTime {
				missed = errors.Join(missed, fmt.Errorf("over its target: %s of %d", page, count))
			}
		}
	}
	return missed
}

// recordRun adds one of two jobs that has ended.
func recordRun(ctx context.Context, l *ledger.Ledger, number int) error {
	run := ledger.Run{ID: fmt.Sprint("run-", number), Name: "detector", Engine: "local", Created: time.Now()}
	specs := []engine.JobSpec{
		{Job: engine.TaskSpec{Name: "train", Tasks: 1}},
		{Job: engine.TaskSpec{Name: "evaluate", Tasks: 1}, Companion: true},
	}
	ended := ledger.Update{Outcome: ledger.Outcome{State: ledger.Succeeded}, Ended: time.Now(), CostUSD: 1}
	return errors.Join(l.Create(ctx, run, specs), l.Apply(ctx, run.ID, ended))
}

// beside measures an address, and then a bare server that gives its answer.
func beside[T any](
	ctx context.Context, url string, body []byte, measure func(context.Context, string, []byte) (T, error),
) (both [2]T, err error) {
	answer, err := fetch(ctx, url, body)
	if err != nil {
		return both, err
	}
	bare := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		_, _ = w.Write(answer)
	}))
	defer bare.Close()
	for i, url := range []string{url, bare.URL} {
		if both[i], err = measure(ctx, url, body); err != nil {
			break
		}
	}
	return both, err
}

func throughput(ctx context.Context, url string, body []byte) (perSecond float64, err error) {
	var done atomic.Int64
	var all errgroup.Group
	start := time.Now()
	for range clients {
		all.Go(func() (err error) {
			for ; err == nil && time.Since(start) < loadTime; done.Add(1) {
				_, err = fetch(ctx, url, body)
			}
			return err
		})
	}
	err = all.Wait()
	return float64(done.Load()) / time.Since(start).Seconds(), err
}

func latency(ctx context.Context, url string, _ []byte) (median time.Duration, err error) {
	var s subject
	for i := 0; i < rounds && err == nil; i++ {
		start := time.Now()
		_, err = fetch(ctx, url, nil)
		s.times = append(s.times, time.Since(start))
	}
	return s.median(), err
}

// fetch posts a body if there is one.
func fetch(ctx context.Context, url string, body []byte) ([]byte, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+serverToken)
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", url, response.Status)
	}
	return io.ReadAll(response.Body)
}
