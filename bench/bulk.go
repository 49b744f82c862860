//go:build linux || darwin

package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"
	"time"
)

const bulkRounds = 5

type bulkCase struct {
	name  string
	write func(dir string) (target string, err error)
	limit time.Duration
	mib   float64 // 0: no target
}

// bulk times check on large inputs, each beside the time that cat takes to read them.
func bulk(ctx context.Context, root, gonogo string) error {
	var missed []error
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\nMEDIAN OF %d\tMS\tCAT MS\tPEAK MIB\n", bulkRounds)
	for _, c := range []bulkCase{
		{"check 1,000 job files", jobFiles(1000), time.Second, 0},
		{"check a Dataflow job of 38 MB", dataflowJob(38_000_000), time.Second, 200},
		{"check a table of 1,000,000 tasks", taskTable(1_000_000), 5 * time.Second, 500},
	} {
		dir, err := os.MkdirTemp(root, "")
		if err != nil {
			return err
		}
		target, err := c.write(dir)
		if err != nil {
			return err
		}
		files, _ := filepath.Glob(filepath.Join(dir, "*.*"))
		subject, cat := &subject{argv: []string{gonogo, "check", target}}, &subject{argv: append([]string{"cat"}, files...)}
		for range bulkRounds {
			if err := errors.Join(subject.run(ctx), cat.run(ctx)); err != nil {
				return err
			}
		}
		fmt.Fprintf(table, "%s\t%d\t%d\t%.0f\n", c.name, subject.median().Milliseconds(), cat.median().Milliseconds(), subject.mib)
		if subject.median() >= c.limit || c.mib > 0 && subject.mib >= c.mib {
			missed = append(missed, errors.New("over its target: "+c.name))
		}
	}
	return errors.Join(table.Flush(), errors.Join(missed...))
}

// jobFiles writes equally many of four formats. Two leave their machine and region to the planner.
func jobFiles(count int) func(string) (string, error) {
	return func(dir string) (string, error) {
		samples := []string{"bench/testdata/batch.json", "bench/testdata/launch.sh", "examples/skypilot.yaml", "examples/no-go/detector.yaml"}
		for i := range count {
			sample := samples[i%len(samples)]
			text, err := os.ReadFile(sample)
			if err = errors.Join(err, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, filepath.Ext(sample))), text, 0o600)); err != nil {
				return "", err
			}
		}
		return dir, nil
	}
}

// stream writes a large file without holding it, as a child's peak memory starts from its parent's.
func stream(path, head string, count int, item func(i int) string, tail string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	w := bufio.NewWriter(file)
	fmt.Fprint(w, head)
	for i := range count {
		fmt.Fprint(w, item(i))
	}
	fmt.Fprint(w, tail)
	return errors.Join(w.Flush(), file.Close())
}

func dataflowJob(size int) func(string) (string, error) {
	return func(dir string) (string, error) {
		const stepBytes = 4000
		path := filepath.Join(dir, "job.json")
		const head = `{"name": "corpus", "type": "JOB_TYPE_BATCH", "environment": {"workerPools": [{}]}, "steps": [`
		const step = `{"kind": "ParallelDo", "name": "s%d", "properties": {"user_name": "split-%d/Write", ` +
			`"parallel_input": {"@type": "OutputReference", "output_name": "out"},
				"output_info": [{"encoding": {"@type": "kind:windowed_value", "is_wrapper": true}}], "serialized_fn": "%s"}},`
		function := strings.Repeat("eNrt", (stepBytes-270)/4)
		return path, stream(path, head, size/stepBytes, func(i int) string {
			return fmt.Sprintf(step, i, i%100, function)
		}, `{}]}`)
	}
}

// taskTable gives each task an input, which check looks for, and an output.
func taskTable(tasks int) func(string) (string, error) {
	return func(dir string) (string, error) {
		const shards = 1000
		errs := []error{os.Mkdir(filepath.Join(dir, "data"), 0o700)}
		for i := range shards {
			errs = append(errs, os.WriteFile(filepath.Join(dir, "data", fmt.Sprint(i)), nil, 0o600))
		}
		path := filepath.Join(dir, "gonogo.yaml")
		return path, errors.Join(append(errs,
			os.WriteFile(path, []byte("gonogo: 1\nrun: python score.py\ntasks: tasks.tsv\n"), 0o600),
			stream(filepath.Join(dir, "tasks.tsv"), "SEED\t--input SHARD\t--output RESULT\n", tasks, func(i int) string {
				return fmt.Sprintf("%d\tdata/%d\tresults/%d.json\n", i, i%shards, i)
			}, ""))...)
	}
}
