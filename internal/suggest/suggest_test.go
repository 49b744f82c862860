package suggest_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/suggest"
)

func TestOnlyASlipIsCorrected(t *testing.T) {
	fields := []string{"zone", "region", "machine_type"}
	for name, want := range map[string]string{
		"zoen": "zone", "regon": "region", "Machine-Type": "machine_type", "machin_typ": "machine_type",
		"zn": "", "location": "", "": "",
	} {
		if got := suggest.Closest(name, fields); got != want {
			t.Errorf("Closest(%q) = %q, want %q", name, got, want)
		}
	}
}

func TestOneOfListsAllWhenNoneIsClose(t *testing.T) {
	for name, want := range map[string]string{"spto": `did you mean "spot"?`, "cheap": "use one of: spot, standard"} {
		if got := suggest.OneOf(name, []string{"spot", "standard"}); got != want {
			t.Errorf("OneOf(%q) = %q, want %q", name, got, want)
		}
	}
}
