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
	dsubRows   = 10_000
	dsubRounds = 9
	dsubTime   = time.Second
	dsubMiB    = 100
)

// dsubDryRun times a dry run of a large table, beside cat reading it.
func dsubDryRun(ctx context.Context, dir, gonogo string) error {
	args, baseline, err := dsubTable(ctx, dir, dsubRows)
	err = errors.Join(err, os.Setenv("GONOGO_HOME", filepath.Join(dir, "state")))
	all, cat := &subject{argv: append([]string{gonogo}, args...)}, &subject{argv: baseline}
	for i := 0; i < dsubRounds && err == nil; i++ {
		err = errors.Join(cat.run(ctx), all.run(ctx))
	}
	if err != nil {
		return err
	}
	report := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(report, "\nDSUB --DRY-RUN, MEDIAN OF %d\tMS\tPEAK MIB\n", dsubRounds)
	fmt.Fprintf(report, "cat of the table\t%d\t\n", cat.median().Milliseconds())
	fmt.Fprintf(report, "%d rows\t%d\t%.0f\n", dsubRows, all.median().Milliseconds(), all.mib)
	if all.median() >= dsubTime || all.mib >= dsubMiB {
		err = errors.New("over its target: a dry run of dsub")
	}
	return errors.Join(report.Flush(), err)
}

func dsubTable(_ context.Context, dir string, rows int) (args, baseline []string, err error) {
	table := filepath.Join(dir, "samples.tsv")
	err = stream(table, "--env SAMPLE\t--input BAM\t--output VCF\n", rows, func(i int) string {
		return fmt.Sprintf("s%d\tgs://demo-bucket/bams/s%[1]d.bam\tgs://demo-bucket/calls/s%[1]d.vcf\n", i)
	}, "")
	return []string{
		"dsub", "--project", "demo-project", "--logging", "gs://demo-bucket/logs", "--min-ram", "10",
		"--command", `call "$BAM" >"$VCF"`, "--dry-run", "--tasks", table,
	}, []string{"cat", table}, err
}
