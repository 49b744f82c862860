package tasktable_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/source"
	"github.com/gonogo-run/gonogo/internal/tasktable"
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
		"DOS":             "NAME\t--input IN\r\n5\" disk\ta.txt\r\nb\t\r\n\x1a",
		"spaces":          "NAME , --input IN\n5\" disk, a.txt\nb , \n",
		"comments":        "# made by a script, in May\n#\nNAME\t--input IN\n5\" disk\ta.txt\n# the second\nb\t\n",
		"pandas":          ",NAME,--input IN\n0,\"5\"\" disk\",a.txt\n1,b,\n",
		"pandas, 2 keys":  "\t\tNAME\t--input IN\n0\t0\t\"5\"\" disk\"\ta.txt\n0\t1\tb\t\n",
		"write.csv":       "\"\",\"NAME\",\"--input IN\"\n\"1\",\"5\"\" disk\",\"a.txt\"\n\"2\",\"b\",\"\"\n",
		"write.table":     "\"NAME\" \"--input IN\"\n\"1\" \"5\"\" disk\" \"a.txt\"\n\"2\" \"b\" \"\"\n",
		"write.table tab": "\"NAME\"\t\"--input IN\"\n\"1\"\t\"5\"\" disk\"\t\"a.txt\"\n\"2\"\t\"b\"\t\"\"\n",
		"Excel":           "sep=;\nSamples;\n;\n\"NAME\";\"--input IN\"\n\"5\"\" disk\"; a.txt \n;\nb;\n;\n",
		"margins":         "Run of May\n\n\tNAME\t--INPUT  IN\t\n\t5\" disk\ta.txt\t\n\tb\t\t\n",
	} {
		table, err := read(text)
		if err != nil {
			t.Errorf("%s: %v, want it read", name, err)
		} else if diff := cmp.Diff(columns, table.Columns) + cmp.Diff(cells, table.Cells); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		} else if remarks := tasktable.Review(table); len(remarks) > 0 {
			t.Errorf("%s: got %q, want no remark", name, remarks[0].Message)
		}
	}
}

func TestPlainHeaders(t *testing.T) {
	for text, want := range map[string][]string{
		"SEED\nfast\nslow\n":          {"fast", "slow"},
		"\"A\"\n\"1\" 0.5\n\"2\" 7\n": {"0.5", "7"},
		",A\n0,x\n1,y\n":              {"x", "y"},
		"A, B\n\" x \", \"y, z\"\n":   {" x ", "y, z"},
		"LIST\na,b\n":                 {"a,b"},
		"Title\nA\tB\nx\ty\n":         {"x", "y"},
		"ARGS\n--lr 0.1\n--input x\n": {"--lr 0.1", "--input x"},
		"A\tARGS\nx\t--env B\n":       {"x", "--env B"},
	} {
		if table, err := read(text); err != nil || !cmp.Equal(table.Cells, want) {
			t.Errorf("%q: got %+v, %v; want the cells %q", text, table, err, want)
		}
	}
}

func TestUnnamedPathsAreNumbered(t *testing.T) {
	table, err := read("--input\t--output-recursive\t--input\na\tb\tc\n")
	want := []job.Column{{Kind: job.InputColumn, Name: "INPUT_0"}, {Kind: job.OutputColumn, Name: "OUTPUT_0", Recursive: true},
		{Kind: job.InputColumn, Name: "INPUT_1"}}
	if err != nil || !cmp.Equal(table.Columns, want) {
		t.Errorf("got %+v, %v; want the columns %+v", table, err, want)
	}
}

func TestFaults(t *testing.T) {
	for text, want := range map[string]string{
		"":                              "t:1:1: the table needs a header",
		"--env A\n":                     "t:1:1: the table has a header but no tasks",
		"Samples\n--input A\nx\n":       "t:2:1: this row or the one above",
		"--inptu A\nx\n":                `did you mean "--input"?`,
		"# A\tB\nx\ty\nz\tw\n":          "t:1:1: this line could be a comment or the header",
		"s1\t0.1\ns2\t0.2\n":            "start the table with a header",
		"A\tB\n1\tx\ty\n":               "row.names = FALSE",
		",A,B\n,1,2\n3,4,\n":            "t:3:1: this row has a value in a column that the header does not name",
		"A\tB\tC\n1\t2\t3\n4\t\"\t\"\n": "t:3:1: a stray quote",
		"A\tB\n5\" disk\t\"\nx\ty\n":    "t:2:1: a quoted cell",
		"A\tA\n1\t2\n":                  "t:1:1: two columns are named A",
		"learning rate\nx\ny\n":         `t:1:1: the column "learning rate"`,
		"a b\tc\nx\ty\nz\tw\n":          `t:1:1: the column "a b"`,
		"A\tB\n1\t2\n\n3\n":             "t:4:1: this row has 1 cell, and the header has 2",
		"A\tB\n1\t\"open\n2\t3\n":       "t:2:1: a quoted cell",
		"A\n" + strings.Repeat("1\n", job.MaxTasks+1): "limit of 1000000 tasks",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30q: got %v, want %s", text, err, want)
		}
	}
}

func TestRowsThatAreNoTasksAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"A\tB\ns1\tx\ns2\t\"\ns3\t\"\ns4\ty\n": "t:3:1 certain: a quote joins 2 lines",
		"A,B\ns1,x\ns2,\"\ns3,y\ns4,\"\n":      "t:3:1 certain: a quote joins 3 lines",
		"A\nx\n\"\n\"\ny\n":                    "t:2:1 certain: a quote joins 3 lines",
		"A\tB\ns1\t\"5 inch\ns2\t3\"\n":        "t:2:1 certain: a quote joins 2 lines",
		"A,B\nx,\"5 inch\ny,3\"\n":             "t:2:1 certain: a quote joins 2 lines",
		"A,B\nx,\"Dear all\nHello, you\"\n":    "t:2:1 likely: a quote joins 2 lines",
		"A\n\"s1\ns2\ns3\"\n":                  "t:2:1 certain: a quote joins 3 lines",
		"A\r\n\"\"\r\nx\r\n":                   "t:2:1 likely: this row has only an empty value",
		"\"\",\"A\",\"B\"\n\"1\",\"x\",NA\n":   `t:2:1 likely: the task gets B as "NA"`,
		"A,B\n,kg\nx,1\ny,2\n":                 "t:2:1 certain: this row holds the columns' units",
		"A,B\n,furlongs\nx,1\ny,2\n":           "t:2:1 likely: this row has words",
		"A,B\nx,1\ny,2\ntotal,3\n":             "t:4:1 likely: this row looks like a total",
		"N\n100\n#200\n300\n":                  "t:3:1 likely: this row may be commented out",
		"A\nx\n# later\ny\n":                   "t:3:1 certain: this row is a comment",
		"A,B\nx,1\n#y,2\nz,3\n":                "t:3:1 likely: this row may be commented out",
		"--env A\tB\nx\t1\n--env A\tB\ny\t2\n": "t:3:1 certain: this row repeats the header",
		"A,B\n,(kg)\nx,1\ny,2\n":               "t:2:1 certain: this row holds the columns' units",
		"A,B\n,-\nx,1\ny,2\n":                  "t:2:1 certain: this row holds the columns' units",
		"A,B\nname,kg\nx,1\ny,2\n":             "t:2:1 likely: this row has words",
		"A,B\nx,0.1\ny,0.2\nTotal,0.3\n":       "t:4:1 certain: this row is the total",
		"A,B\nx,1\ny,2\n,3\n":                  "t:4:1 likely: this row looks like a total",
		"A,B\nx,1\ny,2\nMade in May,\n":        "t:4:1 likely: this row looks like a note",
		"A\tB\nx \t1\n":                        `t:2:1 likely: the task gets A as "x "`,
		"A;B\nx;0,1\n":                         `t:2:1 likely: the task gets B as "0,1"`,
		",A\ns1,x\ns2,y\n":                     "t:3:1 certain: the row above this one is taken for the header",
		"A\tB\n1\t2\n\"\t\"\n":                 "t:2:1 certain: a quote joins",
		",A,B\ns1,x,1\n":                       "t:2:1 likely: the first column has no name",

		"A,B\n1,\"two\nlines\"\n2,x\n":                "",
		"A\n#ff0000\n#00ff00\n":                       "",
		"A\n\"# quoted\"\nx\n":                        "",
		"POOL,N\nmax,1\nmean,2\nsum,4\n":              "",
		"RNA,N\npolya,8\nsmall,8\ntotal,8\n":          "",
		"RNA,REP\nnuclear,1\ncyto,1\ntotal,2\n":       "",
		"POOL,SEED,NOTE\nmax,1,a\nmin,2,b\nmean,3,\n": "",
		"RNA,R1,R2\na,a1,a2\nb,b1,b2\ntotal,t1,\n":    "",
		"N,FLAGS\n1,-a\n2,-b\n3,\n":                   "",
		"DEPTH,N\n4,10\n8,10\nNone,20\n":              "",
		"CHR,ARM\nMT,\n1,p\n2,q\n":                    "",
		"NAME,R\nbase,disabled\na,8\nb,16\n":          "",
		"NAME,R\nbase,-\na,8\nb,16\n":                 "",
		"NAME,LAYERS\na,\"[64, 32]\"\nb,64\n":         "",
		"COLOUR,N\nred,1\n#ff0000,2\nblue,3\n":        "",
		"TOKEN\na\n##ing\n#\nb\n":                     "",
		"PROMPT\n# Title\n## Part\n":                  "",
		"N\tCODE\n1\t\"if x:\n\treturn 1\"\n":         "",
		"BATCH\nauto\n32\n64\n":                       "",
		"NAME,SEED\na,1\nb,2\nc,3\n":                  "",
		"NAME,EXTRA\na,--fast\nb,--slow\nc,\n":        "",
	} {
		table, err := read(text)
		if err != nil {
			t.Errorf("%q: %v, want it read", text, err)
			continue
		}
		var got string
		for _, r := range tasktable.Review(table) {
			got += r.At.Position().String() + map[bool]string{true: " certain: ", false: " likely: "}[r.Certain] + r.Message
		}
		if !strings.HasPrefix(got, want) || want == "" && got != "" {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

// The cells are those that the first release gave its tasks.
func TestStoredTablesKeepTheirRows(t *testing.T) {
	for text, want := range map[string][]string{
		"A\tB\n(kg)\t(m)\n# c\td\nA\tB\nTotal\t2\n": {"(kg)", "(m)", "# c", "d", "A", "B", "Total", "2"},
		"A\tB\ns1\t\"\ns2\t\"\ns3\tx\n":             {"s1", "\ns2\t", "s3", "x"},
		"s1\ns2\n# s3\n":                            {"s2", "# s3"},
		"\"A\",\"B\"\n\"x\",\"y\",\n":               {"x", "y"},
		"A, B\n1 , 2\n3, \"a\" b\n":                 {"1 ", " 2", "3", ` "a" b`},
	} {
		table, err := tasktable.ReadStored(&source.File{Name: "t", Text: text}, false)
		if err != nil || !cmp.Equal(table.Cells, want) {
			t.Errorf("%q: got %+v, %v, want %q", text, table, err, want)
		}
	}
}
