//go:build linux || darwin

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

const (
	growthRounds = 3
	// mostGrowth is ten times, with room for the noise of a shared machine.
	mostGrowth = 12
)

// growthCase sets up one size in a folder, which is also the state folder, and returns gonogo's arguments and the baseline's command.
type growthCase struct {
	name  string
	usual int
	setUp func(ctx context.Context, dir string, size int) (args, baseline []string, err error)
}

func growthCases(gonogo string) []growthCase {
	checking := func(input func(int) func(string) (string, error)) func(context.Context, string, int) ([]string, []string, error) {
		return func(_ context.Context, dir string, size int) ([]string, []string, error) {
			target, err := input(size)(dir)
			return []string{"check", target}, []string{"sh", "-c", `find "$0" -maxdepth 1 -type f -exec cat {} +`, dir}, err
		}
	}
	return []growthCase{
		{"check: job files", 1000, checking(jobFiles)},
		{"check: bytes of a Dataflow job", 20_000_000, checking(dataflowJob)},
		{"check: rows of a table", 100_000, checking(taskTable)},
		{"dsub --dry-run: rows", dsubRows, dsubTable},
		{"run: empty tasks", fewTasks, emptyTasks},
		{"explain: bytes of a log", 100_000_000, func(_ context.Context, dir string, size int) ([]string, []string, error) {
			path, err := trainingLog(dir, size)
			return []string{"explain", path}, []string{"grep", "-ci", "ModuleNotFound", path}, err
		}},
		{"logs: bytes of a log", 100_000_000, func(ctx context.Context, dir string, size int) ([]string, []string, error) {
			path, err := trainingLog(dir, size)
			file := filepath.Join(dir, "loud.yaml")
			err = errors.Join(err, os.WriteFile(file, []byte("{gonogo: 1, run: cat log}"), 0o600))
			return []string{"logs", "loud"}, []string{"cat", path}, errors.Join(err, (&subject{argv: []string{gonogo, "run", file}}).run(ctx))
		}},
		{"status: stored runs", listedRuns, storedRuns("status")},
		{"status --all: stored runs", listedRuns, storedRuns("status", "--all")},
	}
}

// growth measures each thing that a user can have many of at its usual size and at ten times that.
func growth(ctx context.Context, root, gonogo string) error {
	var missed []error
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nMEDIAN OF %d\tSIZE\tMS\tBASELINE MS\tPEAK MIB\tx10: MS\tBASELINE MS\tPEAK MIB\n", growthRounds)
	for _, c := range growthCases(gonogo) {
		fmt.Fprintf(table, "%s\t%d", c.name, c.usual)
		var measured []*subject
		for _, size := range []int{c.usual, 10 * c.usual} {
			s, baseline, err := c.measure(ctx, root, gonogo, size)
			if err != nil {
				return err
			}
			measured = append(measured, s)
			fmt.Fprintf(table, "\t%d\t%d\t%.0f", s.median().Milliseconds(), baseline.median().Milliseconds(), s.mib)
		}
		if fmt.Fprintln(table); measured[1].median() > mostGrowth*measured[0].median() || measured[1].mib > mostGrowth*measured[0].mib {
			missed = append(missed, errors.New("grows faster than its input: "+c.name))
		}
	}
	return errors.Join(table.Flush(), errors.Join(missed...))
}

func (c growthCase) measure(ctx context.Context, root, gonogo string, size int) (s, baseline *subject, err error) {
	dir, err := os.MkdirTemp(root, "")
	if err = errors.Join(err, os.Setenv("GONOGO_HOME", dir)); err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(dir)
	args, other, err := c.setUp(ctx, dir, size)
	s, baseline = &subject{argv: append([]string{gonogo}, args...)}, &subject{argv: other}
	for i := 0; i < growthRounds && err == nil; i++ {
		err = errors.Join(s.run(ctx), baseline.run(ctx))
	}
	return s, baseline, err
}

func trainingLog(dir string, bytes int) (string, error) {
	path := filepath.Join(dir, "log")
	return path, stream(path, "", bytes/len(trainingLine(500_000)), trainingLine, "ModuleNotFoundError: No module named 'lxml'\n")
}

func storedRuns(args ...string) func(context.Context, string, int) ([]string, []string, error) {
	return func(ctx context.Context, dir string, size int) ([]string, []string, error) {
		path := filepath.Join(dir, "ledger.db")
		l, err := ledger.Open(ctx, path)
		if err != nil {
			return nil, nil, err
		}
		for i := 0; i < size && err == nil; i++ {
			err = recordRun(ctx, l, i)
		}
		return args, []string{"cat", path}, errors.Join(err, l.Close())
	}
}
