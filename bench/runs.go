//go:build linux || darwin

package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"text/tabwriter"
	"time"
)

const (
	fewTasks        = 2000
	tasksTimesXargs = 3

	manyTasks     = 100_000
	supervisorMiB = 200
	statusTime    = 50 * time.Millisecond
)

// emptyTasks has xargs start bash for each, as gonogo does.
func emptyTasks(_ context.Context, dir string, count int) (args, baseline []string, err error) {
	file, numbers := filepath.Join(dir, "many.yaml"), filepath.Join(dir, "numbers")
	return []string{"run", file}, []string{"sh", "-c", `xargs -P2 -n1 bash -c : < "$0"`, numbers}, errors.Join(
		os.WriteFile(file, fmt.Appendf(nil, "{gonogo: 1, run: ':', tasks: %d, parallelism: 2}", count), 0o600),
		stream(numbers, "", count, func(i int) string { return fmt.Sprintln(i) }, ""),
	)
}

// tasks times what each task costs, with its record, beside xargs starting bash, and starting the least program that there is.
func tasks(ctx context.Context, dir, gonogo string) error {
	args, baseline, err := emptyTasks(ctx, dir, fewTasks)
	err = errors.Join(err, os.Setenv("GONOGO_HOME", filepath.Join(dir, "tasks")))
	run, xargs := &subject{argv: append([]string{gonogo}, args...)}, &subject{argv: baseline}
	least := &subject{argv: []string{"sh", "-c", `xargs -P2 -n1 true < "$0"`, baseline[len(baseline)-1]}}
	for i := 0; i < bulkRounds && err == nil; i++ {
		err = errors.Join(run.run(ctx), xargs.run(ctx), least.run(ctx))
	}
	if err != nil {
		return err
	}
	times := func(s *subject) float64 { return run.median().Seconds() / s.median().Seconds() }
	fmt.Printf("\n%d empty tasks, median of %d: %d ms, which is %.1f times xargs -P2 with bash (%d ms) and %.1f times with true (%d ms)\n",
		fewTasks, bulkRounds, run.median().Milliseconds(),
		times(xargs), xargs.median().Milliseconds(), times(least), least.median().Milliseconds())
	if times(xargs) > tasksTimesXargs {
		return errors.New("over its target: the cost of a task")
	}
	return nil
}

// runs supervises many empty tasks beside xargs, and times status while that goes on and after.
func runs(ctx context.Context, dir, gonogo string) error {
	args, baseline, err := emptyTasks(ctx, dir, manyTasks)
	if err = errors.Join(err, os.Setenv("GONOGO_HOME", filepath.Join(dir, "state"))); err != nil {
		return err
	}
	run, xargs := &subject{argv: append([]string{gonogo}, args...)}, &subject{argv: baseline}
	during, after := &subject{argv: []string{gonogo, "status", "many"}}, &subject{argv: []string{gonogo, "status", "many"}}
	ended := make(chan error)
	go func() { ended <- run.run(ctx) }()
	for live := true; live; {
		select {
		case runErr := <-ended:
			live, err = false, errors.Join(err, runErr)
		case <-time.After(3 * time.Second):
			err = errors.Join(err, during.run(ctx))
		}
	}
	for i := 0; i < rounds && err == nil; i++ {
		err = after.run(ctx)
	}
	if err = errors.Join(err, xargs.run(ctx)); err != nil {
		return err
	}
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%d EMPTY TASKS\tMS\tPEAK MIB\n", manyTasks)
	for _, row := range []struct {
		name string
		*subject
	}{{"xargs -P2", xargs}, {"run", run}, {"status, during the run", during}, {"status, after it", after}} {
		fmt.Fprintf(table, "%s\t%d\t%.0f\n", row.name, row.median().Milliseconds(), row.mib)
	}
	if run.mib >= supervisorMiB || max(during.median(), after.median()) >= statusTime {
		err = errors.New("over its target: a run of many tasks")
	}
	return errors.Join(table.Flush(), err)
}
