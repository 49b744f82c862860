package quota_test

import (
	"testing"
	"time"

	"github.com/gonogo-run/gonogo/internal/job"
	"github.com/gonogo-run/gonogo/internal/offering"
	"github.com/gonogo-run/gonogo/internal/offering/offeringtest"
	"github.com/gonogo-run/gonogo/internal/quota"
)

// oneLimit is that of every quota in every region.
type oneLimit offering.Limit

func (l oneLimit) Limit(offering.Metric, string) (offering.Limit, bool) {
	return offering.Limit(l), true
}

func TestJobsThatStartTogetherAreGradedOnTheirSum(t *testing.T) {
	toy := offering.Sellers{offeringtest.NewToy("toy")}
	g := &job.Group{}
	var placed []*offering.Offering
	for _, name := range []string{"a", "b"} {
		pool := &job.Pool{Options: []*job.Resources{{Cloud: "toy"}}}
		j := &job.Job{Name: name, Pools: []*job.Pool{pool}}
		g.Jobs = append(g.Jobs, j)
		r := toy.Resolve(time.Time{}, g, j, pool, pool.Options[0])
		placed = append(placed, r.Offerings(r.Places[:1], offering.Tally{})...)
	}
	for want, limits := range map[quota.Grade]offering.Limits{
		quota.Fits:    oneLimit{Max: 2},
		quota.Waits:   oneLimit{Max: 2, Used: 1},
		quota.Over:    oneLimit{Max: 1},
		quota.Unknown: &offeringtest.Account{},
	} {
		lines := quota.NewMeter(g, quota.LimitsByCloud{"toy": limits}).Assess(placed)
		if len(lines) != 1 || lines[0].Grade != want || lines[0].Least != 2 {
			t.Errorf("within %+v: got %+v, want one line for 2 GPUs with the grade %d", limits, lines, want)
		}
	}
}
