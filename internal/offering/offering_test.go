package offering_test

import (
	"slices"
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/offering/offeringtest"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/source"
)

func TestAnAlternativeIsARequestToEachCloudThatItCanGoTo(t *testing.T) {
	sellers := offering.Sellers{offeringtest.NewToy("one"), offeringtest.NewToy("two")}
	for name, c := range map[string]struct {
		res  job.Resources
		want []string
	}{
		"any cloud":          {job.Resources{Cloud: job.AnyCloud}, []string{"one", "two"}},
		"a named cloud":      {job.Resources{Cloud: "two"}, []string{"two"}},
		"an unknown cloud":   {job.Resources{Cloud: "three"}, []string{""}},
		"an unknown machine": {job.Resources{Cloud: job.AnyCloud, Machine: job.Write("huge", source.Span{})}, []string{""}},
	} {
		requests := sellers.Requests(time.Time{}, &job.Group{}, &job.Job{}, &job.Pool{}, &c.res)
		if got := prose.Names(requests, (*offering.Request).SellerName); !slices.Equal(got, c.want) {
			t.Errorf("%s: it goes to %q, want %q", name, got, c.want)
		}
	}
}

func TestAJurisdictionCountsForMoreThanDistance(t *testing.T) {
	paris := &offering.Region{Name: "paris", Country: "FR", Latitude: 48.9, Longitude: 2.4}
	places := offering.NearestFirst(paris, []offering.Place{
		{Region: &offering.Region{Name: "marseille", Country: "FR", Latitude: 43.3, Longitude: 5.4, Restricted: true}},
		{Region: &offering.Region{Name: "london", Country: "GB", Latitude: 51.5, Longitude: -0.1}},
		{Region: &offering.Region{Name: "warsaw", Country: "PL", Latitude: 52.2, Longitude: 21}},
		{Region: paris},
	})
	got := prose.Names(places, func(p offering.Place) string { return p.Region.Name })
	if want := []string{"paris", "warsaw", "london", "marseille"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
