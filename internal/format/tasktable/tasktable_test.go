package tasktable_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/dsub"
	"github.com/gonogo-run/gonogo/internal/format/tasktable"
	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
)

func read(text string) (*job.Table, error) {
	return tasktable.Read(&source.File{Name: "t", Text: text})
}

func TestATableReadsTheSameHoweverItIsSaved(t *testing.T) {
	columns := []job.Column{{Name: "NAME"}, {Kind: job.InputColumn, Name: "IN"}}
	cells := []string{`5" disk`, "a.txt", "b", ""}
	for name, text := range map[string]string{
		"tabs":            "NAME\t--input IN\n5\" disk\ta.txt\nb\t\n",
		"commas and CRLF": "--env NAME,--input IN\r\n\"5\"\" disk\",a.txt\r\nb,",
		"CR":              "NAME\t--input IN\r5\" disk\ta.txt\rb\t\r",
		"Excel":           "sep=;\nSamples;\n;\n\"NAME\";\"--input IN\"\n\"5\"\" disk\"; a.txt \n;\nb;\n;\n",
		"margins":         "Run of May\n\n\tNAME\t--INPUT  IN\t\n\t5\" disk\ta.txt\t\n\tb\t\t\n",
	} {
		table, err := read(text)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if diff := cmp.Diff(columns, table.Columns) + cmp.Diff(cells, table.Cells); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestPlainHeaders(t *testing.T) {
	for text, want := range map[string][]string{
		"SEED\nfast\nslow\n":          {"fast", "slow"},
		"LIST\na,b\n":                 {"a,b"},
		"Title\nA\tB\nx\ty\n":         {"x", "y"},
		"ARGS\n--lr 0.1\n--input x\n": {"--lr 0.1", "--input x"},
		"A\tARGS\nx\t--env B\n":       {"x", "--env B"},
	} {
		if table, err := read(text); err != nil || !cmp.Equal(table.Cells, want) {
			t.Errorf("%q: got %+v, %v", text, table, err)
		}
	}
}

func TestUnnamedPathsAreNumbered(t *testing.T) {
	table, err := read("--input\t--output-recursive\t--input\na\tb\tc\n")
	want := []job.Column{{Kind: job.InputColumn, Name: "INPUT_0"}, {Kind: job.OutputColumn, Name: "OUTPUT_0", Recursive: true}, {Kind: job.InputColumn, Name: "INPUT_1"}}
	if err != nil || !cmp.Equal(table.Columns, want) {
		t.Errorf("got %+v, %v", table, err)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "t:1:1: the table needs a header",
		"--env A\n":               "t:1:1: the table has a header but no tasks",
		"Samples\n--input A\nx\n": "t:2:1: this row or the one above",
		"--inptu A\nx\n":          `did you mean "--input"?`,
		"A\tA\n1\t2\n":            "t:1:1: two columns are named A",
		"learning rate\nx\ny\n":   `t:1:1: the column "learning rate"`,
		"a b\tc\nx\ty\nz\tw\n":    `t:1:1: the column "a b"`,
		"A\tB\n1\t2\n\n3\n":       "t:4:1: this row has 1 cell, and the header has 2",
		"A\tB\n1\t\"open\n2\t3\n": "t:2:1: a quoted cell",
		"A\n" + strings.Repeat("1\n", job.MaxTasks+1): "limit of 1000000 tasks",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

// The cells are what Python's csv module gives for the same rows.
func TestDsubsQuotes(t *testing.T) {
	const text = "A\tB\r\n\"$X\" -v\t5\"\r\n\"a\tb\"\t\"c\"\"d\"\n\t\n \"e\"\t\"\"f\n\"open\t1"
	rows, _ := dsub.ParseRows("1-4")
	table, err := tasktable.ReadAsDsub(&source.File{Name: "t", Text: text}, rows, nil)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]string{"$X -v", `5"`, "a\tb", `c"d`, "", "", ` "e"`, "f"}, table.Cells); diff != "" {
		t.Error(diff)
	}
	if _, err := tasktable.ReadAsDsub(&source.File{Name: "t", Text: text}, nil, nil); err == nil || !strings.Contains(err.Error(), "t:6:1") {
		t.Errorf("an open quote gives %v", err)
	}
}
