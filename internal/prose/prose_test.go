package prose_test

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/prose"
)

func TestWording(t *testing.T) {
	letters := []string{"a", "b", "c", "d"}
	for _, c := range []struct{ got, want string }{
		{prose.Number(2.0), "2"},
		{prose.Number(1.23456), "1.235"},
		{prose.Count(1, "task"), "1 task"},
		{prose.Count(0.5, "hour"), "0.5 hours"},
		{prose.Dollars(0), "$0.00"},
		{prose.Dollars(0.0123), "$0.0123"},
		{prose.Dollars(12.5), "$12.50"},
		{prose.Or(nil), ""},
		{prose.Or(letters[:1]), "a"},
		{prose.Choices([]int{1, 2, 4}), "1, 2 or 4"},
		{prose.Some(letters, 3), "a, b, c and d"},
		{prose.Some(letters, 2), "a, b and 2 more"},
		{prose.Duration(1234 * time.Millisecond), "1.2s"},
		{prose.Duration(200 * time.Second), "3m20s"},
		{prose.Duration(10 * time.Minute), "10m"},
		{prose.Duration(time.Hour - time.Millisecond), "1h00m"},
		{prose.Duration(76 * time.Hour), "3d04h"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}
