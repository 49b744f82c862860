package shell

import "testing"

func TestAnAppendInPythonIsAWrite(t *testing.T) {
	for program, want := range map[string]bool{
		`open(os.environ["OUT"], "a").write("x")`:                         true,
		"out = os.getenv('OUT')  # the result\nopen(out, mode='ab')":      true,
		`frame.to_csv(os.environ.get("OUT"), header=False, mode="a")`:     true,
		`open(os.environ["OUT"], "w").write("a")`:                         false,
		`open(os.environ["OTHER"], "a")`:                                  false,
		"out = os.environ['OUT'] + '.log'\nopen(out, 'a')":                false,
		`frame.to_csv(os.environ["OUT"], columns=["a"], index_label="a")`: false,
	} {
		usage, _ := UsageOf("python main.py", Invocation{
			Dir: "/work", Variables: map[string]string{"OUT": "/draft/all.csv"},
			ReadFile: func(string) (string, bool) { return program, true },
		})
		if got := len(usage.Writes) == 1 && usage.Writes[0] == (Write{Path: "/draft/all.csv", Appends: true}); got != want {
			t.Errorf("%s\nwrites %+v, want an append to the output: %v", program, usage.Writes, want)
		}
	}
}
