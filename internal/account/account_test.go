package account_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/account"
	"github.com/gonogo-run/gonogo/internal/offering/offeringtest"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestAnAccountFileGoesToItsOwnCloudOrIsRefused(t *testing.T) {
	one, two := &offeringtest.Account{Cloud: "one"}, &offeringtest.Account{Cloud: "two"}
	set := &account.Inventory{Clouds: map[string]account.Account{"one": one, "two": two}}
	clouds, err := set.Add(&source.File{Name: "a.yaml", Text: "{cloud: two, gpus: {north-1: 4}}"})
	if err != nil || !slices.Equal(clouds, []string{"two"}) || two.GPUs["north-1"] != 4 || one.GPUs != nil {
		t.Errorf("got %v and %v with %+v and %+v, want 4 GPUs for the cloud two alone", clouds, err, one, two)
	}
	for text, want := range map[string]string{"cloud: three": `no accounts of the cloud "three"`, "": "is empty"} {
		if _, err := set.Add(&source.File{Name: "a.yaml", Text: text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}
