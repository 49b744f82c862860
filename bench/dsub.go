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

// dsubDryRun times a dry run of a large table, beside one of its first row.
func dsubDryRun(ctx context.Context, dir, gonogo string) error {
	table := filepath.Join(dir, "samples.tsv")
	err := errors.Join(
		os.Setenv("GONOGO_HOME", filepath.Join(dir, "state")),
		stream(table, "--env SAMPLE\t--input BAM\t--output VCF\n", dsubRows, func(i int) string {
			return fmt.Sprintf("s%d\tgs://demo-bucket/bams/s%[1]d.bam\tgs://demo-bucket/calls/s%[1]d.vcf\n", i)
		}, ""),
	)
	command := func(rows string) *subject {
		return &subject{argv: []string{
			gonogo, "dsub", "--project", "demo-project", "--logging", "gs://demo-bucket/logs", "--min-ram", "10",
			"--command", `call "$BAM" >"$VCF"`, "--dry-run", "--tasks", table, rows,
		}}
	}
	one, all := command("1"), command("1-")
	for i := 0; i < dsubRounds && err == nil; i++ {
		err = errors.Join(one.run(ctx), all.run(ctx))
	}
	if err != nil {
		return err
	}
	report := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(report, "\nDSUB --DRY-RUN, MEDIAN OF %d\tMS\tPEAK MIB\n", dsubRounds)
	fmt.Fprintf(report, "1 row\t%d\t%.0f\n%d rows\t%d\t%.0f\n", one.median().Milliseconds(), one.mib, dsubRows, all.median().Milliseconds(), all.mib)
	if all.median() >= dsubTime || all.mib >= dsubMiB {
		err = errors.New("over its target: a dry run of dsub")
	}
	return errors.Join(report.Flush(), err)
}
