package dropin

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/gonogo-run/gonogo/internal/dsub/reader"
)

func TestFlagsAreReadAsArgparseWould(t *testing.T) {
	for line, want := range map[string]flags{
		"--env A=1 B=2 --env=C=3 --wait":  {"env": {"A=1", "B=2", "C=3"}, "wait": nil},
		"--min-r 10 -uPAYER":              {"min-ram": {"10"}, "user": {"PAYER"}},
		"--zones a --zones b c":           {"zones": {"b", "c"}},
		"--preemptible --min-cores -1":    {"preemptible": nil, "min-cores": {"-1"}},
		"--ignore quota --ignore access ": {"ignore": {"quota", "access"}},
	} {
		got, err := parseArgs(reader.Grammar(), strings.Fields(line))
		if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); err != nil || diff != "" {
			t.Errorf("%s gives the error %v, and differs (-want +got):\n%s", line, err, diff)
		}
	}
	for line, want := range map[string]string{
		"--name a b":     "unrecognized arguments: b;",
		"--min 1":        "ambiguous option: --min could match --min-cores, --min-ram",
		"--loging l":     "did you mean --logging?",
		"--retries many": "invalid int value: 'many'",
		"--wait=yes":     "it takes no value",
		"--image --wait": "argument --image: expected one argument",
	} {
		if _, err := parseArgs(reader.Grammar(), strings.Fields(line)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives the error %v, want one with %q", line, err, want)
		}
	}
}
