package dataflow

import (
	"strings"
	"testing"
)

// @ marks where the options belong. A script without one must be refused, with the words that are given.
func TestOptionsGoToTheOneCommandThatLaunches(t *testing.T) {
	for script, refusal := range map[string]string{
		"./count@":                                          "",
		"cd src\n./count --day $(date +%F)@":                "",
		"python count.py@ | tee log.txt":                    "",
		"python -m pip install .\npython -m count@\nls":     "",
		"./count --runner DataflowRunner@\nls /home/runner": "",
		"python a.py\npython b.py --runner=DataflowRunner@": "",
		"echo --runner\nid=$(java -jar a.jar --runner=X@)":  "",
		"python a.py\npython b.py":                          "not clear",
		"./a\n./b":                                          "not clear",
		"./a --runner X\n./a --runner X":                    "several",
		"for day in 1 2; do python a.py --day $day; done":   "several",
	} {
		got, _, err := withOptions(strings.ReplaceAll(script, "@", ""))
		if refusal != "" && (err == nil || !strings.Contains(err.Error(), refusal)) {
			t.Errorf("%q: got %q, %v; want a refusal with %q", script, got, err, refusal)
		} else if want := strings.ReplaceAll(script, "@", " ${GONOGO_BEAM_OPTIONS}"); refusal == "" && got != want {
			t.Errorf("got %q, want %q: %v", got, want, err)
		}
	}
}
