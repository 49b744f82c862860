package ledger_test

import (
	"testing"

	"github.com/gonogo-run/gonogo/internal/ledger"
)

func TestOnlyItsWholeNameAndSchemeMakeABucketATeams(t *testing.T) {
	for url, want := range map[string]bool{
		"gs://ours/a": true, "gs://ours-too/a": false, "s3://ours/a": false, "ours/a": false, "gs:///a": false,
	} {
		if got := ledger.IsInBuckets(url, "ours", ""); got != want {
			t.Errorf("%s: got %t, want %t", url, got, want)
		}
	}
}
