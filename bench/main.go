//go:build linux || darwin

// Bench times the built program as a whole process, beside an empty Go program, and fails if a target is missed.
// Arguments pick its parts by name.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"
)

const (
	rounds = 200

	checkTimesEmpty = 10
	checkMiB        = 50
	planTime        = 50 * time.Millisecond
)

var cases = []string{
	"check bench/testdata/batch.json --region us-central1",
	"check examples/skypilot.yaml",
	"check examples/no-go/detector.yaml --account examples/no-go/account.yaml",
	"check bench/testdata/anywhere.yaml",
	"plan examples/skypilot.yaml",
	"plan bench/testdata/anywhere.yaml --format json",
	"plan bench/testdata/group.yaml --account bench/testdata/account.yaml",
}

type subject struct {
	argv  []string
	times []time.Duration
	mib   float64
}

func (s *subject) run(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, s.argv[0], s.argv[1:]...)
	cmd.Stdout = io.Discard // a pipe: grep stops at its first match if it writes to /dev/null
	start := time.Now()
	err := cmd.Run()
	s.times = append(s.times, time.Since(start))
	if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != 1 || s.argv[1] != "check") {
		return fmt.Errorf("%v: %w", s.argv, err)
	}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		perMiB := map[string]float64{"linux": 1 << 10, "darwin": 1 << 20}[runtime.GOOS]
		s.mib = max(s.mib, float64(usage.Maxrss)/perMiB)
	}
	return nil
}

func (s *subject) median() time.Duration {
	return slices.Sorted(slices.Values(s.times))[len(s.times)/2]
}

func build(ctx context.Context, dir, pkg string) (string, error) {
	path := filepath.Join(dir, filepath.Base(pkg))
	cmd := exec.CommandContext(ctx, "go", "build", "-o", path, pkg)
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	return path, cmd.Run()
}

func run(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "gonogo-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	gonogo, err := build(ctx, dir, "./cmd/gonogo")
	if err != nil {
		return err
	}
	var errs []error
	for _, part := range []struct {
		name string
		run  func(ctx context.Context, dir, gonogo string) error
	}{
		{"commands", commands},
		{"bulk", bulk},
		{"explain", explainLogs},
		{"tasks", tasks},
		{"runs", runs},
		{"dsub", dsubDryRun},
		{"serve", serve},
		{"growth", growth},
	} {
		if len(os.Args) == 1 || slices.Contains(os.Args[1:], part.name) {
			errs = append(errs, part.run(ctx, dir, gonogo))
		}
	}
	return errors.Join(errs...)
}

func commands(ctx context.Context, dir, gonogo string) error {
	empty, err := build(ctx, dir, "./bench/testdata/empty")
	if err != nil {
		return err
	}
	subjects := []*subject{{argv: []string{empty}}}
	for _, args := range cases {
		subjects = append(subjects, &subject{argv: append([]string{gonogo}, strings.Fields(args)...)})
	}
	// Taking turns spreads the machine's noise over all of them alike.
	for range rounds {
		for _, s := range subjects {
			if err := s.run(ctx); err != nil {
				return err
			}
		}
	}
	return report(subjects[0], subjects[1:])
}

func report(empty *subject, subjects []*subject) error {
	var missed []error
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "MEDIAN OF %d\tMS\tx EMPTY\tPEAK MIB\n", rounds)
	fmt.Fprintf(table, "an empty Go program\t%.1f\t1.0\t\n", empty.median().Seconds()*1000)
	for i, s := range subjects {
		ratio := float64(s.median()) / float64(empty.median())
		fmt.Fprintf(table, "%s\t%.1f\t%.1f\t%.0f\n", cases[i], s.median().Seconds()*1000, ratio, s.mib)
		if s.argv[1] == "check" && (ratio > checkTimesEmpty || s.mib >= checkMiB) || s.argv[1] == "plan" && s.median() > planTime {
			missed = append(missed, errors.New("over its target: "+cases[i]))
		}
	}
	return errors.Join(table.Flush(), errors.Join(missed...))
}

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
