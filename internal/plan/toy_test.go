package plan_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/offering/offeringtest"
	"github.com/gonogo-run/gonogo/internal/plan"
	"github.com/gonogo-run/gonogo/internal/prose"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// onToy returns the regions of each placement of some jobs that start together, each with one machine.
func onToy(jobs int, spread bool, limits map[string]float64) (regions []string) {
	toy := offering.Sellers{offeringtest.NewToy("toy")}
	g := &job.Group{Spread: spread}
	var pools []plan.Candidates
	for i := range jobs {
		pool := &job.Pool{Options: []*job.Resources{{Cloud: "toy"}}}
		j := &job.Job{Name: fmt.Sprint("job", i), Pools: []*job.Pool{pool}}
		g.Jobs = append(g.Jobs, j)
		r := toy.Resolve(today, g, j, pool, pool.Options[0])
		pools = append(pools, r.Offerings(r.Places, offering.Tally{}))
	}
	for _, placement := range plan.New(g, pools, quota.LimitsByCloud{"toy": &offeringtest.Account{GPUs: limits}}).Rank() {
		regions = append(regions, strings.Join(prose.Names(placement.Choices, func(c plan.Choice) string { return c.Region.Name }), "+"))
	}
	return regions
}

func TestAnySellersOfferingsAreRankedWithinItsQuota(t *testing.T) {
	oneEach := map[string]float64{"north-1": 1, "south-1": 1}
	for name, c := range map[string]struct {
		jobs   int
		spread bool
		limits map[string]float64
		want   []string
	}{
		"by price":                      {1, false, nil, []string{"north-1", "south-1"}},
		"not where the limit is 0":      {1, false, map[string]float64{"north-1": 0}, []string{"south-1"}},
		"jobs add up":                   {2, false, oneEach, nil},
		"jobs that may go apart, do so": {2, true, oneEach, []string{"north-1+south-1", "south-1+north-1"}},
	} {
		if got := onToy(c.jobs, c.spread, c.limits); !slices.Equal(got, c.want) {
			t.Errorf("%s: the placements are %v, want %v", name, got, c.want)
		}
	}
}
