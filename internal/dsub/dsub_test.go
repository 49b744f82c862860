package dsub

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/source"
)

func TestNames(t *testing.T) {
	for _, c := range []struct{ name, script, command, job, file string }{
		{"1My_Job.x", "", "true", "1my-job-x", "1My_Job.x"},
		{"", "gs://b/Call_SNPs.v2.sh", "", "call-snps", "Call_SNPs.v2.sh"},
		{"", "", "\\\n# a comment\n\n  /usr/bin/samtools.x index", "samtools", "samtools.x"},
		{"", "", "# nothing", "command", "command"},
		{"../x", "", "true", "---x", "..-x"},
		{"", "", ". ./env.sh", "env", "env.sh"},
		{"", "", "(uname -a && pwd)", "uname", "uname"},
		{"", "", "{ /bin/-sort; }", "sort-", "sort;"},
	} {
		if job, file := Names(c.name, c.script, c.command); job != c.job || file != c.file {
			t.Errorf("got the job %q and the file %q, want those of %+v", job, file, c)
		}
	}
}

func TestIDs(t *testing.T) {
	if id := JobID("a-long-job-name", "root", time.Date(2026, 12, 25, 4, 2, 47, 99e6, time.UTC)); id != "a-long-job--root--261225-040247-09" {
		t.Errorf("got %s, want %s", id, "a-long-job--root--261225-040247-09")
	}
	if id := JobID("-run", "root", time.Time{}); id[0] != 'r' {
		t.Errorf("got %s, want no dash in front", id)
	}
	if id := UniqueJobID([16]byte{0x90}); id != "p0000000000000000000000000000000" {
		t.Errorf("got %s, want %s", id, "p0000000000000000000000000000000")
	}
}

func TestLogNames(t *testing.T) {
	for _, c := range []struct {
		logging, task string
		numbered      bool
		want          string
	}{
		{"gs://b", "", false, "gs://b/ID"},
		{"gs://b/logs/", "7", true, "gs://b/logs/ID.7.2"},
		{"gs://b/x.log", "", true, "gs://b/x.2"},
		{"x.log", "7", false, "/work/x.7"},
		{"/x.log", "", false, "/x"},
		{"file://~/logs", "", false, "/home/logs/ID"},
		{"gs://b/a{user-id}/{job-name}.{task-id}.{task-attempt}.log", "", true, "gs://b/aann/name.task.2"},
		{"gs://b/{job-id}-{task-id}-{task-attempt}.log", "", false, "gs://b/ID-task-None"},
		{"gs://b/{task-id:04d}/{task-id:0>2}.log", "123", false, "gs://b/0123/123"},
		{"{job-id}.log", "7", true, "/work/ID"},
		{"logs/{job-name}/", "7", false, "/work/logs/name/ID.7"},
	} {
		j := JobOptions{Name: "name", User: "ann", Logging: c.logging, Numbered: c.numbered, Dir: "/work", Home: "/home"}
		if got := j.LogPrefix("ID", Task{ID: c.task}, 2); got != c.want {
			t.Errorf("got %s, want that of %+v", got, c)
		}
	}
}

func TestAPathStaysInsideItsArea(t *testing.T) {
	for value, want := range map[string]string{
		"gs://b/p/*.bam": "input/gs/b/p/*.bam", "gs://b/dir/": "input/gs/b/dir",
		"gs://b/../../../x": "input/gs/b/_dotdot_/_dotdot_/_dotdot_/x",
		"file:///a/b/../f":  "input/file/a/f", "file:/a/f": "input/file/a/f",
		"./../up/f": "input/file/_dotdot_/up/f", "~/f": "input/file/_home_/f",
	} {
		if got := (Parameter{Kind: Input, Value: value}).Inside(); got != want {
			t.Errorf("%s is at %s, want %s", value, got, want)
		}
	}
}

func TestRows(t *testing.T) {
	for text, want := range map[string]string{
		"": "1-9", "0": "1-9", "3-0": "3-9", "1-   2": "1-2", "3": "3", "2-4": "2-4", "5-": "5-9", "1,3-4,5,8-": "1,3-5,8-9",
	} {
		rows, err := ParseRows(text)
		var picked Rows
		for number := 1; number <= 9; number++ {
			if rows.Has(number) {
				picked = picked.With(number)
			}
		}
		if err != nil || picked.String() != want {
			t.Errorf("%s picks %s (%v), want %s", text, picked, err, want)
		}
	}
	for _, text := range []string{"-3", "x", "3-2", "1-2-3", "3,2", "1-,4"} {
		if _, err := ParseRows(text); err == nil {
			t.Errorf("%q is taken, want an error", text)
		}
	}
}

// The cells are what Python's csv module gives for the same rows.
func TestQuotesInATable(t *testing.T) {
	const text = "A\tB\r\n\"$X\" -v\t5\"\r\n\"a\tb\"\t\"c\"\"d\"\n\t\n \"e\"\t\"\"f\n\"open\t1"
	rows, _ := ParseRows("1-4")
	table, err := ReadTable(&source.File{Name: "t", Text: text}, rows, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"$X -v", `5"`, "a\tb", `c"d`, "", "", ` "e"`, "f"}, table.Cells); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, err := ReadTable(&source.File{Name: "t", Text: text}, nil, nil); err == nil || !strings.Contains(err.Error(), "t:6:1") {
		t.Errorf("an open quote gives %v, want an error at t:6:1", err)
	}
}
