package gcp_test

import (
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/cloud/gcp"
)

func TestTheProjectIsTheMostExplicitOne(t *testing.T) {
	t.Setenv("CLOUDSDK_CONFIG", t.TempDir())
	t.Setenv("GOOGLE_CLOUD_PROJECT", "")
	for _, c := range []struct{ named, configured, ambient, pulled, want string }{
		{"named", "configured", "ambient", "pulled", "named"},
		{"", "configured", "ambient", "pulled", "configured"},
		{"", "", "ambient", "pulled", "ambient"},
		{"", "", "", "pulled", "pulled"},
		{"", "", "", "one two", ""},
		{"../other", "", "", "", ""},
	} {
		t.Setenv("CLOUDSDK_CORE_PROJECT", c.ambient)
		got, err := gcp.Provider(nil).API.AccountID(c.named, c.configured, func() []string { return strings.Fields(c.pulled) })
		if got != c.want || (err != nil) != (c.want == "") {
			t.Errorf("%+v: got %q and %v, want that project, or an error for none", c, got, err)
		}
	}
}
